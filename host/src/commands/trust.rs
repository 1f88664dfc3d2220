use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_base::workspace::Workspace;
use scc_config::approval::Proposal;
use scc_config::{LoadOptions, overlooked, trust};
use serde_json::json;

use super::Context;
use crate::settings;

/// Review and approve a project's .scc.yaml and the files that go with it
#[derive(Args)]
pub struct TrustArgs {
    /// The project [default: the one around the current directory]
    workspace: Option<PathBuf>,
    /// Approve without being asked
    #[arg(short, long)]
    yes: bool,
    /// Show what would change, and approve nothing
    #[arg(short = 'n', long, conflicts_with = "yes")]
    dry_run: bool,
    /// Withdraw the approval
    #[arg(long, conflicts_with = "dry_run")]
    revoke: bool,
    /// The team to show the effect for [default: the selected one]
    #[arg(short, long)]
    team: Option<String>,
}

pub fn run(args: TrustArgs, context: &Context) -> Result<Report> {
    let workspace = Workspace::locate(&context.paths, args.workspace.as_deref())?;
    let root = workspace.root();
    if args.revoke {
        trust::revoke(&context.paths, root)?;
        return Report::new(
            "Trust",
            json!({ "workspace": root, "approved": false }),
            "The approval is withdrawn.",
        );
    }

    overlooked::require_none(root, workspace.entry())?;
    let proposal = Proposal::read(
        &context.paths,
        root,
        &LoadOptions {
            team: args.team,
            ..LoadOptions::default()
        },
        &output::warn,
    )?;
    let report = |approved: bool, text: &str| {
        Report::new(
            "Trust",
            json!({ "approved": approved, "changes": proposal }),
            text,
        )
    };
    if !proposal.pending {
        return report(true, "There is nothing new to approve.");
    }
    let review = proposal.review();
    if args.dry_run {
        return report(false, &review);
    } else if args.yes {
        settings::approve(&context.paths, &proposal)?;
        return report(true, &format!("{review}\nApproved."));
    }
    output::note(review);
    context.prompter.agree(false, "Approve this content?")?;
    settings::approve(&context.paths, &proposal)?;
    report(true, "Approved.")
}
