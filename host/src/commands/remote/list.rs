use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Report, table};
use serde_json::json;

use crate::commands::Context;
use crate::remote::{Entry, Review};
use crate::worktree::Repository;

/// List the repository's remotes and connection settings, and whether the host uses each
#[derive(Args)]
pub struct ListArgs {
    /// A directory of the repository [default: the current one]
    workspace: Option<PathBuf>,
}

pub fn run(args: &ListArgs, context: &Context) -> Result<Report> {
    let repository = Repository::locate(&context.paths, args.workspace.as_deref())?;
    let entries = Review::of(&context.paths, &repository.current, None)?.entries();
    let text = if entries.is_empty() {
        "This repository has no remotes".to_owned()
    } else {
        comparison(&entries)
    };
    Report::new("RemoteList", json!({ "settings": entries }), text)
}

pub fn comparison(entries: &[Entry]) -> String {
    let joined = |values: &[String]| {
        if values.is_empty() {
            "(nothing)".to_owned()
        } else {
            values.join(", ")
        }
    };
    let row = |entry: &Entry| {
        let submodule = entry
            .repository
            .rsplit_once("/modules/")
            .map(|(_, name)| format!("{name}: "));
        let used = if entry.is_trusted {
            "the same".to_owned()
        } else {
            joined(&entry.trusted)
        };
        [
            submodule.unwrap_or_default() + &entry.key,
            joined(&entry.configured),
            used,
        ]
    };
    table(
        ["SETTING", "THE REPOSITORY SAYS", "THE HOST USES"],
        entries.iter().map(row),
    )
}
