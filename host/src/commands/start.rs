use clap::Args;

use super::Context;
use super::launching::LaunchArgs;
use crate::config::Provider;
use crate::error::Result;
use crate::launch::Task;
use crate::output::Report;

/// Start an agent in a sandbox (also what `scc` alone does)
#[derive(Args, Default)]
pub struct StartArgs {
    #[command(flatten)]
    pub launch: LaunchArgs,
    /// The agent to start
    #[arg(long)]
    provider: Option<Provider>,
    /// Passed to the agent
    #[arg(last = true, value_name = "AGENT_ARGS")]
    args: Vec<String>,
}

pub fn run(args: StartArgs, context: &Context) -> Result<Report> {
    let workspace = args.launch.locate_workspace(context)?;
    let launch = args.launch.prepare(context, workspace, Task::Agent { provider: args.provider, args: args.args })?;
    args.launch.carry_out(context, launch, true)
}
