mod create;
mod enter;
mod list;
mod select;
mod switch;
mod target;

use clap::{Args, Subcommand};

use super::Context;
use crate::error::Result;
use crate::output::Report;

/// Give each task its own branch and directory
#[derive(Args)]
pub struct WorktreeArgs {
    #[command(subcommand)]
    command: WorktreeCommand,
}

#[derive(Subcommand)]
enum WorktreeCommand {
    Create(create::CreateArgs),
    List(list::ListArgs),
    Switch(switch::SwitchArgs),
    Select(select::SelectArgs),
    Enter(enter::EnterArgs),
}

pub fn run(args: &WorktreeArgs, context: &Context) -> Result<Report> {
    match &args.command {
        WorktreeCommand::Create(args) => create::run(args, context),
        WorktreeCommand::List(args) => list::run(args, context),
        WorktreeCommand::Switch(args) => switch::run(args, context),
        WorktreeCommand::Select(args) => select::run(args, context),
        WorktreeCommand::Enter(args) => enter::run(args, context),
    }
}
