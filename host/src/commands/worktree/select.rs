use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;

use super::target::{path_report, pick};
use crate::commands::Context;
use crate::worktree::Repository;

/// Pick a worktree from a list, and print its path
#[derive(Args)]
pub struct SelectArgs {
    /// A directory of the repository [default: the current one]
    workspace: Option<PathBuf>,
    /// Also offer the branches that have no worktree yet
    #[arg(short, long)]
    branches: bool,
}

pub fn run(args: &SelectArgs, context: &Context) -> Result<Report> {
    let repository = Repository::locate(&context.paths, args.workspace.as_deref())?;
    let branches = if args.branches {
        repository.branches_without_worktree()?
    } else {
        Vec::new()
    };
    path_report(&pick(&repository, &branches, context)?)
}
