mod list;
mod trust;

use clap::{Args, Subcommand};
use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;

/// Review the git remotes that the host reaches for a sandbox
#[derive(Args)]
pub struct RemoteArgs {
    #[command(subcommand)]
    command: RemoteCommand,
}

#[derive(Subcommand)]
enum RemoteCommand {
    List(list::ListArgs),
    Trust(trust::TrustArgs),
}

pub fn run(args: &RemoteArgs, context: &Context) -> Result<Report> {
    match &args.command {
        RemoteCommand::List(args) => list::run(args, context),
        RemoteCommand::Trust(args) => trust::run(args, context),
    }
}
