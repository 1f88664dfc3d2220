use clap::Args;
use indicatif::HumanBytes;
use jiff::SignedDuration;
use scc_base::error::Result;
use scc_base::output::{Report, count};
use scc_checkpoints::{Limits, Timeline};
use scc_config::expiry;

use super::{Context, Place};
use crate::settings;

/// Drop the checkpoints that are past the age or size limit
#[derive(Args)]
pub struct PruneArgs {
    /// Drop those older than this instead, starting points included, as in 0s, 8h or 3d
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    older_than: Option<SignedDuration>,
    /// Prune every workspace, those that no longer exist included
    #[arg(long, conflicts_with = "workspace")]
    all: bool,
}

fn parse_age(text: &str) -> std::result::Result<SignedDuration, &'static str> {
    expiry::duration(text)
        .filter(|age| !age.is_negative())
        .ok_or("expected an age such as 0s, 8h or 3d")
}

pub fn run(args: &PruneArgs, place: &Place, context: &Context) -> Result<Report> {
    let timelines = if args.all {
        Timeline::one_for_each_store(&context.paths)?
    } else {
        vec![place.timeline(context)?]
    };
    let mut total = scc_checkpoints::Pruned::default();
    for timeline in &timelines {
        let configured = settings::load_checkpoint_limits(&context.paths, timeline.workspace())?;
        let limits = Limits {
            age: args.older_than.unwrap_or(configured.age),
            ..configured
        };
        let pruned = scc_checkpoints::prune(timeline, limits)?;
        total.removed += pruned.removed;
        total.freed_bytes += pruned.freed_bytes;
        total.store_bytes += pruned.store_bytes;
    }
    let freed = HumanBytes(total.freed_bytes);
    let left = HumanBytes(total.store_bytes);
    let text = format!(
        "Dropped {} and freed {freed}; the rest take {left}.",
        count(total.removed, "checkpoint")
    );
    Report::new("CheckpointsPruned", total, text)
}
