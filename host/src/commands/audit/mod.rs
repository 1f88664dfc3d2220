mod log;
mod plugins;

use clap::{Args, Subcommand};

pub use log::describe;

use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;
use super::scope::ScopeArgs;

/// See what agents did and were refused
#[derive(Args)]
pub struct AuditArgs {
    #[command(subcommand)]
    command: AuditCommand,
}

#[derive(Subcommand)]
enum AuditCommand {
    Log(log::LogArgs),
    /// Show each plugin's hooks and MCP servers, held against the block lists
    Plugins(ScopeArgs),
}

pub fn run(args: &AuditArgs, context: &Context) -> Result<Report> {
    match &args.command {
        AuditCommand::Log(args) => log::run(args, context),
        AuditCommand::Plugins(scope) => plugins::run(scope, context),
    }
}
