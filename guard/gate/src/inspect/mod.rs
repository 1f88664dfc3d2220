//! Finds out what an exec would really run. Nothing here decides whether it may.

mod caller;
mod content;
mod exec;
mod installed;
mod lookup;
mod memory;

pub use caller::{Caller, Process};
pub use content::{Contents, Kind};
pub use exec::{Argv, Exec, Obstacle};
