//! One workspace's checkpoints: finding them, and adding to them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use scc_base::checkout::normalized;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{self, Lock, Paths};
use scc_base::workspace::resolved;

use super::history::History;
use super::layout::Layout;
use super::limits::Limits;
use super::location::{StoreLocation, key_of};
use super::objects::{Objects, Oid, Writer};
use super::record::{About, Checkpoint, Reason};
use super::scan::{Progress, Scan, Search};
use super::snapshot::{Directory, Snapshot};
use super::{cache, format};
use crate::quarantine::Quarantine;

#[derive(Clone, Debug)]
pub struct Timeline {
    pub(super) layout: Layout,
    pub(super) objects: Objects,
    pub(super) quarantine: Quarantine,
    pub(super) paths: Paths,
    state: PathBuf,
}

/// The locks that a process must hold to add to a timeline.
pub struct TimelineLock {
    _timeline: Lock,
    _objects: Lock,
}

pub struct Request<'a> {
    pub limits: Limits,
    pub progress: &'a Progress,
    /// What an undo is about to restore. The scan covers its layout.
    pub restoring: Option<&'a Snapshot>,
    pub reread_since: Option<Timestamp>,
}

impl<'a> Request<'a> {
    pub fn new(limits: Limits, progress: &'a Progress) -> Self {
        Self {
            limits,
            progress,
            restoring: None,
            reread_since: None,
        }
    }
}

pub struct Taken {
    pub checkpoint: Checkpoint,
    pub snapshot: Snapshot,
    /// False if nothing had changed since `checkpoint`.
    pub is_new: bool,
}

impl Timeline {
    /// The timeline of a workspace, given its canonical root. It is started if there is none.
    pub fn open(paths: &Paths, workspace: &Path) -> Result<Self> {
        Self::at(paths, StoreLocation::open(paths, workspace)?)
    }

    fn at(paths: &Paths, location: StoreLocation) -> Result<Self> {
        Ok(Self {
            objects: location.objects(paths)?,
            state: location.state(paths),
            quarantine: Quarantine::new(paths),
            paths: paths.clone(),
            layout: location.layout,
        })
    }

    /// The timeline of the nearest workspace that contains `given` or the current directory,
    /// neither of which need exist any more. If there is none, and exactly one workspace directly
    /// inside that directory has been deleted, it is that one's.
    pub fn nearest(paths: &Paths, given: Option<&Path>) -> Result<Option<Self>> {
        let start = absolute(given.unwrap_or(Path::new(".")))?;
        if let Some(timeline) = Self::at_or_above(paths, &start).next() {
            return timeline.map(Some);
        }
        let mut vanished = Self::all(paths)?;
        vanished.retain(|timeline| {
            timeline.workspace().parent() == Some(&start) && !timeline.workspace().exists()
        });
        Ok(if vanished.len() == 1 {
            vanished.pop()
        } else {
            None
        })
    }

    /// Like [`Timeline::nearest`], for a command that needs one.
    pub fn locate(paths: &Paths, given: Option<&Path>) -> Result<Self> {
        let place = absolute(given.unwrap_or(Path::new(".")))?;
        Self::nearest(paths, given)?.ok_or_else(|| no_checkpoints(&place))
    }

    pub fn one_for_each_store(paths: &Paths) -> Result<Vec<Self>> {
        let mut timelines = Self::all(paths)?;
        timelines.sort_by_key(|timeline| {
            (
                timeline.objects.directory().to_owned(),
                !timeline.workspace().exists(),
            )
        });
        timelines.dedup_by(|a, b| a.objects.directory() == b.objects.directory());
        Ok(timelines)
    }

    /// Deletes every workspace's checkpoints, and their stores.
    pub fn erase_all(paths: &Paths) -> Result<()> {
        for timeline in Self::all(paths)? {
            store::remove_directory_if_present(&timeline.state)?;
            store::remove_directory_if_present(timeline.objects.directory())?;
        }
        Ok(())
    }

    pub(super) fn all(paths: &Paths) -> Result<Vec<Self>> {
        StoreLocation::all(paths)
            .map(|location| Self::at(paths, location?))
            .collect()
    }

    /// The timelines of the workspaces around this one, nearest first.
    pub(super) fn enclosing(&self) -> Result<Vec<Self>> {
        self.workspace()
            .parent()
            .into_iter()
            .flat_map(|parent| Self::at_or_above(&self.paths, parent))
            .collect()
    }

