//! The host's part in a hand-off: it adds the facts to each document, and stores it where no agent
//! can change it.
//!
//! The guard's `session::handoff` has the part that runs beside the agent.

mod archive;
mod author;

pub use archive::{Archive, Handoff};
pub use author::Author;
