//! Checks what a launch needs, and says how to fix each thing that is missing.

mod check;
mod dev_container;
mod host;
mod runtime;
mod tools;
mod trial_run;

use serde::Serialize;

pub use check::Check;
use check::Severity;
use scc_base::error::Result;
use scc_base::output::{count, one_line};
use scc_base::store::Paths;
use scc_base::workspace::Workspace;
use scc_config::{EffectiveConfig, Provider};

use crate::session;

/// Runs a command in a sandbox that sees the workspace, if there is one, and returns its stdout.
pub type Probe = fn(&Paths, Option<&Workspace>, &EffectiveConfig, &[&str]) -> Result<Vec<u8>>;

#[derive(Serialize)]
pub struct Diagnosis {
    pub checks: Vec<Check>,
    pub summary: Summary,
}

#[derive(Serialize)]
pub struct Summary {
    pub total: usize,
    pub passed: usize,
    pub errors: usize,
    pub warnings: usize,
    pub all_ok: bool,
}

/// With no `probe`, nothing is built or started.
pub fn examine(
    paths: &Paths,
    workspace: &Workspace,
    config: &Result<EffectiveConfig>,
    provider: Option<Provider>,
    probe: Option<Probe>,
) -> Result<Diagnosis> {
    let provider = provider.or_else(|| session::usual_provider(paths, config.as_ref().ok()?).ok());
    let provider = provider.unwrap_or(Provider::Claude);
    let runtime = scc_sandbox::block_on(async {
        Ok(runtime::examine(config.as_ref().ok(), provider).await)
    })?;
    let usable = workspace.require_safe(paths, false);

    let mut checks = vec![host::git()];
    checks.extend(runtime.checks);
    checks.extend([
        host::directories(paths),
        host::user_config(paths),
        host::configuration(config),
    ]);
    checks.extend(config.iter().map(host::safety_policy));
    checks.extend([
        host::login(paths, provider),
        host::company_proxy(),
        host::workspace(workspace, &usable),
    ]);
    checks.extend(host::worktrees(workspace));
    checks.extend(config.iter().filter_map(dev_container::file));
    checks.push(dev_container::path_map(workspace));
    checks.extend(dev_container::bridge(
        workspace,
        runtime.endpoint.as_deref(),
    ));
    let probe = if runtime.endpoint.is_some() {
        probe
    } else {
        None
    };
    if let (Ok(()), Ok(config)) = (&usable, config) {
        checks.push(tools::check(paths, config, probe));
    }
    if let (Some(probe), Ok(config)) = (probe, config) {
        checks.extend(trial_run::run(
            paths,
            usable.is_ok().then_some(workspace),
            config,
            probe,
        ));
    }

    let failed = |severity| {
        checks
            .iter()
            .filter(|check| !check.passed && check.severity == severity)
            .count()
    };
    let total = checks.len();
    let errors = failed(Severity::Error);
    let warnings = failed(Severity::Warning);
    let summary = Summary {
        total,
        passed: total - errors - warnings,
        errors,
        warnings,
        all_ok: errors == 0,
    };
    Ok(Diagnosis { checks, summary })
}

impl Diagnosis {
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for check in &self.checks {
            let mark = match check.severity {
                Severity::Info => "ok",
                Severity::Warning => "warn",
                Severity::Error => "FAIL",
            };
            lines.push(format!(
                "{mark:6}{:24}{}",
                check.name,
                one_line(&check.message)
            ));
            lines.extend(
                check
                    .fix_hint
                    .iter()
                    .map(|fix| format!("{:30}fix: {}", "", one_line(fix))),
            );
        }
        let Summary {
            passed,
            errors,
            warnings,
            ..
        } = self.summary;
        format!(
            "{}\n\n{passed} passed, {}, {}.",
            lines.join("\n"),
            count(warnings, "warning"),
            count(errors, "error")
        )
    }
}