    fn at_or_above(paths: &Paths, directory: &Path) -> impl Iterator<Item = Result<Self>> {
        let open = |root| {
            StoreLocation::exists(paths, root)?
                .then(|| Self::open(paths, root))
                .transpose()
        };
        directory
            .ancestors()
            .map(open)
            .filter_map(Result::transpose)
    }

    pub fn workspace(&self) -> &Path {
        &self.layout.workspace
    }

    fn key(&self) -> String {
        key_of(self.workspace())
    }

    /// The worktrees that share the store, and have had checkpoints of their own since `then`.
    pub(super) fn worked_in_since(&self, then: &Checkpoint) -> Result<WorkedIn> {
        let taken = then.exact_time();
        let mut all = self.all_in_store()?;
        let since = self
            .history()?
            .last_use(then.id)
            .map_or(taken, |reused| reused.max(taken));
        all.retain(|_, checkpoints| {
            checkpoints
                .last()
                .is_some_and(|newest| newest.exact_time() >= since)
        });
        Ok(WorkedIn(all.into_keys().collect()))
    }

    fn refs(&self) -> PathBuf {
        self.objects.refs().join(self.key())
    }

    /// The commits of every workspace that shares the store.
    pub(super) fn commits_in_store(&self) -> Result<Vec<Oid>> {
        self.all_in_store()?
            .values()
            .flatten()
            .map(Checkpoint::commit)
            .collect()
    }

    /// The checkpoints of each workspace that shares the store, by its key.
    fn all_in_store(&self) -> Result<BTreeMap<String, Vec<Checkpoint>>> {
        let refs = self.objects.refs();
        store::create_private_dir(&refs)?;
        let listed = |workspace: std::io::Result<fs::DirEntry>| {
            let workspace = workspace.cannot("read", &refs)?;
            Ok((
                workspace.file_name().to_string_lossy().into_owned(),
                Checkpoint::list(&workspace.path())?,
            ))
        };
        fs::read_dir(&refs)
            .cannot("read", &refs)?
            .map(listed)
            .collect()
    }

    /// Oldest first.
    pub fn list(&self) -> Result<Vec<Checkpoint>> {
        Checkpoint::list(&self.refs())
    }

    pub fn newest(&self) -> Result<Checkpoint> {
        self.list()?
            .pop()
            .ok_or_else(|| no_checkpoints(self.workspace()))
    }

    pub fn find(&self, id: u64) -> Result<Checkpoint> {
        self.list()?
            .into_iter()
            .find(|checkpoint| checkpoint.id == id)
            .ok_or_else(|| {
                Error::new(
                    Kind::Validation,
                    format!("`{}` has no checkpoint {id}", self.workspace().display()),
                )
                .hint("run `scc checkpoint list`")
            })
    }

    pub(super) fn history(&self) -> Result<History> {
        Ok(store::load(&self.state.join("history.json"))?.unwrap_or_default())
    }

    pub(super) fn update_history(&self, change: impl FnOnce(&mut History)) -> Result<()> {
        store::update(&self.state.join("history.json"), |history| {
            change(history);
            Ok(())
        })
    }

    pub(super) fn lock(&self) -> Result<TimelineLock> {
        Ok(TimelineLock {
            _timeline: Lock::exclusive(&self.state.join("lock"))?,
            _objects: self.objects.hold()?,
        })
    }

    /// Scans the workspace without recording a checkpoint. The snapshot's objects can be read from
    /// the store until the lock is released.
    pub(super) fn scan_now(&self, _lock: &TimelineLock, request: &Request<'_>) -> Result<Snapshot> {
        let writer = self.objects.writer(&self.key())?;
        let previous = self
            .list()?
            .last()
            .and_then(|newest| self.load_previous(newest, &writer));
        let snapshot = self.scan(
            request,
            Search::Dependencies,
            previous.as_ref().map(|(_, top)| top),
            &writer,
        )?;
        writer
            .finish()
            .cannot("write to", self.objects.directory())?;
        Ok(snapshot)
    }

