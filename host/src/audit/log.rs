//! The audit log: JSON lines on the host, where no sandbox can reach them.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{self, Lock, Paths};
use scc_protocol::event::Event;
use serde::{Deserialize, Serialize};

const STEM: &str = "launch-events";
const ROTATE_AT: u64 = 16 << 20;
/// Only age removes a file. A limit on size would let a flood push real events out.
const KEEP_FOR: SignedDuration = SignedDuration::from_hours(90 * 24);

/// One stored line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub event: Event,
    pub occurred_at: Timestamp,
    /// 0 on lines that scc-cli wrote.
    #[serde(default)]
    pub version: u32,
}

impl Entry {
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug)]
pub struct AuditLog {
    directory: PathBuf,
}

impl AuditLog {
    pub fn new(paths: &Paths) -> Self {
        Self {
            directory: paths.config.join("audit"),
        }
    }

    pub(super) fn directory(&self) -> &Path {
        &self.directory
    }

    /// The file that new events go to.
    pub fn path(&self) -> PathBuf {
        self.directory.join(format!("{STEM}.jsonl"))
    }

    /// Redacts the event, stamps it with the time and syncs it to disk. A failure exits 5.
    pub fn append(&self, event: Event) -> Result<()> {
        self.append_all([event])
    }

    /// Like [`Self::append`], with one sync for them all.
    pub fn append_all(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        self.write(events).map_err(|error| {
            let error = Error {
                kind: Kind::Prerequisite,
                ..error
            }
            .within("cannot write the audit log");
            error.hint(format!(
                "make `{}` writable, and check that its disk has room",
                self.directory.display()
            ))
        })
    }

    fn write(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let path = self.path();
        let _lock = self.lock()?;
        if fs::metadata(&path).is_ok_and(|file| file.len() >= ROTATE_AT) {
            self.rotate()?;
        }
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .cannot("open", &path)?;

        // A crash can leave half a line, which must not swallow the next one.
        let mut lines = if ends_mid_line(&file) {
            vec![b'\n']
        } else {
            Vec::new()
        };
        for event in events {
            let entry = Entry {
                event: event.scrubbed(),
                occurred_at: Timestamp::now(),
                version: Entry::VERSION,
            };
            serde_json::to_writer(&mut lines, &entry).cannot("encode", &path)?;
            lines.push(b'\n');
        }
        file.write_all(&lines)
            .and_then(|()| file.sync_data())
            .cannot("write", &path)
    }

    pub(super) fn lock(&self) -> Result<Lock> {
        Lock::exclusive(&self.path().with_added_extension("lock"))
    }

    fn rotate(&self) -> Result<()> {
        let now = Timestamp::now();
        let rotated = self
            .directory
            .join(format!("{STEM}.{}.jsonl", now.as_microsecond()));
        fs::rename(self.path(), &rotated).cannot("create", &rotated)?;
        let mut expired = self
            .rotated()?
            .into_iter()
            .filter(|(time, _)| now.duration_since(*time) > KEEP_FOR);
        expired.try_for_each(|(_, path)| store::remove_if_present(&path))
    }

    /// The earlier files, oldest first, each with the time when it was closed.
    pub(super) fn rotated(&self) -> Result<Vec<(Timestamp, PathBuf)>> {
        let listing = fs::read_dir(&self.directory).cannot("list", &self.directory)?;
        let paths = listing.filter_map(|entry| Some(entry.ok()?.path()));
        let mut files: Vec<_> = paths
            .filter_map(|path| Some((rotation_time(&path)?, path)))
            .collect();
        files.sort();
        Ok(files)
    }
}

fn rotation_time(path: &Path) -> Option<Timestamp> {
    let name = path.file_name()?.to_str()?;
    let microsecond = name
        .strip_prefix(STEM)?
        .strip_prefix('.')?
        .strip_suffix(".jsonl")?;
    Timestamp::from_microsecond(microsecond.parse().ok()?).ok()
}

fn ends_mid_line(file: &File) -> bool {
    let mut last = [0];
    let offset = file
        .metadata()
        .ok()
        .and_then(|metadata| metadata.len().checked_sub(1));
    offset.is_some_and(|offset| file.read_exact_at(&mut last, offset).is_ok() && last != *b"\n")
}
