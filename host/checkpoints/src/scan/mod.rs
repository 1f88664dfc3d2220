//! Walks a workspace, decides what to keep, and stores whatever is new.

mod place;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::{SignedDuration, Timestamp};
use place::Place;
use rayon::prelude::*;
use scc_base::checkout::is_git_dir;
use scc_base::error::{Describe, Result};
use scc_base::folder::{Folder, Shape, Stamp, Status, is_gone, on_workers};
use scc_protocol::generated::{EDITED_DEPENDENCIES, is_generated_directory};

use super::format::{write_content, write_directory};
use super::layout::Layout;
use super::limits::Limits;
use super::objects::{Effort, Kind, Writer};
use super::snapshot::{Directory, Node, ROOT_NAMES, Seen, Skip, Snapshot};

/// How deep a scan goes. Each level uses a file descriptor and some stack.
const MAX_DEPTH: usize = 100;

/// Generated directories that are never anyone's work, even where nothing ignores them.
const NEVER_WORK: [&str; 3] = ["node_modules", "__pycache__", ".venv"];

/// Git writes objects before the refs that name them, and packs before it deletes the loose copies.
/// A scan reads these names last and in this order, so a running git cannot move data to a place
/// that the scan has already passed.
const READ_LAST: [&str; 3] = ["packed-refs", "objects", "pack"];

const MAX_REREADS: usize = 50;

/// Fewer files than this are not worth handing to another thread.
const FILES_PER_TASK: usize = 64;

#[derive(Debug, Default)]
pub struct Progress {
    pub files: AtomicU64,
    pub files_read: AtomicU64,
    pub bytes_read: AtomicU64,
}

pub struct Scan<'a> {
    pub layout: &'a Layout,
    pub limits: Limits,
    pub writer: &'a Writer,
    pub progress: &'a Progress,
    /// Files with the stamp that they have here are not read again.
    pub previous: Option<&'a Directory>,
    /// What an undo is about to restore: whatever is in its way must be kept.
    pub restoring: Option<&'a Directory>,
    /// Files changed since this time are read again, because a write through a memory mapping may
    /// not change the stamp.
    pub reread_since: Option<Timestamp>,
    pub search: Search,
}

/// Which generated directories are searched for repositories. A repository that was found once is
/// kept in later checkpoints too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    Everywhere,
    /// Only dependency directories, such as `vendor`, where people edit code. A repository that a
    /// build clones for itself does not count as a change.
    Dependencies,
}

/// How much of a directory is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Work,
    /// Only what is tracked, was kept before, or is in a repository of its own.
    Generated,
    GitMetadata,
    GitObjects,
}

/// A path's nodes in the snapshots that guide the scan. What they kept stays kept, so an edit to
/// an ignore file hides nothing.
#[derive(Clone, Copy)]
struct Known<'a> {
    previous: Option<&'a Node>,
    restoring: Option<&'a Node>,
}

impl Known<'_> {
    fn child(self, name: &OsStr) -> Self {
        let [previous, restoring] = [self.previous, self.restoring].map(|node| node?.child(name));
        Self {
            previous,
            restoring,
        }
    }

    fn was_kept(self) -> bool {
        [self.previous, self.restoring]
            .into_iter()
            .flatten()
            .any(|node| !matches!(node, Node::Skipped(_)))
    }

    /// A small ignored file that outgrows the cap is dropped, unlike a large one that is newly
    /// ignored.
    fn was_kept_above(self, size: u64) -> bool {
        let is_above = |node: &Node| match node {
            Node::File { seen, .. } => seen.is_none_or(|seen| seen.stamp.size > size),
            _ => false,
        };
        [self.previous, self.restoring]
            .into_iter()
            .flatten()
            .any(is_above)
    }
}

#[derive(Clone, Copy)]
struct Level<'a> {
    scope: Scope,
    depth: usize,
    known: Known<'a>,
    roots: &'a [PathBuf],
}