    pub(super) fn take(
        &self,
        _: &TimelineLock,
        reason: Reason,
        label: Option<&str>,
        request: &Request<'_>,
    ) -> Result<Taken> {
        let writer = self.objects.writer(&self.key())?;
        let newest = self.list()?.pop();
        let previous = newest
            .as_ref()
            .and_then(|newest| self.load_previous(newest, &writer));
        let is_developers = matches!(reason, Reason::Start | Reason::Manual);
        let search = if is_developers {
            Search::Everywhere
        } else {
            Search::Dependencies
        };
        let snapshot = self.scan(
            request,
            search,
            previous.as_ref().map(|(_, top)| top),
            &writer,
        )?;
        let cannot_write =
            |result: std::io::Result<_>| result.cannot("write to", self.objects.directory());

        let id = newest.as_ref().map_or(1, |newest| newest.id + 1);
        if let Some((checkpoint, (commit, top))) = newest.zip(previous)
            && top.tree == snapshot.top.tree
        {
            cannot_write(writer.finish())?;
            if request.progress.files_read.load(Ordering::Relaxed) > 0 {
                cache::save(&self.state.join("cache"), commit, &snapshot.top);
            }
            if matches!(reason, Reason::Manual | Reason::BeforeUndo) {
                self.update_history(|history| {
                    history.reused.push((checkpoint.id, Timestamp::now()))
                })?;
            }
            return Ok(Taken {
                checkpoint,
                snapshot,
                is_new: false,
            });
        }

        let time = Timestamp::now();
        let layout = snapshot.layout.clone();
        let trusted = self.quarantine.trusted_under(&layout.roots())?;
        let about = About {
            label: label.map(str::to_owned),
            layout,
            limits: request.limits,
            trusted,
        };
        let commit = about
            .write_commit(snapshot.top.tree, time, &writer)
            .cannot("write to", self.objects.directory())?;
        let checkpoint = std::thread::scope(|scope| {
            scope.spawn(|| cache::save(&self.state.join("cache"), commit, &snapshot.top));
            cannot_write(writer.finish())?;
            Checkpoint::publish(&self.refs(), id, time, reason, commit)
        })?;
        Ok(Taken {
            checkpoint,
            snapshot,
            is_new: true,
        })
    }

    /// Makes the newest checkpoint survive a power cut that comes at once.
    pub(super) fn flush(&self) -> Result<()> {
        let directories = [self.objects.directory().join("objects/pack"), self.refs()];
        directories.iter().try_for_each(|path| {
            fs::File::open(path)
                .and_then(|d| d.sync_all())
                .cannot("flush", path)
        })
    }

    /// A checkpoint's commit and top directory. Without them the scan reads everything, which also
    /// replaces whatever a damaged store has lost.
    fn load_previous(&self, checkpoint: &Checkpoint, writer: &Writer) -> Option<(Oid, Directory)> {
        let commit = checkpoint
            .commit()
            .ok()
            .filter(|commit| writer.is_stored(*commit))?;
        let cached = if writer.found_damage() {
            None
        } else {
            cache::load(&self.state.join("cache"), commit)
        };
        let top = cached.or_else(|| {
            let mut reader = self.objects.reader();
            format::read_directory(checkpoint.describe(&mut reader).ok()?.0, &mut reader).ok()
        })?;
        Some((commit, top))
    }

    fn scan(
        &self,
        request: &Request<'_>,
        search: Search,
        previous: Option<&Directory>,
        writer: &Writer,
    ) -> Result<Snapshot> {
        let Request {
            limits,
            progress,
            restoring,
            reread_since,
        } = *request;
        let layout = restoring.map_or(&self.layout, |snapshot| &snapshot.layout);
        let restoring = restoring.map(|snapshot| &snapshot.top);
        Scan {
            layout,
            limits,
            writer,
            progress,
            previous,
            restoring,
            reread_since,
            search,
        }
        .run()
    }
}

#[derive(Default)]
pub struct WorkedIn(BTreeSet<String>);

impl WorkedIn {
    pub fn contains(&self, workspace: &Path) -> bool {
        self.0.contains(&key_of(workspace))
    }
}

fn no_checkpoints(place: &Path) -> Error {
    Error::new(
        Kind::Validation,
        format!("there are no checkpoints of `{}`", place.display()),
    )
    .hint("name the workspace with `-C PATH`, even if it no longer exists")
    .hint("`scc start`, `scc exec` and `scc checkpoint create` take checkpoints")
}

/// A path from the command line, with the symlinks resolved in as much of it as exists.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(normalized(&resolved(&normalized(
        &current_directory()?.join(path),
    ))))
}

/// The shell still knows the name of a directory that has been deleted under it.
pub fn current_directory() -> Result<PathBuf> {
    let from_shell = |error| std::env::var_os("PWD").map(PathBuf::from).ok_or(error);
    std::env::current_dir()
        .or_else(from_shell)
        .describe("cannot find the current directory")
}
