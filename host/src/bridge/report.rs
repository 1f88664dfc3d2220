//! The bridge's answers, as text and as JSON.

use std::path::Path;

use scc_base::error::{Error, Kind, Result};
use scc_base::output::{Report, table};
use scc_config::{DevAction, DevActionKind, EffectiveConfig, Provider};
use serde::Serialize;
use serde_json::json;

use super::process::{Ending, Execution};
use super::tail::Tail;

/// Whose configuration applies, and how that was chosen. A source is empty if nothing was.
#[derive(Debug, Serialize)]
pub struct Scope {
    pub workspace_path: String,
    pub team: ChosenTeam,
    pub provider: ChosenProvider,
}

#[derive(Debug, Serialize)]
pub struct ChosenTeam {
    pub name: Option<String>,
    pub source: &'static str,
}

#[derive(Debug, Serialize)]
pub struct ChosenProvider {
    pub id: Option<Provider>,
    pub source: &'static str,
}

impl Scope {
    pub fn of(config: &EffectiveConfig, named: Option<Provider>) -> Self {
        let provider = match (
            named,
            config
                .selected_provider
                .and_then(|choice| choice.provider()),
        ) {
            (Some(_), _) => ChosenProvider {
                id: named,
                source: "cli",
            },
            (None, id @ Some(_)) => ChosenProvider {
                id,
                source: "selected_provider",
            },
            (None, None) => ChosenProvider {
                id: None,
                source: "",
            },
        };
        let team = ChosenTeam {
            name: config.team_name().map(String::from),
            source: config.team.as_ref().map_or("", |team| team.source.into()),
        };
        Self {
            workspace_path: config.workspace.display().to_string(),
            team,
            provider,
        }
    }
}

/// The subcommand of `scc dev` that runs this kind of action.
pub fn verb(kind: DevActionKind) -> &'static str {
    match kind {
        DevActionKind::Command => "run",
        DevActionKind::Log => "logs",
        DevActionKind::HealthCheck => "health",
    }
}

pub fn status(scope: &Scope, config: &EffectiveConfig) -> Result<Report> {
    let actions = || config.dev_actions.iter().map(|action| &action.value);
    let of_kind = |kind| {
        actions()
            .filter(|action| action.kind == kind)
            .collect::<Vec<_>>()
    };
    let data = json!({
        "workspace_path": scope.workspace_path,
        "team": scope.team,
        "provider": scope.provider,
        "commands": of_kind(DevActionKind::Command),
        "logs": of_kind(DevActionKind::Log),
        "health_checks": of_kind(DevActionKind::HealthCheck),
    });
    let row = |action: &DevAction| {
        [
            format!("{} {}", verb(action.kind), action.name),
            shell_words::join(&action.argv),
            action.working_directory.clone(),
            format!("{} s", action.timeout_seconds),
            if action.agent_callable { "yes" } else { "no" }.to_owned(),
            action.description.clone(),
        ]
    };
    let text = if config.dev_actions.is_empty() {
        "No dev actions are allowed here; `dev_environment` in the configuration defines them"
            .to_owned()
    } else {
        table(
            [
                "ACTION",
                "ARGV",
                "DIRECTORY",
                "TIMEOUT",
                "AGENT MAY RUN",
                "DESCRIPTION",
            ],
            actions().map(row),
        )
    };
    Report::new("DevEnvironmentStatus", data, text)
}

pub fn execution(
    scope: &Scope,
    action: &DevAction,
    directory: &Path,
    execution: &Execution,
) -> Result<Report> {
    let Execution {
        ending,
        duration,
        stdout,
        stderr,
    } = execution;
    let data = json!({
        "command_name": action.name,
        "action_type": action.kind.id(),
        "status": ending.status(),
        "exit_code": ending.exit_code(),
        "timed_out": ending.timed_out(),
        "duration_ms": duration.as_millis() as u64,
        "argv": action.argv,
        "cwd": directory.to_string_lossy(),
        "team": scope.team,
        "provider": scope.provider,
        "stdout": stdout,
        "stderr": stderr,
    });
    let kind = match action.kind {
        DevActionKind::Command => "DevEnvironmentCommand",
        DevActionKind::Log => "DevEnvironmentLog",
        DevActionKind::HealthCheck => "DevEnvironmentHealthCheck",
    };
    let verdict = format!(
        "{} {} in {:.1} s",
        action.name,
        ending.status().replace('_', " "),
        duration.as_secs_f32()
    );
    let report = Report::new(
        kind,
        data,
        section("stdout", stdout) + &section("stderr", stderr) + &verdict,
    )?;

    let failure =
        |kind| Error::new(kind, format!("the dev action `{}` failed", action.name)).cause(ending);
    Ok(match ending {
        Ending::Exited(status) if status.success() => report,
        Ending::Exited(_) => report.failed(failure(Kind::Validation)),
        Ending::TimedOut => {
            report.failed(failure(Kind::Validation).hint("raise its `timeout_seconds`"))
        }
        Ending::NotRun(_) => {
            report.failed(failure(Kind::Validation).hint("check the first word of its `argv`"))
        }
        Ending::Interrupted => report.failed(failure(Kind::Cancelled)),
    })
}

fn section(stream: &str, tail: &Tail) -> String {
    let extent = if tail.is_truncated() {
        format!(", the end of {} bytes", tail.total_bytes)
    } else {
        String::new()
    };
    match tail.total_bytes {
        0 => String::new(),
        _ => format!(
            "--- {stream}{extent}\n{}\n",
            tail.text().replace("\r\n", "\n").trim_end_matches('\n')
        ),
    }
}
