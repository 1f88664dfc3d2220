use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Context;
use crate::config::approval::Proposal;
use crate::config::{LoadOptions, overlooked};
use crate::error::Result;
use crate::init::Draft;
use crate::output::{self, Report};
use crate::workspace::Workspace;

/// Write a .scc.yaml with the toolchains, set-up and hosts that a project needs
#[derive(Args)]
pub struct InitArgs {
    /// The project [default: the one around the current directory]
    path: Option<PathBuf>,
    /// Replace a file that is there
    #[arg(short, long)]
    force: bool,
    /// Ask nothing: approve the file, and add the hosts that a first install needs
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: &InitArgs, context: &Context) -> Result<Report> {
    let Context { paths, prompter, .. } = context;
    let workspace = Workspace::locate(paths, args.path.as_deref())?;
    overlooked::require_none(workspace.root(), workspace.entry())?;
    let mut draft = Draft::new(paths, workspace.root())?;
    let path = draft.path();
    let overwritten = path.symlink_metadata().is_ok();
    if overwritten && args.force && prompter.is_interactive() {
        prompter.agree(args.yes, &format!("Replace {}?", path.display()))?;
    }
    draft.write(args.force).map_err(|error| match overwritten {
        true => error.hint("or review and approve it with `scc trust`"),
        false => error,
    })?;

    let mut outcome = format!("Wrote {}. It applies once you approve it with `scc trust`.", path.display());
    if args.yes {
        let options = LoadOptions::default();
        let proposal = Proposal::read(paths, workspace.root(), &options)?;
        proposal.still_refused.iter().for_each(output::warn);
        draft.approve(paths, proposal, &options, &|_| Ok(true))?;
        outcome = format!("Wrote and approved {}. Commit it to share it.", path.display());
    }
    let data = json!({
        "file_path": path,
        "created": true,
        "overwritten": overwritten,
        "approved": args.yes,
        "proposed_hosts": draft.needs.hosts,
        "proposal": draft.needs,
    });
    let found = Some(draft.summary()).filter(|summary| !summary.is_empty());
    let found = found.unwrap_or_else(|| "The project's files name no toolchain and no registry.".to_owned());
    Report::new("InitResult", data, format!("{found}\n\n{outcome}"))
}
