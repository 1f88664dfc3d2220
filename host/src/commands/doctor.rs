use std::path::PathBuf;

use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{Report, count};
use scc_base::workspace::Workspace;
use scc_config::{LoadOptions, Provider};

use super::{Context, choices};
use crate::doctor::{self, Probe};
use crate::launch;
use crate::settings;

/// Check what a launch needs, and prove a refusal in a real sandbox
#[derive(Args)]
pub struct DoctorArgs {
    /// The project [default: the one around the current directory]
    workspace: Option<PathBuf>,
    /// Build and start nothing
    #[arg(short, long)]
    quick: bool,
    /// The agent whose image and login to check [default: the usual one here]
    #[arg(long, value_parser = choices::provider())]
    provider: Option<Provider>,
}

pub fn run(args: &DoctorArgs, context: &Context) -> Result<Report> {
    let workspace = Workspace::locate(&context.paths, args.workspace.as_deref())?;
    let probe = (!args.quick).then_some(launch::probe as Probe);
    let config = scc_config::overlooked::require_none(workspace.root(), workspace.entry())
        .and_then(|()| settings::load(&context.paths, workspace.root(), &LoadOptions::default()));
    let diagnosis = doctor::examine(&context.paths, &workspace, &config, args.provider, probe)?;
    let report = Report::new("DoctorReport", &diagnosis, diagnosis.text())?;
    Ok(match diagnosis.summary.errors {
        0 => report,
        errors => report.failed(Error::new(
            Kind::Config,
            format!("{} failed", count(errors, "check")),
        )),
    })
}
