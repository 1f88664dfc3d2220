use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;
use scc_checkpoints::{Checkpoint, Target, Timeline};

use crate::remote;

/// Show what changed since a checkpoint, or between two
#[derive(Args)]
pub struct DiffArgs {
    /// The earlier checkpoint [default: the newest]
    from: Option<u64>,
    /// The later checkpoint [default: the workspace as it is now]
    to: Option<u64>,
    #[command(flatten)]
    options: DiffOptions,
}

#[derive(Args)]
pub struct DiffOptions {
    /// List the changed files instead of showing a patch
    #[arg(long)]
    name_status: bool,
    /// Only these files and directories
    #[arg(last = true)]
    pub paths: Vec<PathBuf>,
}

pub fn run(args: &DiffArgs, timeline: &Timeline) -> Result<Report> {
    let from = args
        .from
        .map_or_else(|| timeline.newest().map(|newest| newest.id), Ok)?;
    let from = timeline.target(from, &args.options.paths)?;
    let to = args.to.map(|id| timeline.find(id)).transpose()?;
    report_diff(&from, to.as_ref(), &args.options)
}

pub fn report_diff(
    from: &Target,
    to: Option<&Checkpoint>,
    options: &DiffOptions,
) -> Result<Report> {
    let diff = from.timeline.diff(
        &from.checkpoint,
        to,
        &from.only,
        !options.name_status,
        remote::differ_only_by_concealment,
    )?;
    let Some(patch) = &diff.patch else {
        return Report::new("Diff", &diff, diff.changes.lines(usize::MAX).join("\n"));
    };
    // `git apply` passes over these lines.
    let remarks: String = diff
        .changes
        .remarks(usize::MAX)
        .iter()
        .map(|line| format!("# {line}\n"))
        .collect();
    Report::with_content("Diff", &diff, [remarks.as_bytes(), patch].concat())
}
