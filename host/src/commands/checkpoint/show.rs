use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Report, count, one_line};
use scc_checkpoints::Timeline;

use super::local_time;
use crate::remote;

/// Show what a checkpoint keeps, what it skips, and what had changed
#[derive(Args)]
pub struct ShowArgs {
    /// The checkpoint [default: the newest]
    id: Option<u64>,
}

pub fn run(args: &ShowArgs, timeline: &Timeline) -> Result<Report> {
    let checkpoint = args
        .id
        .map_or_else(|| timeline.newest(), |id| timeline.find(id))?;
    let details = timeline.details(checkpoint, remote::differ_only_by_concealment)?;
    let checkpoint = &details.checkpoint;

    let mut lines = vec![format!(
        "Checkpoint {} ({}), {}",
        checkpoint.id,
        checkpoint.reason.name(),
        local_time(checkpoint.time)
    )];
    lines.extend(
        details
            .label
            .iter()
            .map(|label| one_line(label).into_owned()),
    );
    lines.push(format!(
        "Commit {} in {}",
        details.commit,
        details.store.display()
    ));
    lines.push(format!(
        "Keeps {}; {}",
        count(details.files, "file"),
        details.limits.describe_caps()
    ));
    let sections = [
        (
            "Not kept:",
            details.skipped.iter().map(ToString::to_string).collect(),
        ),
        (
            "Since the checkpoint before:",
            details
                .changes
                .as_ref()
                .map_or(Vec::new(), |c| c.lines(usize::MAX)),
        ),
    ];
    for (heading, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        lines.push(format!("\n{heading}\n  {}", items.join("\n  ")));
    }
    Report::new("Checkpoint", &details, lines.join("\n"))
}
