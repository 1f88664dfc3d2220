mod create;
mod diff;
mod list;
mod prune;
mod quarantine;
mod show;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use scc_base::error::Result;
use scc_base::output::Report;
use scc_checkpoints::Timeline;

use super::Context;
pub use diff::{DiffOptions, report_diff};

/// List, inspect, take and prune checkpoints of a workspace
#[derive(Args)]
pub struct CheckpointArgs {
    #[command(subcommand)]
    command: CheckpointCommand,
    #[command(flatten)]
    place: Place,
}

#[derive(Subcommand)]
enum CheckpointCommand {
    List(list::ListArgs),
    Show(show::ShowArgs),
    Diff(diff::DiffArgs),
    Create(create::CreateArgs),
    Prune(prune::PruneArgs),
    Quarantine(quarantine::QuarantineArgs),
}

#[derive(Args)]
pub struct Place {
    /// The workspace, which need not exist any more [default: the one around the current directory]
    #[arg(short = 'C', long, global = true, value_name = "PATH")]
    workspace: Option<PathBuf>,
}

impl Place {
    pub fn timeline(&self, context: &Context) -> Result<Timeline> {
        Timeline::locate(&context.paths, self.workspace.as_deref())
    }
}

pub fn run(args: &CheckpointArgs, context: &Context) -> Result<Report> {
    let place = &args.place;
    match &args.command {
        CheckpointCommand::List(args) => list::run(args, place, context),
        CheckpointCommand::Show(args) => show::run(args, &place.timeline(context)?),
        CheckpointCommand::Diff(args) => diff::run(args, &place.timeline(context)?),
        CheckpointCommand::Create(args) => create::run(args, place, context),
        CheckpointCommand::Prune(args) => prune::run(args, place, context),
        CheckpointCommand::Quarantine(args) => quarantine::run(args, place, context),
    }
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system())
        .strftime("%F %T")
        .to_string()
}
