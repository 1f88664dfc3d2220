use clap::Args;
use jiff::Timestamp;
use scc_base::error::Result;
use scc_base::output::{self, Report, table};
use scc_base::workspace::Workspace;
use scc_config::exceptions::Store;
use scc_config::fetch::Refresh;
use scc_config::format::{Scope, Targets};
use scc_config::setup::Membership;
use scc_config::trust::{ProjectFiles, Record};
use serde::Serialize;
use serde_json::json;

use crate::commands::Context;

/// List exceptions: yours, the repository's and the organisation's
#[derive(Args)]
#[group(multiple = false)]
pub struct ListArgs {
    /// Those that have not expired (the default)
    #[arg(long)]
    active: bool,
    /// Those that have expired
    #[arg(long)]
    expired: bool,
    /// Both
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Listed {
    id: String,
    name: Option<String>,
    scope: Scope,
    stored_in: &'static str,
    reason: String,
    expires_at: Timestamp,
    expired: bool,
    targets: Targets,
}

pub fn run(args: &ListArgs, context: &Context) -> Result<Report> {
    let paths = &context.paths;
    let workspace = Workspace::locate(paths, None)?;
    let approved = ProjectFiles::read(workspace.root())?.exceptions
        == Record::read(paths, workspace.root())?.approved.exceptions;
    let org = Membership::read(paths, &output::warn)?
        .org(paths, Refresh::WhenExpired, &output::warn)
        .inspect_err(|error| output::warn(error.to_string()));
    let stores = [
        ("user", Store::User.list(paths, &output::warn)?),
        (
            if approved {
                "repository"
            } else {
                "repository, not approved"
            },
            Store::Shared(workspace.root()).list(paths, &output::warn)?,
        ),
        (
            "organisation",
            org.ok()
                .flatten()
                .map(|org| org.exceptions)
                .unwrap_or_default(),
        ),
    ];

    let now = Timestamp::now();
    let all = stores.into_iter().flat_map(|(stored_in, exceptions)| {
        exceptions.into_iter().map(move |it| Listed {
            expired: !it.is_active(now),
            id: it.id,
            name: it.name,
            scope: it.scope,
            stored_in,
            reason: it.reason,
            expires_at: it.expires_at,
            targets: it.allow,
        })
    });
    let listed: Vec<Listed> = all
        .filter(|it| args.all || it.expired == args.expired)
        .collect();
    let rows = listed.iter().map(|it| {
        let id = it
            .name
            .iter()
            .fold(it.id.clone(), |id, name| format!("{id} ({name})"));
        let end = format!(
            "{:.0}{}",
            it.expires_at,
            if it.expired { " (expired)" } else { "" }
        );
        [
            id,
            it.targets.listed(),
            end,
            it.stored_in.into(),
            it.reason.clone(),
        ]
    });
    let text = if listed.is_empty() {
        "No exceptions.".into()
    } else {
        table(["ID", "ALLOWS", "UNTIL", "STORED IN", "REASON"], rows)
    };
    Report::new("ExceptionList", json!({ "exceptions": listed }), text)
}
