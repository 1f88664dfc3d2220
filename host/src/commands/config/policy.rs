use clap::Args;
use scc_guard::policy::NetworkMode;

use crate::commands::Context;
use crate::commands::scope::ScopeArgs;
use crate::config::{LoadOptions, Provider};
use crate::error::Result;
use crate::launch::{Launch, Request, Task};
use crate::output::Report;

/// Print the exact policy file that a sandbox would mount
#[derive(Args)]
pub struct PolicyArgs {
    #[command(flatten)]
    scope: ScopeArgs,
    /// The agent whose hosts to allow [default: the one that would start]
    #[arg(long)]
    provider: Option<Provider>,
    /// As for `scc start`
    #[arg(long, value_name = "POLICY")]
    network: Option<NetworkMode>,
}

pub fn run(args: &PolicyArgs, context: &Context) -> Result<Report> {
    let request = Request {
        workspace: args.scope.workspace(context)?,
        task: Task::Agent { provider: args.provider, args: Vec::new() },
        options: LoadOptions { network: args.network, ..args.scope.options() },
        allow_personal_folder: true,
    };
    let plan = Launch::prepare(&context.paths, request)?.plan;
    Report::new("Policy", &plan.policy, String::from_utf8_lossy(&plan.policy_file()?))
}
