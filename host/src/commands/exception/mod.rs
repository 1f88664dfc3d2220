mod add;
mod expiry;
mod list;
mod remove;

use clap::Subcommand;

pub use add::{UnblockArgs, unblock};

use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;

/// Let a denied plugin or MCP server through for a limited time
#[derive(Subcommand)]
#[command(defer = true)]
pub enum ExceptionCommand {
    #[command(visible_alias = "create")]
    Add(Box<add::AddArgs>),
    List(list::ListArgs),
    Delete(remove::DeleteArgs),
    /// Delete your expired exceptions
    Cleanup,
    Reset(remove::ResetArgs),
}

pub fn run(command: ExceptionCommand, context: &Context) -> Result<Report> {
    match command {
        ExceptionCommand::Add(args) => add::run(*args, context),
        ExceptionCommand::List(args) => list::run(&args, context),
        ExceptionCommand::Delete(args) => remove::delete(&args, context),
        ExceptionCommand::Cleanup => remove::cleanup(context),
        ExceptionCommand::Reset(args) => remove::reset(&args, context),
    }
}
