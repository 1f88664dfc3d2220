use clap::Args;
use indicatif::HumanBytes;
use scc_base::error::Result;
use scc_base::output::{Report, count, table};
use scc_checkpoints::{Listed, Timeline};
use serde_json::json;

use super::{Context, Place, local_time};

/// List a workspace's checkpoints, newest first
#[derive(Args)]
pub struct ListArgs {
    /// Show at most this many
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
}

pub fn run(args: &ListArgs, place: &Place, context: &Context) -> Result<Report> {
    let Some(timeline) = Timeline::nearest(&context.paths, place.workspace.as_deref())? else {
        return Report::new(
            "CheckpointList",
            json!({ "checkpoints": [] }),
            "No checkpoints here yet.",
        );
    };
    let mut checkpoints = timeline.listing()?;
    let size = timeline.store_size()?;
    let total = count(checkpoints.len(), "checkpoint");
    checkpoints.truncate(args.limit.unwrap_or(usize::MAX));

    let row = |Listed {
                   checkpoint,
                   label,
                   session_start,
               }: &Listed| {
        let notes: Vec<_> = label
            .as_deref()
            .into_iter()
            .chain(session_start.then_some("a session began here"))
            .collect();
        [
            checkpoint.id.to_string(),
            local_time(checkpoint.time),
            checkpoint.reason.name().into(),
            notes.join("; "),
        ]
    };
    let rows = table(
        ["ID", "TIME", "TAKEN AT", "NOTE"],
        checkpoints.iter().map(row),
    );
    let text = format!(
        "{rows}\n\n{total} of {}, in {}",
        timeline.workspace().display(),
        HumanBytes(size)
    );
    let data = json!({ "workspace": timeline.workspace(), "store_bytes": size, "checkpoints": checkpoints });
    Report::new("CheckpointList", data, text)
}
