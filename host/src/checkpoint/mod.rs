//! Checkpoints and undo: whatever the agent does to the workspace, the work comes back.
//!
//! `scan` reads a workspace into a `snapshot`, which `format` writes to the `objects` of a private
//! git repository. A `timeline` is one workspace's checkpoints, which its `location` finds. A `comparison`
//! with one of them gives a `plan`, and `undo` carries that out.
//! During a `session`, `watch` tells the `scheduler` when to take one and when the `quarantine` should check.
//! Everything that touches the workspace does so through `crate::folder`.

mod cache;
mod changes;
mod comparison;
mod format;
mod git_index;
mod history;
mod inspect;
mod layout;
mod limits;
mod location;
mod objects;
mod patch;
mod plan;
mod record;
mod retention;
mod scan;
mod scheduler;
mod session;
mod snapshot;
mod summary;
mod target;
mod timeline;
mod undo;
mod watch;

use std::path::Path;

use serde::Serialize;

pub use changes::{Changes, Unkept};
pub use comparison::IsSameConfig;
pub use inspect::Listed;
pub use limits::Limits;
pub use plan::Selection;
pub use record::{Checkpoint, Reason};
pub use retention::{Pruned, prune};
pub use scheduler::Notice;
pub use session::{CheckpointSession, hooks_directory};
pub use summary::Summary;
pub use target::Target;
pub use timeline::Timeline;

use crate::error::Result;
use crate::store::Paths;

#[derive(Debug, Serialize)]
pub struct Created {
    pub id: u64,
    /// False if nothing had changed since that checkpoint.
    pub is_new: bool,
    /// The paths that may hold work but are not in the checkpoint.
    pub unkept: Vec<Unkept>,
}

/// Takes a checkpoint now, given the workspace's canonical root.
pub fn create(paths: &Paths, root: &Path, limits: Limits, label: Option<&str>) -> Result<Created> {
    let timeline = Timeline::open(paths, root)?;
    let progress = scan::Progress::default();
    let taken = timeline.take(&timeline.lock()?, Reason::Manual, label, &timeline::Request::new(limits, &progress))?;
    retention::tidy(&timeline, limits)?;
    let unkept = Unkept::work_in(&taken.snapshot);
    Ok(Created { id: taken.checkpoint.id, is_new: taken.is_new, unkept })
}
