use std::path::PathBuf;

use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Report, count};
use serde_json::json;

use super::list::comparison;
use crate::audit::{AuditLog, Event, Severity};
use crate::commands::Context;
use crate::remote::Review;
use crate::worktree::Repository;

/// Accept as yours the remotes that changed while an agent could have changed them
#[derive(Args)]
pub struct TrustArgs {
    /// Only this remote's URLs [default: every remote and connection setting]
    name: Option<String>,
    /// A directory of the repository [default: the current one]
    #[arg(short, long)]
    workspace: Option<PathBuf>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: &TrustArgs, context: &Context) -> Result<Report> {
    let checkout = Repository::locate(&context.paths, args.workspace.as_deref())?.current;
    let review = Review::of(&context.paths, &checkout, args.name.as_deref())?;
    let mut entries = review.entries();
    if entries.is_empty()
        && let Some(name) = args.name.as_ref()
    {
        return Err(
            Error::new(Kind::Usage, format!("there is no remote `{name}`"))
                .hint("see `scc remote list`"),
        );
    }
    entries.retain(|entry| !entry.is_trusted);
    if entries.is_empty() {
        return Report::new(
            "RemoteTrust",
            json!({ "settings": entries }),
            "Nothing awaits your approval",
        );
    }

    output::note(format!(
        "an agent may have written these:\n{}",
        comparison(&entries)
    ));
    context.prompter.agree(
        args.yes,
        "Use what the repository says, with your credentials?",
    )?;
    AuditLog::new(&context.paths).append_all(entries.iter().map(|entry| {
        let event = Event::new(
            "remote.trusted",
            Severity::Info,
            "the developer accepted a remote setting",
        );
        event
            .about(&entry.key)
            .with("value", entry.configured.join(", "))
            .with("workspace_path", checkout.path.display())
    }))?;
    review.approve(&context.paths)?;
    let text = format!(
        "Trusted {}; sessions that start from now on use them",
        count(entries.len(), "setting")
    );
    Report::new("RemoteTrust", json!({ "settings": entries }), text)
}
