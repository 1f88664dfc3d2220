mod allow;
mod log;

use clap::Subcommand;
use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;

/// See which hosts were denied, and allow them
#[derive(Subcommand)]
pub enum NetworkCommand {
    /// Let this workspace's sandboxes reach a host, the running ones too
    Allow(allow::HostArgs),
    /// Take back a host that you allowed
    Remove(allow::HostArgs),
    Log(log::LogArgs),
}

pub fn run(command: NetworkCommand, context: &Context) -> Result<Report> {
    match command {
        NetworkCommand::Allow(args) => allow::run(&args, context),
        NetworkCommand::Remove(args) => allow::remove(&args, context),
        NetworkCommand::Log(args) => log::run(args, context),
    }
}
