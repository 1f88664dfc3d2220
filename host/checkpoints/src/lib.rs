//! Checkpoints, undo and the quarantine: whatever the agent does to the workspace, the work can be
//! restored, and nothing that it plants in git's metadata runs on the host.
//!
//! `scan` reads a workspace into a `snapshot`, which `format` writes to the `objects` of a private
//! git repository. A [`Timeline`] is one workspace's checkpoints, and `location` finds where they
//! are stored. A `comparison` with a checkpoint gives a `plan`, which `undo` carries out.
//!
//! During a [`CheckpointSession`], `watch` tells the `scheduler` when to take a checkpoint, and
//! when the `quarantine` should check git's metadata.
//!
//! An agent may be writing the workspace at any moment, so files there are read and written through
//! `scc_base::folder`, and git is never run there.

#![forbid(unsafe_code)]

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
pub mod quarantine;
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

use scc_base::error::Result;
use scc_base::store::Paths;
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
    let taken = timeline.take(
        &timeline.lock()?,
        Reason::Manual,
        label,
        &timeline::Request::new(limits, &progress),
    )?;
    retention::tidy(&timeline, limits)?;
    let unkept = Unkept::work_in(&taken.snapshot);
    Ok(Created {
        id: taken.checkpoint.id,
        is_new: taken.is_new,
        unkept,
    })
}
