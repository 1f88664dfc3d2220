//! Reads the audit log back, across its rotations and as it grows.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use jiff::Timestamp;

use super::log::{AuditLog, Entry};
use crate::error::{Describe, Result};
use crate::output::{self, count};

/// Selects entries. Each part that is set must match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    /// Any one of them.
    pub event_types: Vec<GlobMatcher>,
    pub rule: Option<GlobMatcher>,
    /// Keys of the metadata, with their exact values.
    pub metadata: Vec<(&'static str, String)>,
}

impl Filter {
    fn selects(&self, Entry { event, occurred_at, .. }: &Entry) -> bool {
        self.since.is_none_or(|since| *occurred_at >= since)
            && (self.event_types.is_empty() || self.event_types.iter().any(|glob| glob.is_match(&event.event_type)))
            && self.rule.as_ref().is_none_or(|glob| event.get("rule").is_some_and(|rule| glob.is_match(rule)))
            && self.metadata.iter().all(|(key, value)| event.get(key) == Some(value))
    }
}

/// A place in the log, from which later entries can be read.
pub struct Reader {
    log: AuditLog,
    filter: Filter,
    current: Option<LogFile>,
}

impl Reader {
    /// Returns the last `limit` entries that match, oldest first, and a reader that stands after them.
    pub fn open(log: AuditLog, filter: Filter, limit: usize) -> Result<(Vec<Entry>, Self)> {
        let mut reader = Self { current: None, log, filter };
        if !reader.log.directory().exists() {
            return Ok((Vec::new(), reader));
        }
        // Under the lock, no rotation can come between the two.
        let lock = reader.log.lock()?;
        let rotated = reader.log.rotated()?;
        reader.current = LogFile::open(&reader.log.path())?;
        drop(lock);

        let mut entries = match &mut reader.current {
            Some(file) => file.read(&reader.filter, limit)?,
            None => VecDeque::new(),
        };
        for (closed_at, path) in rotated.iter().rev() {
            if entries.len() == limit || reader.filter.since.is_some_and(|since| *closed_at < since) {
                break;
            }
            if let Some(mut file) = LogFile::open(path)? {
                let mut earlier = file.read(&reader.filter, limit - entries.len())?;
                earlier.append(&mut entries);
                entries = earlier;
            }
        }
        Ok((entries.into(), reader))
    }

    /// The matching entries that have been written since the last call.
    pub fn newer(&mut self) -> Result<Vec<Entry>> {
        let path = self.log.path();
        // Asked first: a file that is rotated after this point is finished by the next call.
        let is_stale = self.current.as_ref().is_none_or(|file| !file.is_at(&path));
        let mut entries = Vec::new();
        if let Some(file) = &mut self.current {
            entries.extend(file.read(&self.filter, usize::MAX)?);
        }
        if is_stale {
            self.current = LogFile::open(&path)?;
        }
        Ok(entries)
    }
}

struct LogFile {
    path: PathBuf,
    lines: BufReader<File>,
    /// The start of a line that is still being written.
    unfinished: Vec<u8>,
}

impl LogFile {
    fn open(path: &Path) -> Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.cannot("open", path)?,
        };
        Ok(Some(Self { path: path.to_owned(), lines: BufReader::new(file), unfinished: Vec::new() }))
    }

    fn is_at(&self, path: &Path) -> bool {
        let inode = |file: std::io::Result<fs::Metadata>| file.ok().map(|file| file.ino());
        inode(self.lines.get_ref().metadata()) == inode(fs::metadata(path))
    }

    /// Reads to the end, and keeps the last `limit` entries that match.
    fn read(&mut self, filter: &Filter, limit: usize) -> Result<VecDeque<Entry>> {
        let (mut entries, mut malformed) = (VecDeque::new(), 0);
        while self.lines.read_until(b'\n', &mut self.unfinished).cannot("read", &self.path)? > 0
            && self.unfinished.ends_with(b"\n")
        {
            match serde_json::from_slice(&self.unfinished) {
                Ok(entry) if filter.selects(&entry) => entries.push_back(entry),
                Ok(_) => {}
                Err(_) => malformed += 1,
            }
            if entries.len() > limit {
                entries.pop_front();
            }
            self.unfinished.clear();
        }
        if malformed > 0 {
            output::warn(format!("skipped {} in `{}`", count(malformed, "malformed line"), self.path.display()));
        }
        Ok(entries)
    }
}
