use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::commands::Context;
use crate::error::Result;
use crate::output::{self, Report};
use crate::worktree::{NewWorktree, Repository};

/// Create a worktree beside the repository, on the new branch scc/NAME
#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct CreateArgs {
    /// A directory of the repository [default: the current one]
    repo: Option<PathBuf>,
    /// What the task is called
    name: String,
    /// The branch or commit to start from [default: the current branch]
    #[arg(short, long)]
    base: Option<String>,
}

pub fn run(args: &CreateArgs, context: &Context) -> Result<Report> {
    let repository = Repository::locate(&context.paths, args.repo.as_deref())?;
    let branch = NewWorktree::named(&repository, &args.name)?.branch;
    let checkout = repository.create(&context.paths, &args.name, args.base.as_deref())?;
    output::note(format!("created a worktree on the branch `{branch}`"));
    let path = checkout.path.to_string_lossy();
    Report::new("WorktreeCreate", json!({ "path": path, "branch": branch }), path.as_ref())
}
