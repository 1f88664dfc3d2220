use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;
use serde_json::json;

use crate::commands::Context;
use crate::worktree::{Repository, Stale};

/// Forget the worktrees whose directories are gone
#[derive(Args)]
pub struct PruneArgs {
    /// A directory of the repository [default: the current one]
    workspace: Option<PathBuf>,
    /// Say what would be pruned, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Also prune entries that still hold staged changes or commits on no branch
    #[arg(short, long)]
    force: bool,
}

pub fn run(args: &PruneArgs, context: &Context) -> Result<Report> {
    let repository = Repository::locate(&context.paths, args.workspace.as_deref())?;
    let stale = repository.stale()?;
    let (pruned, kept): (Vec<_>, Vec<_>) = stale
        .iter()
        .partition(|stale| args.force || stale.objections.is_empty());
    if !args.dry_run {
        repository.prune(&context.paths, &pruned)?;
    }

    let path = |stale: &Stale| stale.worktree.path.display().to_string();
    let verb = if args.dry_run {
        "Would prune"
    } else {
        "Pruned"
    };
    let mut lines: Vec<_> = pruned
        .iter()
        .map(|stale| format!("{verb} {}", path(stale)))
        .collect();
    lines.extend(kept.iter().map(|stale| {
        format!(
            "Kept {}: it holds {}; `--force` prunes it",
            path(stale),
            stale.objections.join(", ")
        )
    }));
    let data = json!({
        "dry_run": args.dry_run,
        "pruned": pruned.iter().map(|stale| path(stale)).collect::<Vec<_>>(),
        "kept": kept.iter().map(|stale| json!({ "path": path(stale), "holds": stale.objections })).collect::<Vec<_>>(),
    });
    Report::new(
        "WorktreePrune",
        data,
        if lines.is_empty() {
            "Nothing to prune".to_owned()
        } else {
            lines.join("\n")
        },
    )
}
