use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;
use serde_json::json;

use crate::commands::Context;
use crate::commands::start::{self, StartArgs};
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
    /// Start an agent there [default in a terminal]
    #[arg(long, overrides_with = "no_start")]
    start: bool,
    /// Only create it, and print its path
    #[arg(long)]
    no_start: bool,
}

#[expect(
    clippy::disallowed_methods,
    reason = "it only asks whether stdout is a terminal"
)]
pub fn run(args: &CreateArgs, context: &Context) -> Result<Report> {
    let repository = Repository::locate(&context.paths, args.repo.as_deref())?;
    let branch = NewWorktree::named(&repository, &args.name)?.branch;
    let checkout = repository.create(&context.paths, &args.name, args.base.as_deref())?;
    if args.start
        || (!args.no_start && context.prompter.is_interactive() && io::stdout().is_terminal())
    {
        let mut start = StartArgs::default();
        start.launch.workspace = Some(checkout.path);
        return start::run(start, context);
    }
    let path = checkout.path.to_string_lossy();
    Report::new(
        "WorktreeCreate",
        json!({ "path": path, "branch": branch }),
        path.as_ref(),
    )
}
