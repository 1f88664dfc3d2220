//! Reads the audit log back, across its rotations and as it grows.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use scc_base::error::{Describe, Result};
use scc_base::output::{self, count};
use scc_protocol::policy::Glob;

use super::log::{AuditLog, Entry};

const BLOCK: u64 = 64 << 10;

/// Selects entries. Each part that is set must match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    /// An entry must match one of these patterns.
    pub event_types: Vec<Glob>,
    pub rule: Option<Glob>,
    /// Keys of the metadata, with their exact values.
    pub metadata: Vec<(&'static str, String)>,
}

impl Filter {
    fn selects(
        &self,
        Entry {
            event, occurred_at, ..
        }: &Entry,
    ) -> bool {
        self.since.is_none_or(|since| *occurred_at >= since)
            && (self.event_types.is_empty()
                || self
                    .event_types
                    .iter()
                    .any(|glob| glob.matches(&event.event_type)))
            && self
                .rule
                .as_ref()
                .is_none_or(|glob| event.get("rule").is_some_and(|rule| glob.matches(rule)))
            && self
                .metadata
                .iter()
                .all(|(key, value)| event.get(key) == Some(value))
    }
}

/// A place in the log, from which later entries can be read.
pub struct Reader {
    log: AuditLog,
    filter: Filter,
    current: Option<LogFile>,
}

impl Reader {
    /// Returns the last `limit` entries that match, oldest first, and a reader that stands after
    /// them.
    pub fn open(log: AuditLog, filter: Filter, limit: usize) -> Result<(Vec<Entry>, Self)> {
        let mut reader = Self {
            current: None,
            log,
            filter,
        };
        if !reader.log.directory().exists() {
            return Ok((Vec::new(), reader));
        }
        // Under the lock, nothing is being rotated and no line is being written.
        let lock = reader.log.lock()?;
        let rotated = reader.log.rotated()?;
        reader.current = LogFile::at_end(&reader.log.path())?;
        drop(lock);

        let mut entries = Vec::new();
        if let Some(file) = &reader.current {
            file.read_back(&reader.filter, limit, &mut entries)?;
        }
        for (closed_at, path) in rotated.iter().rev() {
            if entries.len() == limit || reader.filter.since.is_some_and(|since| *closed_at < since)
            {
                break;
            }
            if let Some(file) = LogFile::at_end(path)? {
                file.read_back(&reader.filter, limit, &mut entries)?;
            }
        }
        entries.reverse();
        Ok((entries, reader))
    }

    /// The matching entries that have been written since the last call.
    pub fn newer(&mut self) -> Result<Vec<Entry>> {
        let path = self.log.path();
        // Asked first: a file that is rotated after this point is finished by the next call.
        let is_stale = self.current.as_ref().is_none_or(|file| !file.is_at(&path));
        let entries = self
            .current
            .as_mut()
            .map_or(Ok(Vec::new()), |file| file.read_on(&self.filter))?;
        if is_stale {
            self.current = LogFile::at_end(&path)?.map(|file| LogFile {
                position: 0,
                ..file
            });
        }
        Ok(entries)
    }
}

struct LogFile {
    path: PathBuf,
    file: File,
    position: u64,
}

impl LogFile {
    fn at_end(path: &Path) -> Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.cannot("open", path)?,
        };
        Ok(Some(Self {
            path: path.to_owned(),
            position: file.metadata().cannot("read", path)?.len(),
            file,
        }))
    }

    fn is_at(&self, path: &Path) -> bool {
        let inode = |file: std::io::Result<fs::Metadata>| file.ok().map(|file| file.ino());
        inode(self.file.metadata()) == inode(fs::metadata(path))
    }

    /// Adds the matches before the position, newest first, until `entries` holds `limit`.
    fn read_back(&self, filter: &Filter, limit: usize, entries: &mut Vec<Entry>) -> Result<()> {
        let mut end = self.position;
        let mut size = BLOCK;
        let mut malformed = 0;
        while end > 0 && entries.len() < limit {
            let start = end.saturating_sub(size);
            let block = self.bytes(start, end)?;
            // The block's first line may begin before it.
            let Some(first) = (if start == 0 {
                Some(0)
            } else {
                block.iter().position(is_line_end)
            }) else {
                size *= 2;
                continue;
            };
            let room = limit - entries.len();
            entries.extend(
                selected(block[first..].rsplit(is_line_end), filter, &mut malformed).take(room),
            );
            end = start + first as u64;
        }
        self.warn_of(malformed);
        Ok(())
    }

    /// The matches after the position, which stops short of a line that is still being written.
    fn read_on(&mut self, filter: &Filter) -> Result<Vec<Entry>> {
        let block = self.bytes(
            self.position,
            self.file.metadata().cannot("read", &self.path)?.len(),
        )?;
        let whole = block
            .iter()
            .rposition(is_line_end)
            .map_or(0, |last| last + 1);
        let mut malformed = 0;
        let entries = selected(block[..whole].split(is_line_end), filter, &mut malformed).collect();
        self.position += whole as u64;
        self.warn_of(malformed);
        Ok(entries)
    }

    fn bytes(&self, start: u64, end: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; end.saturating_sub(start) as usize];
        self.file
            .read_exact_at(&mut bytes, start)
            .cannot("read", &self.path)?;
        Ok(bytes)
    }

    fn warn_of(&self, malformed: usize) {
        if malformed > 0 {
            output::warn(format!(
                "skipped {} in `{}`",
                count(malformed, "malformed line"),
                self.path.display()
            ));
        }
    }
}

fn is_line_end(byte: &u8) -> bool {
    *byte == b'\n'
}

fn selected<'a>(
    lines: impl Iterator<Item = &'a [u8]>,
    filter: &Filter,
    malformed: &mut usize,
) -> impl Iterator<Item = Entry> {
    let lines = lines.filter(|line| !line.is_empty());
    let entries = lines.filter_map(|line| {
        serde_json::from_slice(line)
            .inspect_err(|_| *malformed += 1)
            .ok()
    });
    entries.filter(|entry| filter.selects(entry))
}