impl Scan<'_> {
    pub fn run(&self) -> Result<Snapshot> {
        on_workers(|| self.all_roots())
    }

    fn all_roots(&self) -> Result<Snapshot> {
        let roots = self.layout.roots();
        let mut nodes = BTreeMap::new();
        for (root, name) in roots.iter().zip(ROOT_NAMES.map(OsStr::new)) {
            let [previous, restoring] =
                [self.previous, self.restoring].map(|top| top?.nodes.get(name));
            let scope = if *root == self.layout.workspace {
                Scope::Work
            } else {
                Scope::GitMetadata
            };
            let level = Level {
                scope,
                depth: 0,
                known: Known {
                    previous,
                    restoring,
                },
                roots: &roots,
            };
            match Folder::open(root) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                folder => {
                    let folder = folder.cannot("open", root)?;
                    nodes.insert(
                        name.to_owned(),
                        self.directory(folder, root.clone(), None, level)?,
                    );
                }
            }
        }
        let top = write_directory(nodes, self.writer).cannot("save", &self.layout.workspace)?;
        Ok(Snapshot {
            layout: self.layout.clone(),
            origin: self.layout.clone(),
            top,
        })
    }

    fn directory(
        &self,
        folder: Folder,
        path: PathBuf,
        above: Option<&Place<'_>>,
        level: Level<'_>,
    ) -> Result<Node> {
        let listing = match folder.list() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                return Ok(Node::Skipped(Skip::Unreadable));
            }
            Err(error) if is_gone(&error) => Vec::new(),
            listing => listing.cannot("list", &path)?,
        };
        let has = |wanted: &str| listing.iter().any(|(name, _)| name == wanted);
        let name = path.file_name().unwrap_or_default();
        let is_checkout = has(".git");
        let scope = match level.scope {
            Scope::GitMetadata if name == "objects" => Scope::GitObjects,
            Scope::Work | Scope::Generated if is_git_dir(name, has) => Scope::GitMetadata,
            Scope::Generated if is_checkout => Scope::Work,
            scope => scope,
        };
        let above = if is_checkout { None } else { above };
        let place = Place::new(folder, path, above, level.roots);
        let visit = |(name, _): (OsString, bool)| {
            let level = Level {
                scope,
                depth: level.depth + 1,
                known: level.known.child(&name),
                ..level
            };
            self.node(&place, &name, level)
                .map(|node| Some((name, node?)))
                .transpose()
        };

        let position = |name: &OsString| READ_LAST.iter().position(|late| name == late);
        let (mut late, early): (Vec<_>, Vec<_>) = listing
            .into_iter()
            .partition(|(name, _)| position(name).is_some());
        late.sort_by_key(|(name, _)| position(name));
        let batch = if early.iter().any(|(_, is_directory)| *is_directory) {
            1
        } else {
            FILES_PER_TASK
        };
        let mut nodes: Vec<_> = early
            .into_par_iter()
            .with_min_len(batch)
            .filter_map(visit)
            .collect::<Result<_>>()?;
        for node in late.into_iter().filter_map(visit) {
            nodes.push(node?);
        }
        self.progress
            .files
            .fetch_add(nodes.len() as u64, Ordering::Relaxed);

        let directory = write_directory(nodes.into_iter().collect(), self.writer)
            .cannot("save", &place.path)?;
        Ok(Node::Directory {
            mode: place.folder.mode(),
            directory,
        })
    }

    /// `None` if the name went away while it was being read.
    fn node(&self, place: &Place<'_>, name: &OsStr, level: Level<'_>) -> Result<Option<Node>> {
        let path = || place.path.join(name);
        let Some(Some(status)) = unless_gone(place.folder.status(name), path)? else {
            return Ok(None);
        };
        let scope = match self.select(place, name, status, level) {
            Ok(scope) => scope,
            Err(skip) => return Ok(Some(Node::Skipped(skip))),
        };
        let node = match status.shape {
            Shape::Directory => match place.folder.child(name) {
                Ok(_) if scope == Scope::GitMetadata && name == "reftable" => {
                    return self.tables(place, name, Level { scope, ..level });
                }
                Ok(folder) => {
                    return self
                        .directory(folder, path(), Some(place), Level { scope, ..level })
                        .map(Some);
                }
                Err(error) => Err(error),
            },
            Shape::Symlink => place.folder.link_target(name).and_then(|target| {
                self.writer
                    .put(Kind::Blob, target.as_bytes(), Effort::Copy)
                    .map(Node::Symlink)
            }),
            Shape::File => self.file(&place.folder, name, status, level),
            Shape::Special => Ok(Node::Skipped(Skip::Special)),
        };
        match node {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                Ok(Some(Node::Skipped(Skip::Unreadable)))
            }
            node => unless_gone(node, path),
        }
    }

    /// Git replaces its reftables as it writes, and `tables.list` is useless without every table
    /// that it names. So the directory is read again until it stops changing.
    fn tables(&self, place: &Place<'_>, name: &OsStr, level: Level<'_>) -> Result<Option<Node>> {
        let path = place.path.join(name);
        let mut node = None;
        for _ in 0..MAX_REREADS {
            let Some(folder) = unless_gone(place.folder.child(name), || &path)? else {
                return Ok(None);
            };
            let read = node.insert(self.directory(folder, path.clone(), Some(place), level)?);
            let listing = place
                .folder
                .child(name)
                .and_then(|folder| folder.list())
                .unwrap_or_default();
            if listing.iter().all(|(name, _)| read.child(name).is_some()) {
                break;
            }
        }
        Ok(node)
    }

    /// The scope in which to keep a name, or the reason not to.
    fn select(
        &self,
        place: &Place<'_>,
        name: &OsStr,
        status: Status,
        Level {
            scope,
            depth,
            known,
            ..
        }: Level<'_>,
    ) -> std::result::Result<Scope, Skip> {
        let is_directory = status.shape == Shape::Directory;
        let is_generated = scope == Scope::Generated
            || (scope == Scope::Work
                && is_directory
                && is_generated_directory(name)
                && (NEVER_WORK.iter().any(|never| name == *never) || place.ignores(name, true)));
        let holds_work = || is_directory && self.finds_checkout(place, name, depth);
        if is_generated && !known.was_kept() && !place.tracks(name) && !holds_work() {
            return Err(Skip::Generated);
        }
        if is_directory && depth > MAX_DEPTH {
            return Err(Skip::TooDeep);
        }

        let size = status.stamp.size;
        let limits = self.limits;
        let is_too_large = || match scope {
            Scope::GitMetadata | Scope::GitObjects => {
                size > limits.store_size.max(limits.any_file())
            }
            Scope::Work | Scope::Generated if size > limits.any_file() => true,
            Scope::Work | Scope::Generated => {
                !known.was_kept_above(limits.ignored_file)
                    && place.ignores(name, false)
                    && !place.tracks(name)
            }
        };
        if status.shape == Shape::File && size > limits.ignored_file && is_too_large() {
            return Err(Skip::TooLarge);
        }
        Ok(if is_generated {
            Scope::Generated
        } else {
            scope
        })
    }

    fn finds_checkout(&self, place: &Place<'_>, name: &OsStr, depth: usize) -> bool {
        let mut names = place
            .path
            .strip_prefix(&self.layout.workspace)
            .into_iter()
            .flatten()
            .chain([name]);
        let is_edited = names.any(|name| EDITED_DEPENDENCIES.iter().any(|edited| name == *edited));
        (is_edited || self.search == Search::Everywhere)
            && holds_checkout(&place.folder, name, depth)
    }

    fn file(
        &self,
        folder: &Folder,
        name: &OsStr,
        status: Status,
        level: Level<'_>,
    ) -> io::Result<Node> {
        if let Some(
            node @ Node::File {
                seen:
                    Some(Seen {
                        stamp,
                        settled: true,
                    }),
                ..
            },
        ) = level.known.previous
            && *stamp == status.stamp
            && self.reread_since.is_none_or(|since| is_older(stamp, since))
        {
            return Ok(node.clone());
        }
        let now = Timestamp::now();
        let (file, Status { mode, stamp, .. }) = folder.file(name)?;
        let effort = if level.scope == Scope::GitObjects {
            Effort::Copy
        } else {
            Effort::Compress
        };
        // A file that grew past every limit since it was selected is cut off, and read again next
        // time.
        let size = stamp
            .size
            .min(status.stamp.size.max(self.limits.any_file()));
        let content = write_content(file, size, effort, self.writer)?;
        self.progress.files_read.fetch_add(1, Ordering::Relaxed);
        self.progress.bytes_read.fetch_add(size, Ordering::Relaxed);
        Ok(Node::File {
            mode,
            content,
            seen: Some(Seen {
                stamp,
                settled: size == stamp.size && is_older(&stamp, now),
            }),
        })
    }
}

/// Whether a directory, or any below it, has a `.git`.
fn holds_checkout(parent: &Folder, name: &OsStr, depth: usize) -> bool {
    let Ok(folder) = parent.child(name) else {
        return false;
    };
    let listing = folder.list().unwrap_or_default();
    let leads_to_one = |(name, is_directory): &(OsString, bool)| {
        *is_directory && holds_checkout(&folder, name, depth + 1)
    };
    listing.iter().any(|(name, _)| name == ".git")
        || (depth < MAX_DEPTH && listing.par_iter().any(leads_to_one))
}

/// Whether the file last changed before `time`, however coarse the file system's clock is.
fn is_older(stamp: &Stamp, time: Timestamp) -> bool {
    let (seconds, nanoseconds) = stamp.changed;
    let tick = if nanoseconds == 0 {
        SignedDuration::from_secs(2)
    } else {
        SignedDuration::from_millis(20)
    };
    i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds) + tick.as_nanos()
        < time.as_nanosecond()
}

fn unless_gone<T, P: AsRef<Path>>(
    result: io::Result<T>,
    path: impl FnOnce() -> P,
) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if is_gone(&error) => Ok(None),
        Err(error) => Err(error).cannot("save", path().as_ref()),
    }
}
