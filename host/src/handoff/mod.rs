//! The host's part in a hand-off: the facts in each document, and a safe place for it.
//!
//! The guard's `session::handoff` has the part that runs beside the agent.

mod archive;
mod author;

pub use archive::{Archive, Handoff};
pub use author::Author;
