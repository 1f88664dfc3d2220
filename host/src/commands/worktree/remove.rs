use std::path::{Path, PathBuf};

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Report, count};
use serde_json::json;

use super::target::{ambiguous, no_match};
use crate::commands::Context;
use crate::worktree::{self, Branch, Exactness, Repository, Worktree};

/// Remove a worktree, after taking a checkpoint of it
#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct RemoveArgs {
    /// A directory of the repository [default: the current one]
    repo: Option<PathBuf>,
    /// The worktree's whole name, branch or path
    name: String,
    /// Go ahead even if it holds uncommitted, untracked or unmerged work
    #[arg(short, long)]
    force: bool,
    /// Delete its branch without asking; an unmerged branch also needs --force
    #[arg(short, long)]
    yes: bool,
    /// Say what would happen, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub fn run(args: &RemoveArgs, context: &Context) -> Result<Report> {
    let repository = Repository::locate(&context.paths, args.repo.as_deref())?;
    let removal = repository.plan_removal(&named(&repository, &args.name)?)?;
    let path = removal.checkout.path.to_string_lossy();
    removal.require_harmless(args.force)?;

    let delete_branch = removal
        .branch
        .as_ref()
        .map_or(Ok(false), |branch| should_delete(branch, args, context))?;
    let checkpoint = (!args.dry_run)
        .then(|| repository.remove(&context.paths, &removal, args.force, delete_branch))
        .transpose()?;

    let [removed, deleted, kept] = if args.dry_run {
        ["Would remove", "Would delete", "Would keep"]
    } else {
        ["Removed", "Deleted", "Kept"]
    };
    let mut lines = vec![format!("{removed} {path}")];
    lines.extend(removal.branch.iter().map(|branch| {
        format!(
            "{} the branch {}",
            if delete_branch { deleted } else { kept },
            describe(branch)
        )
    }));
    lines.extend(checkpoint.iter().map(|id| {
        format!(
            "To bring it back: scc undo {id} -C {}",
            shell_words::quote(&path)
        )
    }));
    let data = json!({
        "path": path,
        "dry_run": args.dry_run,
        "discarded": removal.objections,
        "branch": removal.branch.as_ref().map(|branch| &branch.name),
        "branch_deleted": delete_branch,
        "checkpoint": checkpoint,
    });
    Report::new("WorktreeRemove", data, lines.join("\n"))
}

fn named(repository: &Repository, name: &str) -> Result<Worktree> {
    let worktrees = repository.worktrees()?;
    let path = if name.contains('/') || name == "." {
        Path::new(name).canonicalize().ok()
    } else {
        None
    };
    if let Some(worktree) = worktrees
        .iter()
        .find(|worktree| Some(&worktree.path) == path.as_ref())
    {
        return Ok(worktree.clone());
    }
    match worktree::find(&worktrees, name, Exactness::WholeName)[..] {
        [] => Err(no_match(name)),
        [only] => Ok(only.clone()),
        ref several => Err(ambiguous(name, several)),
    }
}

fn should_delete(branch: &Branch, args: &RemoveArgs, context: &Context) -> Result<bool> {
    if branch.unmerged_commits > 0 && !args.force {
        return Ok(false);
    }
    if args.yes || args.dry_run || !context.prompter.is_interactive() {
        return Ok(args.yes);
    }
    context
        .prompter
        .confirm(&format!("Also delete the branch {}?", describe(branch)), "")
}

fn describe(branch: &Branch) -> String {
    match branch.unmerged_commits {
        0 => branch.name.clone(),
        commits => format!("{} ({})", branch.name, count(commits, "unmerged commit")),
    }
}
