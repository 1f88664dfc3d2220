//! A repository's worktrees: finding, creating and removing them, and what a sandbox sees of them.

mod create;
mod names;
mod nested;
mod removal;
mod repository;
mod sharing;
mod status;

pub use create::NewWorktree;
pub use names::{Exactness, find};
pub use nested::PruneDecision;
pub use removal::{Branch, Removal, Stale};
pub use repository::{Repository, Worktree};
pub use sharing::{SANDBOX_GIT_SETTINGS, sandbox_mounts};
pub use status::{Changes, Status, statuses};
