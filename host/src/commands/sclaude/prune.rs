use std::path::PathBuf;

use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Report, count, table};

use crate::commands::Context;
use crate::worktree::{PruneDecision, Repository};

/// List the worktrees whose work is all merged; their branches always stay
#[derive(Args)]
pub struct PruneArgs {
    /// Remove them
    #[arg(long)]
    apply: bool,
    /// What they must be merged into [default: origin/main, origin/master, main or master]
    #[arg(long, value_name = "REF")]
    main_ref: Option<String>,
    /// The repository [default: the one around the current directory]
    #[arg(long, value_name = "PATH")]
    project_root: Option<PathBuf>,
}

pub fn run(args: &PruneArgs, context: &Context) -> Result<Report> {
    let repository = Repository::locate(&context.paths, args.project_root.as_deref())?;
    let prune_decisions = repository.prune_decisions(&context.paths, args.main_ref.as_deref())?;
    let rows = prune_decisions.iter().map(
        |PruneDecision {
             worktree,
             removal,
             reason,
         }| {
            let verdict = if removal.is_some() { "REMOVE" } else { "keep" };
            let branch = worktree.branch.as_deref().unwrap_or("(detached)");
            [verdict, &worktree.path.to_string_lossy(), branch, reason].map(String::from)
        },
    );
    let listing = table(["VERDICT", "WORKTREE", "BRANCH", "REASON"], rows);

    let removals: Vec<_> = prune_decisions
        .iter()
        .filter_map(|decision| decision.removal.as_ref())
        .collect();
    if !args.apply {
        let text = format!(
            "{listing}\n\n`--apply` would remove {}.",
            count(removals.len(), "worktree")
        );
        return Report::new("SclaudePrune", (), text);
    }
    let failures = removals.iter().filter_map(|removal| {
        repository
            .remove(&context.paths, removal, false, false)
            .err()
    });
    let failed = failures
        .inspect(|error| output::warn(error.to_string()))
        .count();
    let text = format!(
        "{listing}\n\nRemoved {}.",
        count(removals.len() - failed, "worktree")
    );
    let report = Report::new("SclaudePrune", (), text)?;
    Ok(match failed {
        0 => report,
        _ => report.failed(Error::new(
            Kind::General,
            format!("{} could not be removed", count(failed, "worktree")),
        )),
    })
}
