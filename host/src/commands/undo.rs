use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Report, one_line};
use scc_checkpoints::Target;
use serde_json::json;

use super::Context;
use super::checkpoint::{Place, local_time};
use crate::audit::{AuditLog, Event, Severity};
use crate::remote;

const FILES_SHOWN: usize = 40;

/// Bring the workspace back to how it was before the last session, or to a checkpoint
#[derive(Args)]
pub struct UndoArgs {
    /// The checkpoint [default: the start of the latest session that changed anything]
    id: Option<u64>,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    place: Place,
    /// Restore only these files and directories
    #[arg(last = true)]
    paths: Vec<PathBuf>,
}

pub fn run(args: &UndoArgs, context: &Context) -> Result<Report> {
    let timeline = args.place.timeline(context)?;
    let workspace = timeline.workspace().to_owned();
    if !args.dry_run {
        timeline
            .require_idle()
            .map_err(|error| error.within("cannot undo now"))?;
    }
    let nothing = |why: &str| {
        Report::new(
            "Undo",
            json!({ "restored": false }),
            format!("Nothing to undo: {why}."),
        )
    };
    let target = match args.id {
        Some(id) => Some(timeline.target(id, &args.paths)?),
        None => timeline.session_start(&args.paths, remote::differ_only_by_concealment)?,
    };
    let Some(Target {
        timeline,
        checkpoint: target,
        only,
    }) = target
    else {
        return nothing(
            "no session has changed anything here. `scc checkpoint list` shows the checkpoints",
        );
    };
    // A checkpoint can hold a remote that an agent wrote, so what comes back is not the
    // developer's.
    let _remotes = (!args.dry_run)
        .then(|| remote::Session::begin(&context.paths, &workspace))
        .transpose()?;
    let id = target.id;
    let outer = Some(timeline.workspace()).filter(|owner| *owner != workspace);
    let whose = outer
        .map(|outer| format!(" of {}", outer.display()))
        .unwrap_or_default();
    let subject = format!(
        "{} to checkpoint {id}{whose}, of {}",
        workspace.display(),
        local_time(target.time)
    );

    if args.dry_run || !args.yes {
        let changes = timeline.preview_undo(&target, &only, remote::differ_only_by_concealment)?;
        if changes.is_empty() && changes.lost.is_empty() {
            return nothing(&format!("all is as in checkpoint {id}"));
        }
        let lines = changes
            .lines(if args.dry_run {
                usize::MAX
            } else {
                FILES_SHOWN
            })
            .join("\n  ");
        let preview = format!("This returns {subject}:\n  {lines}");
        if args.dry_run {
            return Report::new(
                "Undo",
                json!({ "restored": false, "checkpoint": id, "changes": changes }),
                preview,
            );
        }
        output::note(preview);
        context
            .prompter
            .agree(false, "Undo? The workspace is saved first.")?;
    }

    let undone = timeline.undo(id, &only, remote::differ_only_by_concealment)?;
    if undone.changes.is_empty() && undone.changes.lost.is_empty() {
        return nothing(&format!("all is as in checkpoint {id}"));
    }
    let event = Event::new(
        "checkpoint.undone",
        Severity::Info,
        "the workspace was returned to a checkpoint",
    );
    let event = event
        .with("workspace_path", timeline.workspace().display())
        .with("checkpoint", id);
    if let Err(error) =
        AuditLog::new(&context.paths).append(event.with("saved_as", undone.saved_as))
    {
        output::warn(error.to_string());
    }

    let mut lines = if args.yes {
        undone.changes.lines(FILES_SHOWN)
    } else {
        Vec::new()
    };
    lines.extend(
        undone
            .set_aside
            .iter()
            .map(|path| format!("in the way and not saved, so now at {}", one_line(path))),
    );
    let lines: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    let text = format!(
        "Returned {subject}.\n{lines}To take this back, run `{}`.",
        timeline.undo_command(undone.saved_as)
    );
    let data = json!({
        "restored": true,
        "workspace": timeline.workspace(),
        "checkpoint": id,
        "saved_as": undone.saved_as,
        "changes": undone.changes,
        "set_aside": undone.set_aside,
    });
    Report::new("Undo", data, text)
}
