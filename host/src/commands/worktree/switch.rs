use clap::Args;

use super::target::{TargetArgs, path_report};
use crate::commands::Context;
use crate::error::Result;
use crate::output::Report;

/// Print a worktree's path, for a shell function to `cd` to
#[derive(Args)]
#[command(after_help = "For ~/.bashrc or ~/.zshrc:\n  wt() { cd \"$(scc worktree switch \"$@\")\" || return 1; }")]
pub struct SwitchArgs {
    #[command(flatten)]
    target: TargetArgs,
}

pub fn run(args: &SwitchArgs, context: &Context) -> Result<Report> {
    path_report(&args.target.resolve(context)?)
}
