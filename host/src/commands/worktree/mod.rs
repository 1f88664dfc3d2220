mod create;
mod enter;
mod list;
mod prune;
mod remove;
mod select;
mod switch;
mod target;

use clap::{Args, Subcommand};
use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;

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
    Remove(remove::RemoveArgs),
    Prune(prune::PruneArgs),
}

pub fn run(args: &WorktreeArgs, context: &Context) -> Result<Report> {
    match &args.command {
        WorktreeCommand::Create(args) => create::run(args, context),
        WorktreeCommand::List(args) => list::run(args, context),
        WorktreeCommand::Switch(args) => switch::run(args, context),
        WorktreeCommand::Select(args) => select::run(args, context),
        WorktreeCommand::Enter(args) => enter::run(args, context),
        WorktreeCommand::Remove(args) => remove::run(args, context),
        WorktreeCommand::Prune(args) => prune::run(args, context),
    }
}
