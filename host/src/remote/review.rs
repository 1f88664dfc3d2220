//! Shows the developer which remote settings are trusted, and records their approval of the others.

use std::path::PathBuf;

use scc_base::checkout::Checkout;
use scc_base::error::Result;
use scc_base::git_config::parts;
use scc_base::store::Paths;
use serde::Serialize;

use super::address::public;
use super::settings::{self, Settings, git_directories};
use super::tracker::{Record, RemoteTracker};

/// One key of a repository's `config`, without its secrets.
#[derive(Debug, Serialize)]
pub struct Entry {
    pub repository: String,
    pub key: String,
    /// What the host uses.
    pub trusted: Vec<String>,
    /// What `config` says now.
    pub configured: Vec<String>,
    pub is_trusted: bool,
}

/// The records as they stood at one moment. What changes later is not approved with them.
#[derive(Debug)]
pub struct Review(Vec<(PathBuf, Record)>);

impl Review {
    /// With `remote`, only that remote's URLs.
    pub fn of(paths: &Paths, checkout: &Checkout, remote: Option<&str>) -> Result<Self> {
        let tracker = RemoteTracker::open(paths)?;
        let mut records = Vec::new();
        for git_dir in git_directories(&checkout.common_dir) {
            let (mut record, _) = tracker.reconcile(&git_dir)?;
            for settings in [&mut record.seen, &mut record.approved] {
                settings.retain(|key, _| remote.is_none() || settings::remote_of(key) == remote);
            }
            records.push((git_dir, record));
        }
        Ok(Self(records))
    }

    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (git_dir, record) in &self.0 {
            entries.extend(configured(record).into_iter().map(|(key, values)| {
                let trusted = record.approved.get(&key).cloned().unwrap_or_default();
                let shown = |values: &[String]| {
                    values
                        .iter()
                        .map(|value| shown(&key, value, &trusted))
                        .collect()
                };
                Entry {
                    repository: git_dir.display().to_string(),
                    key: shown_key(&key),
                    trusted: shown(&trusted),
                    configured: shown(&values),
                    is_trusted: trusted == values,
                }
            }));
        }
        entries
    }

    pub fn approve(&self, paths: &Paths) -> Result<()> {
        let tracker = RemoteTracker::open(paths)?;
        self.0
            .iter()
            .try_for_each(|(git_dir, record)| tracker.approve(git_dir, &configured(record)))
    }
}

/// What `config` says of every key in the record. A key that it has lost has no values.
fn configured(record: &Record) -> Settings {
    record
        .approved
        .keys()
        .map(|key| (key.clone(), Vec::new()))
        .chain(record.seen.clone())
        .collect()
}

fn shown_key(key: &str) -> String {
    match parts(key) {
        (section, Some(subsection), name) => format!("{section}.{}.{name}", public(subsection)),
        _ => key.to_owned(),
    }
}

/// A helper that awaits approval is shown whole: looking like a secret must not hide its code.
fn shown(key: &str, value: &str, trusted: &[String]) -> String {
    let is_new_code =
        matches!(parts(key).2, "helper" | "sshcommand") && !trusted.iter().any(|it| it == value);
    match public(value) {
        _ if is_new_code || !settings::holds_secret(key, value) => value.to_owned(),
        url if url != value => format!("{url} (with a login)"),
        _ if key.starts_with("url.") => value.to_owned(),
        _ => "[redacted]".to_owned(),
    }
}
