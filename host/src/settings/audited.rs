//! Changes to approvals and exceptions, each with its line in the audit log.

use std::path::Path;

use scc_base::error::Result;
use scc_base::output;
use scc_base::store::{self, Paths};
use scc_config::approval::Proposal;
use scc_config::exceptions::Store;
use scc_config::format::Exception;

use crate::audit::{AuditLog, Event, Severity};

pub fn approve(paths: &Paths, proposal: &Proposal<'_>) -> Result<()> {
    let files = proposal.files();
    let fingerprint = |text: &Option<String>| text.as_ref().map_or("absent".into(), store::digest);
    let event = Event::new(
        "trust.approved",
        Severity::Info,
        "approved the project's files",
    )
    .about(proposal.workspace().display().to_string())
    .with("config_sha256", fingerprint(&files.config))
    .with(
        "build_sha256",
        store::digest(serde_json::json!(files.build).to_string()),
    )
    .with(
        "devcontainer_sha256",
        store::digest(serde_json::json!(files.devcontainer).to_string()),
    )
    .with("exceptions_sha256", fingerprint(&files.exceptions));
    AuditLog::new(paths).append(event)?;
    proposal.save(paths)
}

/// An exception that cannot be audited is not made.
pub fn add_exception(paths: &Paths, store: Store<'_>, exception: &Exception) -> Result<()> {
    store.update(paths, &output::warn, |exceptions| {
        exceptions.push(exception.clone());
        AuditLog::new(paths).append(event("created", exception))
    })
}

/// Returns those that it removed.
pub fn remove_exceptions(
    paths: &Paths,
    store: Store<'_>,
    unwanted: impl Fn(&Exception) -> bool,
) -> Result<Vec<Exception>> {
    if !store.list(paths, &output::warn)?.iter().any(&unwanted) {
        return Ok(Vec::new());
    }
    let removed: Vec<Exception> = store.update(paths, &output::warn, |all| {
        Ok(all.extract_if(.., |it| unwanted(it)).collect())
    })?;
    AuditLog::new(paths).append_all(removed.iter().map(|exception| event("deleted", exception)))?;
    Ok(removed)
}

pub(super) fn record_applied(paths: &Paths, workspace: &Path, exception: &Exception) -> Result<()> {
    AuditLog::new(paths)
        .append(event("applied", exception).with("workspace_path", workspace.display()))
}

/// The audit event for something that happened to an exception.
fn event(what: &str, exception: &Exception) -> Event {
    Event::new(
        format!("exception.{what}"),
        Severity::Warning,
        format!("exception {what}: {}", exception.allow.listed()),
    )
    .about(&exception.id)
    .with("reason", &exception.reason)
    .with("expires_at", exception.expires_at)
}
