use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;
use scc_base::workspace::Workspace;
use scc_checkpoints::{Timeline, Unkept};

use super::{Context, Place};
use crate::settings;

/// Take a checkpoint now
#[derive(Args)]
pub struct CreateArgs {
    /// A note to show in the list
    #[arg(short, long)]
    message: Option<String>,
}

pub fn run(args: &CreateArgs, place: &Place, context: &Context) -> Result<Report> {
    let workspace = Workspace::locate(&context.paths, place.workspace.as_deref())?;
    workspace.require_safe(&context.paths, true)?;
    let limits = settings::load_checkpoint_limits(&context.paths, workspace.root())?;
    let created = scc_checkpoints::create(
        &context.paths,
        workspace.root(),
        limits,
        args.message.as_deref(),
    )?;
    Unkept::warn(&created.unkept, limits);
    let what = if created.is_new {
        "Took"
    } else {
        "Nothing has changed since"
    };
    let command = Timeline::open(&context.paths, workspace.root())?.undo_command(created.id);
    let text = format!(
        "{what} checkpoint {}; go back to it with `{command}`.",
        created.id
    );
    Report::new("CheckpointCreated", &created, text)
}
