use std::path::{Path, PathBuf};

use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Report};
use scc_base::store::Paths;
use scc_base::workspace::Workspace;
use scc_config::explain::section;
use scc_config::{LoadOptions, overlooked};
use serde_json::json;

use super::Context;
use crate::init::Draft;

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
    let Context {
        paths, prompter, ..
    } = context;
    let workspace = Workspace::locate(paths, args.path.as_deref())?;
    overlooked::require_none(workspace.root(), workspace.entry())?;
    let mut draft = Draft::new(paths, workspace.root())?;
    let path = draft.path();
    let overwritten = path.symlink_metadata().is_ok();
    if overwritten && args.force && prompter.is_interactive() {
        prompter.agree(args.yes, &format!("Replace {}?", path.display()))?;
    }
    if overwritten && !args.force {
        return Err(Error::new(
            Kind::Validation,
            format!("`{}` already exists", path.display()),
        )
        .hint("review and approve it with `scc trust`, or pass `--force` to replace it"));
    }
    let outcome = if args.yes {
        adopt(&mut draft, paths, workspace.root(), args.force)?;
        format!(
            "Wrote and approved {}. Commit it to share it.",
            path.display()
        )
    } else {
        draft.write(args.force)?;
        format!(
            "Wrote {}. It applies once you approve it with `scc trust`.",
            path.display()
        )
    };
    let data = json!({
        "file_path": path,
        "created": true,
        "overwritten": overwritten,
        "approved": args.yes,
        "proposed_hosts": draft.needs.hosts,
        "proposal": draft.needs,
    });
    let found = Some(draft.summary()).filter(|summary| !summary.is_empty());
    let found = found
        .unwrap_or_else(|| "The project's files name no toolchain and no registry.".to_owned());
    Report::new("InitResult", data, format!("{found}\n\n{outcome}"))
}

fn adopt(draft: &mut Draft, paths: &Paths, workspace: &Path, force: bool) -> Result<()> {
    let options = LoadOptions::default();
    let proposal = draft.proposal(paths, workspace, &options)?;
    // An agent may have deleted the file that held them.
    if let Some(lost) = section(
        "these settings of an earlier `.scc.yaml` would no longer hold",
        &proposal.lost,
    ) {
        if !force {
            return Err(Error::new(
                Kind::Governance,
                "a new `.scc.yaml` would lift restrictions",
            )
            .cause(lost)
            .hint("bring the earlier file back, or pass `--force`"));
        }
        output::warn(lost);
    }
    match draft.devcontainer {
        Some(_) => output::note(format!("approving this:\n{}", proposal.review())),
        None => proposal.still_refused.iter().for_each(output::warn),
    }
    draft.adopt(paths, proposal, &options, &|_| Ok(true))
}
