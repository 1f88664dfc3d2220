//! Hand-off, in which a fresh conversation continues from a document when the context fills.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Runs the command after it under a runner.
pub const SUBCOMMAND: &str = "attend";

/// Brings the [`Plan`] to the runner, as JSON.
pub const PLAN_VARIABLE: &str = "SCC_HANDOFF_PLAN";

/// Set for the summariser, whose conversation is not one to resume.
pub const SUMMARISER_VARIABLE: &str = "SCC_SUMMARISER";

/// Takes a [`Draft`], and answers with [`Filed`].
pub const SERVICE: &str = "handoff";

/// The most bytes in a [`Draft`]'s summary.
pub const MAX_SUMMARY_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The fraction of the window at which to hand off.
    pub threshold: f64,
    /// Starts a fresh conversation, given its prompt as one more argument. `None` asks for a banner
    /// instead.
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
