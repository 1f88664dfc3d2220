use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;
use super::launching::LaunchArgs;
use crate::launch::Task;

/// Run one command in the sandbox that an agent would get
#[derive(Args)]
pub struct ExecArgs {
    #[command(flatten)]
    launch: LaunchArgs,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub fn run(args: ExecArgs, context: &Context) -> Result<Report> {
    let workspace = args.launch.locate_workspace(context)?;
    let launch = args
        .launch
        .prepare(context, workspace, Task::Command(args.command))?;
    args.launch.run_or_preview(context, launch, false)
}
