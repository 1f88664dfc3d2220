use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_checkpoints::Changes;
use serde_json::json;

use super::Context;
use super::checkpoint::{DiffOptions, Place, report_diff};
use crate::remote;

/// Show all that changed since the session began
#[derive(Args)]
pub struct DiffArgs {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    options: DiffOptions,
}

pub fn run(args: &DiffArgs, context: &Context) -> Result<Report> {
    let timeline = args.place.timeline(context)?;
    let Some(start) =
        timeline.session_start(&args.options.paths, remote::differ_only_by_concealment)?
    else {
        output::note("no session has changed anything here");
        return Report::new("Diff", json!(Changes::default()), "");
    };
    report_diff(&start, None, &args.options)
}
