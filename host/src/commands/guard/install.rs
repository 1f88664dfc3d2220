use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_config::Provider;
use serde_json::json;

use crate::commands::{Context, choices};
use crate::hook_install::{Change, Installation};

/// Add the guard's hook to your own Claude Code or Codex; run it again to update guard and policy
#[derive(Args)]
pub struct InstallArgs {
    /// The agent [default: each one that you have used]
    #[arg(long, value_parser = choices::provider())]
    provider: Option<Provider>,
    /// A build of scc-guard to use in place of the one inside scc, which is for Linux
    #[arg(long, value_name = "PATH")]
    guard: Option<PathBuf>,
}

/// Remove the hook that `scc guard install` added
#[derive(Args)]
pub struct UninstallArgs {
    /// The agent [default: both]
    #[arg(long, value_parser = choices::provider())]
    provider: Option<Provider>,
}

pub fn install(args: &InstallArgs, context: &Context) -> Result<Report> {
    let installation = Installation::open(&context.paths)?;
    let providers = args.provider.map_or_else(
        || installation.likely_providers(),
        |provider| vec![provider],
    );
    let changes = installation.install(&providers, args.guard.as_deref())?;
    if changes
        .iter()
        .any(|change| change.changed && change.provider == Provider::Codex)
    {
        output::warn("Codex skips a new hook until you trust it: start Codex and review its hooks");
    }
    report(
        "GuardInstall",
        &changes,
        "added the hook to",
        "the hook is already in",
    )
}

pub fn uninstall(args: &UninstallArgs, context: &Context) -> Result<Report> {
    let providers = args
        .provider
        .map_or_else(|| Provider::ALL.to_vec(), |provider| vec![provider]);
    let changes = Installation::open(&context.paths)?.uninstall(&providers)?;
    report(
        "GuardUninstall",
        &changes,
        "removed the hook from",
        "there is no hook of scc's in",
    )
}

fn report(
    kind: &'static str,
    changes: &[Change],
    changed: &str,
    unchanged: &str,
) -> Result<Report> {
    let line = |change: &Change| {
        let outcome = if change.changed { changed } else { unchanged };
        format!(
            "{}: {outcome} {}\n",
            change.provider,
            change.settings.display()
        )
    };
    Report::new(
        kind,
        json!({ "agents": changes }),
        changes.iter().map(line).collect::<String>(),
    )
}
