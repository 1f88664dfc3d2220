//! What it takes to bring a workspace back to a snapshot.

mod ref_files;
mod worktrees;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::checkpoint::format::read_file;
use crate::checkpoint::git_index;
use crate::checkpoint::objects::Reader;
use crate::checkpoint::snapshot::{Change, Entry, Node, Skip, Snapshot};
use crate::checkpoint::timeline::WorkedIn;
use crate::error::{Describe, Result};
use worktrees::Sparing;

/// Files in which git leaves a trace of commands that changed nothing.
const TRACES: [&str; 6] = ["AUTO_MERGE", "COMMIT_EDITMSG", "FETCH_HEAD", "ORIG_HEAD", "gc.log", "gc.pid"];

pub const UNREADABLE: &str = "cannot read the checkpoint store";

/// How much of a workspace a plan covers.
#[derive(Debug)]
pub enum Selection {
    Everything,
    /// Paths from the command line. Of `own_git_dir`, only what is itself named counts.
    Named {
        paths: Vec<PathBuf>,
        own_git_dir: PathBuf,
    },
    /// The root and the git directory of a workspace inside this one.
    Part([PathBuf; 2]),
}

impl Selection {
    pub(super) fn named(&self) -> &[PathBuf] {
        if let Self::Named { paths, .. } = self { paths } else { &[] }
    }

    /// A directory that a selected path needs is covered too.
    fn covers(&self, change: &Change) -> bool {
        let (paths, own_git_dir) = match self {
            Self::Everything => return true,
            Self::Named { paths, own_git_dir } => (&paths[..], Some(own_git_dir)),
            Self::Part(paths) => (&paths[..], None),
        };
        let is_gits = |path: &Path| own_git_dir.is_some_and(|git_dir| path.starts_with(git_dir));
        let makes_directory = matches!(change.after, Some(Entry::Directory { .. }))
            && !matches!(change.before, Some(Entry::Directory { .. }));
        paths.iter().any(|path| {
            (change.path.starts_with(path) && (!is_gits(&change.path) || is_gits(path)))
                || (makes_directory && path.starts_with(&change.path))
        })
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    /// From now back to then, parents first.
    pub steps: Vec<Change>,
    /// Files to write with these bytes instead.
    pub merged: BTreeMap<PathBuf, Vec<u8>>,
    /// New since then, but not saved, and so never deleted.
    pub left: Vec<(PathBuf, Skip)>,
    /// Gone or replaced since then, and never saved.
    pub lost: Vec<(PathBuf, Skip)>,
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(
        now: &Snapshot,
        then: &Snapshot,
        only: &Selection,
        worked_in: &WorkedIn,
        reader: &mut Reader,
    ) -> Result<Self> {
        let mut plan = Self::default();
        let mut steps = now.changes_to(then);
        let has_moved = then.origin != now.origin && then.origin != then.layout;
        steps.retain(|step| only.covers(step) && !(has_moved && rewrites_link(step)));
        if matches!(only, Selection::Everything) {
            let Sparing { merged, notes } =
                worktrees::spare(&mut steps, now, then, worked_in, reader).describe(UNREADABLE)?;
            steps.retain(|step| !merged.contains_key(&step.path));
            (plan.merged, plan.notes) = (merged, notes);
        }

        for mut step in steps {
            // A lock that was caught in a checkpoint would block git for good.
            if step.is_git_lock() && step.involves_file() {
                step.after = None;
            }
            match (step.before, step.after) {
                (None, None) => {}
                (now, Some(Entry::Skipped(skip))) => {
                    // Only its name says that an ignored `out` or `vendor` can be made again.
                    let is_missed = skip.may_be_work() || (skip == Skip::Generated && now.is_none());
                    plan.lost.extend(is_missed.then_some((step.path, skip)));
                }
                (Some(Entry::Skipped(skip)), None) if skip != Skip::Special => plan.left.push((step.path, skip)),
                _ => plan.steps.push(step),
            }
        }
        plan.keep_occupied_directories(now);
        Ok(plan)
    }

    /// A new directory stays if anything in it does.
    fn keep_occupied_directories(&mut self, now: &Snapshot) {
        let mut removed = HashSet::new();
        for step in self.steps.iter().rev().filter(|step| step.after.is_none()) {
            let mut inside = now.get(&step.path).and_then(Node::directory).into_iter().flat_map(|d| d.nodes.keys());
            if inside.all(|name| removed.contains(&step.path.join(name))) {
                removed.insert(step.path.clone());
            }
        }
        self.steps.retain(|step| step.after.is_some() || removed.contains(&step.path));
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.merged.is_empty()
    }

    /// Drops the steps that would only wipe out the traces of reading commands, such as the file
    /// times that `git status` refreshes in the index. What is left is what a session changed.
    pub fn without_traces(mut self, now: &Snapshot, then: &Snapshot, reader: &mut Reader) -> Result<Self> {
        let mut real = Vec::new();
        for step in self.steps {
            if !is_trace(&step, now, then, reader).describe(UNREADABLE)? {
                real.push(step);
            }
        }
        self.steps = real;
        Ok(self)
    }

    pub fn written(&self) -> impl Iterator<Item = &Path> {
        self.steps.iter().map(|step| step.path.as_path()).chain(self.merged.keys().map(PathBuf::as_path))
    }
}

/// Whether the step overwrites a file that ties a worktree to its repository by an absolute path.
fn rewrites_link(step: &Change) -> bool {
    let is_link = step.path.ends_with(".git") || (step.git_dir.is_some() && step.path.ends_with("gitdir"));
    is_link && matches!((step.before, step.after), (Some(Entry::File { .. }), Some(Entry::File { .. })))
}

fn is_trace(step: &Change, now: &Snapshot, then: &Snapshot, reader: &mut Reader) -> io::Result<bool> {
    if step.git_dir.is_none() {
        return Ok(step.after.is_none() && step.before == Some(Entry::Skipped(Skip::Special)));
    }
    let name = step.path.file_name().unwrap_or_default();
    if name == "index" && step.involves_file() {
        let [now, then] = [now, then].map(|side| read_file(side.get(&step.path), reader));
        let [now, then] = [now?, then?];
        let staged = now.as_deref().and_then(git_index::parse);
        return Ok(staged.is_some() && staged == then.as_deref().map_or(Some(Vec::new()), git_index::parse));
    }
    let is_addition = step.after.is_none() && (step.is_git_object() || !step.involves_file());
    let is_ref = step.within_git_dir().is_some_and(|path| path.iter().any(|name| name == "refs"));
    Ok(is_addition || (!is_ref && TRACES.iter().any(|trace| name == *trace)))
}
