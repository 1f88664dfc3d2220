//! The dev bridge, through which an agent runs actions that the developer has approved on the host.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const SERVICE: &str = "dev";

/// Beside the policy, it holds the [`Printout`] of `scc dev status`.
pub const STATUS_FILE: &str = "dev-status.json";

/// Where an envelope's `metadata` says when it was made.
pub const TIME_FIELDS: [&str; 2] = ["timestamp", "generatedAt"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Run,
    Logs,
    Health,
}

/// Names an action. Its argv and directory are the host's to look up.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub verb: Verb,
    pub name: String,
    pub output_limit: Option<usize>,
}

/// An answer as the host's `scc` would print it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Printout {
    pub stdout: String,
    pub stderr: String,
    pub envelope: Value,
    pub exit_code: u8,
}
