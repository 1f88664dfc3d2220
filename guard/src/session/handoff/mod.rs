//! Hand-off: when a conversation's context fills, a fresh one continues from a document.
//!
//! The `attendant` is the agent's parent. Wherever the agent pauses between tool calls or turns,
//! its `hook` calls the attendant and holds the agent until there is an answer. The `gauge` says
//! from the `transcript` whether it is time. If so, the `author` has the document written and
//! stored by the host, and only then does the attendant replace the agent, with one that
//! gets the document as a `letter`.

#[cfg(target_os = "linux")]
pub mod attendant;
#[cfg(target_os = "linux")]
mod author;
#[cfg(target_os = "linux")]
mod excerpt;
#[cfg(target_os = "linux")]
mod gauge;
#[cfg(target_os = "linux")]
pub mod hook;
#[cfg(target_os = "linux")]
mod letter;
#[cfg(target_os = "linux")]
mod transcript;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Runs the command after it under an attendant.
pub const SUBCOMMAND: &str = "attend";
/// Brings the [`Plan`] to the attendant, as JSON.
pub const PLAN_VARIABLE: &str = "SCC_HANDOFF_PLAN";
/// Set for the summariser, whose conversation is not one to resume.
pub const SUMMARISER_VARIABLE: &str = "SCC_SUMMARISER";
/// Takes a [`Draft`], and answers with [`Filed`].
pub const SERVICE: &str = "handoff";
/// The most bytes in a [`Draft`]'s summary.
pub const LONGEST_SUMMARY: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The fraction of the window at which to hand off.
    pub threshold: f64,
    /// Starts a fresh conversation, given its prompt as one more argument. `None` asks for a banner instead.
    pub successor: Option<Vec<String>>,
    /// Answers the prompt on its stdin.
    pub summariser: Vec<String>,
    /// Whether the agent exits when its turn ends.
    pub headless: bool,
    /// Variables that hold a token, which only the first agent may store: later it may be stale.
    pub first_only: Vec<String>,
}

/// The part of a document that comes from beside the agent.
#[derive(Debug, Serialize, Deserialize)]
pub struct Draft {
    pub conversation: String,
    /// Where the agent says that it is working.
    pub directory: Option<PathBuf>,
    pub tokens: u64,
    pub window: u64,
    pub summary: String,
}

/// A document that is on the host's disk.
#[derive(Debug, Serialize, Deserialize)]
pub struct Filed {
    pub id: u64,
    /// The document, with what a fresh conversation is to do with it.
    pub text: String,
}
