use clap::{ArgGroup, Args};
use scc_base::error::Result;
use scc_base::output::Report;
use serde_json::json;

use super::Context;
use crate::reset::Target;

/// Remove what scc has stored; checkpoints and logins only when they are named
#[derive(Args)]
#[command(group = ArgGroup::new("targets").required(true).multiple(true))]
pub struct ResetArgs {
    /// Cached configuration, marketplaces and mirrors
    #[arg(long, group = "targets")]
    cache: bool,
    /// Your own exceptions
    #[arg(long, group = "targets")]
    exceptions: bool,
    /// What you allowed in each workspace with `network allow`, `trust` and `allow-once`
    #[arg(long, group = "targets")]
    approvals: bool,
    /// The list of sessions to resume
    #[arg(long, group = "targets", alias = "sessions-all")]
    sessions: bool,
    /// Containers and networks that ended sandboxes left behind
    #[arg(long, group = "targets")]
    containers: bool,
    /// Your settings, of which a copy is kept
    #[arg(long, group = "targets")]
    config: bool,
    /// All of the above
    #[arg(long, group = "targets")]
    all: bool,
    /// The checkpoints of every workspace
    #[arg(long, group = "targets")]
    checkpoints: bool,
    /// The agents' logins
    #[arg(long, group = "targets")]
    logins: bool,
    /// List what would be removed
    #[arg(short = 'n', long, alias = "plan")]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long, alias = "force")]
    yes: bool,
}

pub fn run(args: &ResetArgs, context: &Context) -> Result<Report> {
    // Settings go first: whether the organisation lets them go is read from the cache.
    let choices = [
        (Target::Config, args.config || args.all),
        (Target::Cache, args.cache || args.all),
        (Target::Exceptions, args.exceptions || args.all),
        (Target::Approvals, args.approvals || args.all),
        (Target::Sessions, args.sessions || args.all),
        (Target::Checkpoints, args.checkpoints),
        (Target::Logins, args.logins),
        (Target::Containers, args.containers || args.all),
    ];
    let targets: Vec<Target> = choices
        .into_iter()
        .filter_map(|(target, chosen)| chosen.then_some(target))
        .collect();
    let list: String = targets
        .iter()
        .map(|target| format!("\n  {}", target.description()))
        .collect();

    let text = if args.dry_run {
        format!("Would remove:{list}")
    } else {
        context
            .prompter
            .agree(args.yes, &format!("Remove these?{list}\n"))?;
        crate::reset::remove(&context.paths, &targets)?;
        format!("Removed:{list}")
    };
    Report::new(
        "Reset",
        json!({ "dry_run": args.dry_run, "targets": targets }),
        text,
    )
}
