use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Prompter, Report};
use scc_config::{LoadOptions, Provider};
use scc_protocol::policy::NetworkMode;

use crate::commands::scope::ScopeArgs;
use crate::commands::{Context, choices};
use crate::launch::{AgentTask, Launch, Mode, Request, Task};
use crate::session;

/// Print the exact policy file that a sandbox would mount
#[derive(Args)]
pub struct PolicyArgs {
    #[command(flatten)]
    scope: ScopeArgs,
    /// The agent whose hosts to allow [default: the one that would start]
    #[arg(long, value_parser = choices::provider())]
    provider: Option<Provider>,
    /// As for `scc start`
    #[arg(long, value_name = "POLICY")]
    network: Option<NetworkMode>,
}

pub fn run(args: &PolicyArgs, context: &Context) -> Result<Report> {
    let paths = &context.paths;
    let workspace = args.scope.workspace(context)?;
    let options = LoadOptions {
        network: args.network,
        ..args.scope.options()
    };
    let config = Launch::configure(paths, &workspace, &options, Mode::DryRun, true)?;
    let provider = session::choose_provider(paths, Prompter::new(false), &config, args.provider)?;
    let task = Task::Agent(AgentTask::new(&config, provider));
    let plan = Launch::prepare(
        paths,
        Request {
            workspace,
            config,
            task,
            options,
            mode: Mode::DryRun,
        },
    )?
    .plan;
    Report::new(
        "Policy",
        &plan.policy,
        String::from_utf8_lossy(&scc_sandbox::policy_file(&plan.policy)?),
    )
}
