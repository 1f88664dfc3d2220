//! Releases of one refused command for one run.
//!
//! A release is a file in scc's state directory, named by the fingerprint of the refusal. The
//! supervisor asks the host about each refusal. The request that succeeds in removing the file may
//! run the command, so a release is used only once.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{self, Paths, Stored};
use scc_protocol::channel::{ALLOW_ONCE, Refusal, Release};
use scc_protocol::event::{Event, Severity};
use serde::{Deserialize, Serialize};

use super::channel::Services;
use crate::audit::{AuditLog, Entry, Filter, Reader};

const VALID_FOR: SignedDuration = SignedDuration::from_mins(30);
const ID_LENGTH: usize = 8;

#[derive(Serialize, Deserialize)]
struct Grant {
    expires_at: Timestamp,
}

impl Stored for Grant {
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug)]
pub struct Releases {
    directory: PathBuf,
}

impl Releases {
    pub fn new(paths: &Paths) -> Self {
        Self {
            directory: paths.state.join("allow-once"),
        }
    }

    /// Answers the supervisor of a session in `workspace`. It asks only if its policy allows.
    pub fn serve(self, workspace: &Path, services: &mut Services) {
        let workspace = workspace.display().to_string();
        services.add(ALLOW_ONCE, move |refusal: Refusal| {
            let fingerprint = store::digest(serde_json::json!([workspace, refusal]).to_string());
            let granted = self.take(&fingerprint)?;
            Ok(Release {
                id: fingerprint[..ID_LENGTH].to_owned(),
                fingerprint,
                granted,
            })
        });
    }

    /// Audits the release of a refusal, then makes it. Returns when it lapses.
    pub fn grant(&self, refusal: &Event, log: &AuditLog) -> Result<Timestamp> {
        let expires_at = Timestamp::now() + VALID_FOR;
        let event = Event::new(
            "safety.allow_once",
            Severity::Warning,
            "the developer released a refused command",
        );
        let event = Event {
            subject: refusal.subject.clone(),
            metadata: refusal.metadata.clone(),
            ..event
        };
        log.append(
            event
                .with("verdict", "granted")
                .with("expires_at", expires_at),
        )?;
        store::save(
            &self.path(refusal.get("fingerprint").unwrap_or_default()),
            &Grant { expires_at },
        )?;
        Ok(expires_at)
    }

    /// Takes back the releases that no run has used.
    pub fn withdraw_all(&self) -> Result<()> {
        store::remove_directory_if_present(&self.directory)
    }

    fn take(&self, fingerprint: &str) -> Result<bool> {
        let path = self.path(fingerprint);
        let Some(grant) = store::load::<Grant>(&path)? else {
            return Ok(false);
        };
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed
                .map(|()| Timestamp::now() < grant.expires_at)
                .cannot("remove", &path),
        }
    }

    /// The fingerprint may come from a log line, so it is not used as a file name as it stands.
    fn path(&self, fingerprint: &str) -> PathBuf {
        self.directory
            .join(store::digest(fingerprint))
            .with_extension("json")
    }
}

/// The latest refusal with this id.
pub fn find_refusal(log: AuditLog, id: &str) -> Result<Event> {
    let metadata = vec![("id", id.to_owned()), ("verdict", "block".to_owned())];
    let (mut refusals, _) = Reader::open(
        log,
        Filter {
            metadata,
            ..Filter::default()
        },
        usize::MAX,
    )?;
    let Some(Entry { event: latest, .. }) = refusals.pop() else {
        return Err(Error::new(Kind::Usage, format!("no refused command has the id `{id}`")).hint(
            "`scc audit log --verdict block` lists the refusals; they have no id where policy forbids releases",
        ));
    };
    // An id is short enough for an agent to find two commands that share one.
    if refusals
        .iter()
        .any(|other| other.event.get("fingerprint") != latest.get("fingerprint"))
    {
        return Err(Error::new(
            Kind::Governance,
            format!("different commands were refused with the id `{id}`"),
        )
        .hint(
            "see them with `scc audit log --verdict block`, and run the one that you want yourself",
        ));
    }
    Ok(latest)
}
