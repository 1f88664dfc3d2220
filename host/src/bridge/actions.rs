//! Decides whether an action may run, and audits it before and after.

use futures_util::future::select_all;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output::Report;
use scc_base::store::Paths;
use scc_config::{DevAction, DevActionKind, EffectiveConfig, Provider};
use scc_sandbox::block_on;
use tokio::signal::unix::{SignalKind, signal};

use super::directory::WorkingDirectory;
use super::process::{Execution, execute};
use super::report::{self, Scope};
use crate::audit::{AuditLog, Event, Severity, Trail};

pub const DEFAULT_OUTPUT_LIMIT: usize = 8192;

/// Who asks for which action.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call<'a> {
    pub kind: DevActionKind,
    pub name: &'a str,
    pub output_limit: usize,
    /// The session whose agent asks. `None` is the developer.
    pub session: Option<&'a Session>,
}

#[derive(Debug)]
pub(super) struct Session {
    pub id: String,
    /// Takes the refusals, because it limits floods and an agent can cause any number of them.
    pub trail: Trail,
}

#[derive(Debug)]
pub struct Bridge {
    config: EffectiveConfig,
    scope: Scope,
    log: AuditLog,
}

impl Bridge {
    pub fn new(paths: &Paths, config: EffectiveConfig, provider: Option<Provider>) -> Self {
        Self {
            scope: Scope::of(&config, provider),
            config,
            log: AuditLog::new(paths),
        }
    }

    pub fn status(&self) -> Result<Report> {
        report::status(&self.scope, &self.config)
    }

    /// The action's group does not hear the terminal's signals, so they end it from here.
    pub fn run_for_developer(
        &self,
        kind: DevActionKind,
        name: &str,
        output_limit: usize,
    ) -> Result<Report> {
        block_on(async {
            let kinds = [
                SignalKind::interrupt(),
                SignalKind::terminate(),
                SignalKind::hangup(),
                SignalKind::quit(),
            ];
            let signals: std::io::Result<Vec<_>> = kinds.into_iter().map(signal).collect();
            let mut signals = signals.describe("cannot listen for signals")?;
            let any_signal = select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv())));
            self.run(
                Call {
                    kind,
                    name,
                    output_limit,
                    session: None,
                },
                any_signal,
            )
            .await
        })
    }

    pub(super) async fn run(&self, call: Call<'_>, interrupt: impl Future) -> Result<Report> {
        let (action, directory) = self.admit(call).or_else(|refusal| {
            let denial = self.event(call, "denied").with("failure_reason", &refusal);
            match call.session {
                Some(session) => session.trail.record(denial),
                None => self.log.append(denial)?,
            }
            Err(refusal)
        })?;
        let event = |status| {
            self.event(call, status)
                .with("cwd", directory.path.display())
        };
        self.log
            .append(event("started").with("timeout_seconds", action.timeout_seconds))?;

        let execution = execute(action, &directory, call.output_limit, interrupt).await;
        let report = report::execution(&self.scope, action, &directory.path, &execution)?;
        let result =
            event(execution.ending.status()).with("timeout_seconds", action.timeout_seconds);
        Ok(match self.log.append(with_result(result, &execution)) {
            Ok(()) => report,
            Err(error) => {
                report.failed(error.within("the action ran, but its result is not on record"))
            }
        })
    }

    fn admit(&self, call: Call<'_>) -> Result<(&DevAction, WorkingDirectory)> {
        let action = self.config.dev_action(call.kind, call.name)?;
        if call.session.is_some() && !action.agent_callable {
            let command = format!(
                "scc dev {} {}",
                report::verb(call.kind),
                shell_words::quote(call.name)
            );
            return Err(Error::new(
                Kind::Governance,
                format!("an agent may not run `{}`", call.name),
            )
            .cause("it runs on the host, and is not marked `agent_callable`")
            .hint(format!("ask the developer to run `{command}`")));
        }
        Ok((
            action,
            WorkingDirectory::open(&self.config.workspace, &action.working_directory)?,
        ))
    }

    fn event(&self, call: Call<'_>, status: &str) -> Event {
        let severity = if matches!(status, "started" | "succeeded") {
            Severity::Info
        } else {
            Severity::Error
        };
        let message = format!(
            "the dev action `{}` {}",
            call.name,
            status.replace('_', " ")
        );
        let Scope {
            workspace_path,
            team,
            provider,
        } = &self.scope;
        let event = Event::new(
            format!("dev_environment.{}.{status}", call.kind.id()),
            severity,
            message,
        )
        .about(call.name)
        .with("command_name", call.name)
        .with("action_type", call.kind.id())
        .with("workspace_path", workspace_path)
        .with("team", team.name.as_deref().unwrap_or_default())
        .with("team_source", team.source)
        .with("provider_id", provider.id.map_or("", Provider::id))
        .with("provider_source", provider.source)
        .with(
            "requested_by",
            if call.session.is_some() {
                "agent"
            } else {
                "developer"
            },
        );
        call.session.into_iter().fold(event, |event, session| {
            event.with("session_id", &session.id)
        })
    }
}

/// Adds the action's result to the event. The output is only counted, and never reaches the log.
fn with_result(event: Event, execution: &Execution) -> Event {
    let Execution {
        ending,
        duration,
        stdout,
        stderr,
    } = execution;
    event
        .with("status", ending.status())
        .with(
            "exit_code",
            ending
                .exit_code()
                .map(|code| code.to_string())
                .unwrap_or_default(),
        )
        .with("timed_out", ending.timed_out())
        .with("duration_ms", duration.as_millis())
        .with("stdout_total_bytes", stdout.total_bytes)
        .with("stdout_truncated", stdout.is_truncated())
        .with("stderr_total_bytes", stderr.total_bytes)
        .with("stderr_truncated", stderr.is_truncated())
}
