//! Finds where a workspace's checkpoints are stored, even after the workspace has been moved, or it
//! or its `.git` has been deleted.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{self, Paths, Stored};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::objects::Objects;
use crate::quarantine::Quarantine;

const DIRECTORY: &str = "checkpoints";
const FILE: &str = "home.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoreLocation {
    pub layout: Layout,
    /// The checkout whose store is used. The worktrees of one repository share a store.
    store_of: PathBuf,
    #[serde(default)]
    marks: DirectoryIdentity,
}

impl Stored for StoreLocation {
    const VERSION: u32 = 1;
}

/// The facts that identify a directory after it has been moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct DirectoryIdentity {
    /// Its inode, which a later directory may be given again, and when it was made.
    birth: Option<(u64, SystemTime)>,
    /// The time of a file that git writes only once. A move to another disk keeps it, as does a
    /// copy.
    repository: Option<(i64, i64)>,
}

impl DirectoryIdentity {
    fn of(workspace: &Path) -> Self {
        let birth = workspace
            .metadata()
            .ok()
            .and_then(|found| Some((found.ino(), found.created().ok()?)));
        let written = workspace.join(".git/description").symlink_metadata().ok();
        // Whole seconds come from an archive, and many repositories can share them.
        let repository = written
            .map(|file| (file.mtime(), file.mtime_nsec()))
            .filter(|(_, fraction)| *fraction != 0);
        Self { birth, repository }
    }
}

impl StoreLocation {
    /// The location of a workspace, given its canonical root. It is started if there is none.
    pub fn open(paths: &Paths, workspace: &Path) -> Result<Self> {
        let recorded = Self::find(paths, workspace)?;
        let layout = Layout::discover(workspace);
        let link_is_broken = layout.outside_repository().is_none() && !layout.git_dir().is_dir();
        let marks = DirectoryIdentity::of(workspace);
        let location = match recorded.clone() {
            Some(location) if !workspace.exists() => location,
            Some(location) if link_is_broken => Self { marks, ..location },
            Some(location) => Self {
                layout,
                marks,
                ..location
            },
            None => {
                let common = layout.common_dir();
                let checkout = if common.ends_with(".git") {
                    common.parent().unwrap_or(&common)
                } else {
                    &common
                };
                let shared = if checkout == workspace {
                    None
                } else {
                    Self::find(paths, checkout)?
                };
                Self {
                    store_of: shared
                        .map_or_else(|| checkout.to_owned(), |location| location.store_of),
                    layout,
                    marks,
                }
            }
        };
        if recorded.as_ref() != Some(&location) {
            store::save(&location.state(paths).join(FILE), &location)?;
        }
        Ok(location)
    }

    /// Whether the directory has had checkpoints, here or where it was before.
    pub fn exists(paths: &Paths, workspace: &Path) -> Result<bool> {
        Ok(state_of(paths, workspace).is_dir() || Self::find(paths, workspace)?.is_some())
    }

    pub fn all(paths: &Paths) -> impl Iterator<Item = Result<Self>> {
        paths
            .workspace_states()
            .filter_map(|state| store::load(&state.join(DIRECTORY).join(FILE)).transpose())
    }

    pub fn state(&self, paths: &Paths) -> PathBuf {
        state_of(paths, &self.layout.workspace)
    }

    pub fn objects(&self, paths: &Paths) -> Result<Objects> {
        Objects::open(
            &paths
                .workspace_state(&self.store_of)
                .join("checkpoints.git"),
        )
    }

    fn find(paths: &Paths, workspace: &Path) -> Result<Option<Self>> {
        let state = state_of(paths, workspace);
        if !state.exists()
            && let Some(location) = Self::left_behind_by(paths, workspace)
        {
            location.follow(paths, workspace)?;
            // An undo here has to know which of the worktrees inside have had sessions of their
            // own.
            for other in Self::all(paths)
                .flatten()
                .filter(|other| other.workspace() != location.workspace())
            {
                if let Ok(inside) = other.workspace().strip_prefix(location.workspace()) {
                    Self::find(paths, &workspace.join(inside))?;
                }
            }
        }
        let mut location = store::load::<Self>(&state.join(FILE))?;
        if let Some(moved) = location
            .as_mut()
            .filter(|location| location.layout.workspace != workspace)
        {
            moved.layout.workspace = workspace.to_owned();
            store::save(&state.join(FILE), moved)?;
        }
        Ok(location)
    }

    /// Finds the location that was recorded under this directory's earlier path. Records that
    /// cannot be read are skipped.
    fn left_behind_by(paths: &Paths, workspace: &Path) -> Option<Self> {
        let marks = DirectoryIdentity::of(workspace);
        let is_renamed = |location: &Self| {
            // A bind mount, or a file system that ignores case, shows one directory under two
            // names.
            marks.birth.is_some()
                && location.marks.birth == marks.birth
                && DirectoryIdentity::of(location.workspace()).birth != marks.birth
        };
        let is_carried_over = |location: &Self| {
            marks.repository.is_some()
                && location.marks.repository == marks.repository
                && is_deleted(location.workspace())
        };
        let (mut renamed, mut others): (Vec<_>, Vec<_>) =
            Self::all(paths).flatten().partition(is_renamed);
        others.retain(is_carried_over);
        renamed.pop().or_else(|| {
            if others.len() == 1 {
                others.pop()
            } else {
                None
            }
        })
    }

    /// Moves the refs and the state to the workspace's new path. The state is moved last, so that
    /// the next run finishes an interrupted move.
    fn follow(&self, paths: &Paths, to: &Path) -> Result<()> {
        let from = self.workspace();
        let objects = self.objects(paths)?;
        if Quarantine::new(paths)
            .running_workspaces()?
            .iter()
            .any(|running| running == from)
        {
            let message = format!(
                "a sandbox that began in `{}` is running in this directory",
                from.display()
            );
            return Err(
                Error::new(Kind::Prerequisite, message).hint("end that session, then try again")
            );
        }
        // If two processes get here, the second waits for the lock and then finds nothing left to
        // move.
        let _alone = objects.lock_exclusive()?;
        let refs = [from, to].map(|workspace| objects.refs().join(key_of(workspace)));
        let states = [from, to].map(|workspace| state_of(paths, workspace));
        store::create_private_dir(&paths.workspace_state(to))?;
        let mut pending = [refs, states].into_iter().filter(|[old, _]| old.exists());
        pending.try_for_each(|[old, new]| fs::rename(&old, new).cannot("move", &old))
    }

    pub fn workspace(&self) -> &Path {
        &self.layout.workspace
    }
}

/// Whether the workspace was deleted. A workspace on a disk that is not mounted is missing too, but
/// then its parent is also missing or empty.
fn is_deleted(workspace: &Path) -> bool {
    let mut neighbours = workspace
        .parent()
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten();
    !workspace.exists() && neighbours.next().is_some()
}

fn state_of(paths: &Paths, workspace: &Path) -> PathBuf {
    paths.workspace_state(workspace).join(DIRECTORY)
}

/// The name of a workspace among those that share a store.
pub fn key_of(workspace: &Path) -> String {
    store::short_digest(workspace.as_os_str().as_bytes())
}
