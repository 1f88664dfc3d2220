mod log;

use clap::{Args, Subcommand};

pub use log::describe;

use super::Context;
use crate::error::Result;
use crate::output::Report;

/// See what agents did and were refused
#[derive(Args)]
pub struct AuditArgs {
    #[command(subcommand)]
    command: AuditCommand,
}

#[derive(Subcommand)]
enum AuditCommand {
    Log(log::LogArgs),
}

pub fn run(args: &AuditArgs, context: &Context) -> Result<Report> {
    match &args.command {
        AuditCommand::Log(args) => log::run(args, context),
    }
}
