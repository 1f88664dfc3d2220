//! Releases of one refused command for one run.
//!
//! A release is a file in scc's state directory, named by the fingerprint of the refusal. The
//! supervisor asks about each refusal, and whoever removes the file has the one run.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use scc_guard::channel::{ALLOW_ONCE, Refusal, Release};
use serde::{Deserialize, Serialize};

use super::supervisor::Services;
use crate::error::{Describe, Result};
use crate::store::{self, Paths, Stored};

pub const VALID_FOR: SignedDuration = SignedDuration::from_mins(30);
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
        Self { directory: paths.state.join("allow-once") }
    }

    /// Answers the supervisor of a session in `workspace`. It asks only if its policy allows.
    pub fn serve(self, workspace: &Path, services: &mut Services) {
        let workspace = workspace.display().to_string();
        services.add(ALLOW_ONCE, move |refusal: Refusal| {
            let fingerprint = store::digest(serde_json::json!([workspace, refusal]).to_string());
            let granted = self.take(&fingerprint)?;
            Ok(Release { id: fingerprint[..ID_LENGTH].to_owned(), fingerprint, granted })
        });
    }

    /// Returns when the release lapses.
    pub fn grant(&self, fingerprint: &str) -> Result<Timestamp> {
        let expires_at = Timestamp::now() + VALID_FOR;
        store::save(&self.path(fingerprint), &Grant { expires_at })?;
        Ok(expires_at)
    }

    fn take(&self, fingerprint: &str) -> Result<bool> {
        let path = self.path(fingerprint);
        let Some(grant) = store::load::<Grant>(&path)? else { return Ok(false) };
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| Timestamp::now() < grant.expires_at).cannot("remove", &path),
        }
    }

    /// The fingerprint may come from a log line, so it is not used as a file name as it stands.
    fn path(&self, fingerprint: &str) -> PathBuf {
        self.directory.join(store::digest(fingerprint)).with_extension("json")
    }
}
