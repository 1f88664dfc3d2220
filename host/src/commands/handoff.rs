use std::path::PathBuf;

use clap::{Args, Subcommand};
use scc_base::error::Result;
use scc_base::output::{Report, table};
use scc_base::workspace::Workspace;
use serde_json::json;

use super::Context;
use super::checkpoint::local_time;
use crate::handoff::{Archive, Handoff};

const HEADLINE_CHARACTERS: usize = 60;

/// Read the documents from which new conversations went on
#[derive(Args)]
pub struct HandoffArgs {
    #[command(subcommand)]
    command: HandoffCommand,
    /// The workspace [default: the one around the current directory]
    #[arg(short = 'C', long, global = true, value_name = "PATH")]
    workspace: Option<PathBuf>,
}

#[derive(Subcommand)]
enum HandoffCommand {
    /// List a workspace's hand-offs, newest first
    List,
    /// Print a hand-off document
    Show {
        /// Its number [default: the newest]
        id: Option<u64>,
    },
}

pub fn run(args: &HandoffArgs, context: &Context) -> Result<Report> {
    let workspace = Workspace::locate(&context.paths, args.workspace.as_deref())?;
    let archive = Archive::of(&context.paths, workspace.root());
    match args.command {
        HandoffCommand::List => list(&archive.list()?),
        HandoffCommand::Show { id } => {
            let handoff = archive.find(id)?;
            Report::new("Handoff", &handoff, &handoff.document)
        }
    }
}

fn list(handoffs: &[Handoff]) -> Result<Report> {
    let row = |handoff: &Handoff| {
        [
            handoff.id.to_string(),
            local_time(handoff.time),
            handoff.provider.to_string(),
            format!("{}k/{}k", handoff.tokens / 1000, handoff.window / 1000),
            handoff.branch.clone().unwrap_or_default(),
            handoff
                .headline()
                .chars()
                .take(HEADLINE_CHARACTERS)
                .collect(),
        ]
    };
    let text = match handoffs {
        [] => "This workspace has no hand-offs.".to_owned(),
        _ => table(
            ["ID", "TIME", "AGENT", "CONTEXT", "BRANCH", "GOAL"],
            handoffs.iter().map(row),
        ),
    };
    Report::new(
        "HandoffList",
        json!({ "count": handoffs.len(), "handoffs": handoffs }),
        text,
    )
}
