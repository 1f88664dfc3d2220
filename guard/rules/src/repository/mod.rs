//! Questions to a repository, answered by the real git without running anything it configures.

mod backups;
mod changes;
mod config;
mod deadline;
mod history;
mod layout;
mod query;

pub use changes::{Discard, Source};
pub use config::{Config, normalise_key};
pub use history::Worktree;
pub use query::{Answer, CannotTell, GitQueries, Location, Repository};
