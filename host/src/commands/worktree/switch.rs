use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;

use super::target::{TargetArgs, path_report};
use crate::commands::Context;

/// Print a worktree's path, for a shell function to `cd` to
#[derive(Args)]
#[command(
    after_help = "For ~/.bashrc or ~/.zshrc:\n  wt() { cd \"$(scc worktree switch \"$@\")\" || return 1; }"
)]
pub struct SwitchArgs {
    #[command(flatten)]
    target: TargetArgs,
}

pub fn run(args: &SwitchArgs, context: &Context) -> Result<Report> {
    path_report(&args.target.resolve(context)?)
}
