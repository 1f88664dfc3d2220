mod info;
mod list;
mod switch;
mod validate;

use clap::Subcommand;
use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;

/// List, choose and check the organisation's teams
#[derive(Subcommand)]
#[command(defer = true)]
pub enum TeamCommand {
    List(list::ListArgs),
    /// Choose the team to work in
    Switch {
        /// The team [default: ask]
        name: Option<String>,
    },
    /// Print the team that applies here
    Current,
    /// Show what a team's members get
    Info {
        /// The team
        name: String,
    },
    Validate(validate::ValidateArgs),
}

pub fn run(command: TeamCommand, context: &Context) -> Result<Report> {
    match command {
        TeamCommand::List(args) => list::run(&args, context),
        TeamCommand::Switch { name } => switch::run(name.as_deref(), context),
        TeamCommand::Current => info::current(context),
        TeamCommand::Info { name } => info::run(&name, context),
        TeamCommand::Validate(args) => validate::run(&args, context),
    }
}
