//! A checkpoint as the store holds it: a ref, whose name is enough for a listing, and a commit.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store;
use serde::{Deserialize, Serialize};

use super::format::read_directory;
use super::layout::Layout;
use super::limits::Limits;
use super::objects::{Effort, Kind as ObjectKind, Oid, Reader, Writer, corrupt};
use super::snapshot::Snapshot;
use crate::quarantine::Trusted;

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Start,
    Change,
    Exit,
    Manual,
    BeforeUndo,
}

impl Reason {
    const ALL: [Self; 5] = [
        Self::Start,
        Self::Change,
        Self::Exit,
        Self::Manual,
        Self::BeforeUndo,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Change => "change",
            Self::Exit => "exit",
            Self::Manual => "manual",
            Self::BeforeUndo => "before-undo",
        }
    }

    /// Whether a user may want exactly this state back. Checkpoints that merely follow a change are
    /// dropped sooner.
    pub fn is_starting_point(self) -> bool {
        !matches!(self, Self::Change | Self::Exit)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Checkpoint {
    pub id: u64,
    pub time: Timestamp,
    pub reason: Reason,
    #[serde(skip)]
    reference: PathBuf,
}

/// The message of a checkpoint's commit.
#[derive(Debug, Serialize, Deserialize)]
pub struct About {
    pub label: Option<String>,
    pub layout: Layout,
    pub limits: Limits,
    /// Present if an agent was running, and so could have planted something that is in the tree.
    pub trusted: Option<Trusted>,
}

impl About {
    pub fn write_commit(&self, tree: Oid, time: Timestamp, writer: &Writer) -> io::Result<Oid> {
        let author = format!("scc <> {} +0000", time.as_second());
        let about = serde_json::to_string(self)?;
        let commit = format!(
            "tree {tree}\nauthor {author}\ncommitter {author}\n\nversion {VERSION}\n\n{about}\n"
        );
        writer.put(ObjectKind::Commit, commit.as_bytes(), Effort::Compress)
    }
}

impl Checkpoint {
    /// Oldest first.
    pub(super) fn list(refs: &Path) -> Result<Vec<Self>> {
        let entries = match fs::read_dir(refs) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.cannot("read", refs)?,
        };
        let mut checkpoints: Vec<Self> = entries
            .flatten()
            .filter_map(|entry| Self::named(entry.path()))
            .collect();
        checkpoints.sort_by_key(|checkpoint| checkpoint.id);
        Ok(checkpoints)
    }

    fn named(reference: PathBuf) -> Option<Self> {
        let mut parts = reference.file_name()?.to_str()?.splitn(3, '-');
        let id = parts.next()?.parse().ok()?;
        let time = parts.next()?.parse().ok()?;
        let reason = parts.next()?;
        let reason = Reason::ALL
            .into_iter()
            .find(|known| known.name() == reason)?;
        Some(Self {
            id,
            time: Timestamp::from_second(time).ok()?,
            reason,
            reference,
        })
    }

    pub(super) fn publish(
        refs: &Path,
        id: u64,
        time: Timestamp,
        reason: Reason,
        commit: Oid,
    ) -> Result<Self> {
        let reference = refs.join(format!("{id}-{}-{}", time.as_second(), reason.name()));
        store::write_atomically(&reference, format!("{commit}\n").as_bytes())?;
        Ok(Self {
            id,
            time,
            reason,
            reference,
        })
    }

    /// `time`, with the fraction of a second that the ref's name lacks.
    pub(super) fn exact_time(&self) -> Timestamp {
        let written = self
            .reference
            .metadata()
            .and_then(|file| file.modified())
            .ok();
        let written = written.and_then(|time| Timestamp::try_from(time).ok());
        written.map_or(self.time, |written| {
            written.clamp(self.time, self.time + SignedDuration::from_secs(1))
        })
    }

    pub(super) fn forget(&self) -> Result<()> {
        store::remove_if_present(&self.reference)
    }

    pub(super) fn commit(&self) -> Result<Oid> {
        let text = fs::read_to_string(&self.reference).cannot("read", &self.reference)?;
        text.trim_end()
            .parse::<Oid>()
            .cannot("read", &self.reference)
    }

    /// The commit's tree and message.
    pub(super) fn describe(&self, reader: &mut Reader) -> Result<(Oid, About)> {
        let commit = self.commit()?;
        let text = self.readable(reader.get(commit))?;
        let text = String::from_utf8_lossy(&text);
        let sections: Vec<&str> = text.splitn(3, "\n\n").collect();
        if sections
            .get(1)
            .is_some_and(|version| *version != format!("version {VERSION}"))
        {
            let message = format!("checkpoint {} was written by a newer scc", self.id);
            return Err(Error::new(Kind::Prerequisite, message).hint("upgrade scc"));
        }
        let parse = || {
            let tree = text.lines().next()?.strip_prefix("tree ")?.parse().ok()?;
            Some((tree, serde_json::from_str(sections.get(2)?).ok()?))
        };
        self.readable(parse().ok_or_else(|| corrupt(commit)))
    }

    /// `present` is the workspace's layout today, into which every path is translated.
    pub(super) fn load(&self, present: &Layout, reader: &mut Reader) -> Result<(Snapshot, About)> {
        let (
            tree,
            About {
                label,
                layout: origin,
                limits,
                trusted,
            },
        ) = self.describe(reader)?;
        let top = self.readable(read_directory(tree, reader))?;
        let layout = origin.moved_to(present);
        let trusted =
            trusted.map(|trusted| trusted.translated(|path| origin.translate(path, &layout)));
        Ok((
            Snapshot {
                layout: layout.clone(),
                origin,
                top,
            },
            About {
                label,
                layout,
                limits,
                trusted,
            },
        ))
    }

    fn readable<T>(&self, result: io::Result<T>) -> Result<T> {
        let result = result.describe(&format!("cannot read checkpoint {}", self.id));
        result.map_err(|error| error.hint("run `scc checkpoint list` to choose another"))
    }
}
