//! Records when agents could write a directory. A session holds a lock, and the first process that
//! finds the lock free records the time as the session's end. So the record stays right after a
//! crash.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use scc_base::error::Result;
use scc_base::store::{self, Lock, Stored};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Ended(Timestamp);

impl Stored for Ended {
    const VERSION: u32 = 1;
}

/// What is known of the sessions that could write one directory.
#[derive(Debug, Default)]
pub struct History {
    pub is_live: bool,
    /// When the last session ended, for the directory and each parent that has had one.
    pub ends: Vec<Timestamp>,
}

/// Callers hold the tracker's lock.
#[derive(Debug)]
pub struct Exposures(pub PathBuf);

impl Exposures {
    /// The directory counts as exposed until the lock is dropped or its holder dies.
    pub fn begin(&self, directory: &Path) -> Result<Lock> {
        let (lock, ended) = self.files(directory);
        let lock = Lock::shared(&lock)?;
        store::remove_if_present(&ended)?;
        Ok(lock)
    }

    pub fn history(&self, directory: &Path) -> Result<History> {
        let mut history = History::default();
        for (lock, ended) in directory
            .ancestors()
            .map(|root| self.files(root))
            .filter(|(lock, _)| lock.exists())
        {
            if let Some(Ended(time)) = store::load(&ended)? {
                history.ends.push(time);
            } else if Lock::try_exclusive(&lock)?.is_some() {
                let now = Timestamp::now();
                store::save(&ended, &Ended(now))?;
                history.ends.push(now);
            } else {
                history.is_live = true;
            }
        }
        Ok(history)
    }

    fn files(&self, directory: &Path) -> (PathBuf, PathBuf) {
        let stem = self
            .0
            .join(store::short_digest(directory.as_os_str().as_bytes()));
        (stem.with_extension("lock"), stem.with_extension("json"))
    }
}
