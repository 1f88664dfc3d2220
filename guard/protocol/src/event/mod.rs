//! One line of the audit log, before the host stamps it with the time.

mod redact;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use redact::{is_secret_name, redact, redact_values};

use crate::verdict::Verdict;

/// A refusal, a warning, or a refused command that the developer released.
pub const SAFETY_CHECK: &str = "safety.check";
/// A network tool that was let through.
pub const NETWORK_TOOL: &str = "network.tool";
/// A git command that ran without the project's hooks.
pub const HOOKS_SKIPPED: &str = "git.hooks_skipped";
/// Any other command that was let through, when the policy logs every command.
pub const COMMAND: &str = "command.exec";

/// The longest text that any field keeps, in bytes.
const MAX_FIELD_BYTES: usize = 2048;
const MAX_METADATA: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub event_type: String,
    pub message: String,
    pub severity: Severity,
    pub subject: Option<String>,
    #[serde(default)]
    pub metadata: BTreeMap<String, String>,
}

impl Event {
    pub fn new(
        event_type: impl Into<String>,
        severity: Severity,
        message: impl Into<String>,
    ) -> Self {
        let event_type = event_type.into();
        let message = message.into();
        Self {
            event_type,
            message,
            severity,
            subject: None,
            metadata: BTreeMap::new(),
        }
    }

    /// Names what the event is about: a command, a host, a remote.
    #[must_use]
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self {
            subject: Some(subject.into()),
            ..self
        }
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.metadata.insert(key.to_owned(), value.to_string());
        self
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.metadata.get(key).map(String::as_str)
    }

    /// Redacts secrets, then bounds the size. In the other order, a cut could hide half a pattern.
    #[must_use]
    pub fn scrubbed(self) -> Self {
        let scrub = |text: String| shorten(redact(&text));
        let metadata = self.metadata.into_iter().take(MAX_METADATA);
        Self {
            event_type: shorten(self.event_type),
            message: scrub(self.message),
            severity: self.severity,
            subject: self.subject.map(scrub),
            metadata: metadata
                .map(|(key, value)| (shorten(key), scrub(value)))
                .collect(),
        }
    }
}

fn shorten(mut text: String) -> String {
    const CUT: &str = " [cut]";
    if text.len() > MAX_FIELD_BYTES {
        text.truncate(text.floor_char_boundary(MAX_FIELD_BYTES - CUT.len()));
        text.push_str(CUT);
    }
    text
}

/// Which part of the guard gave a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Hook,
    Shim,
    Gate,
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hook => "hook",
            Self::Shim => "shim",
            Self::Gate => "gate",
        }
    }
}

/// A verdict, with what it was about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judged {
    pub layer: Layer,
    /// Shell text, a shell-quoted argv, or the path of a file to edit.
    pub command: String,
    pub directory: Option<PathBuf>,
    pub verdict: Verdict,
    /// The option or setting by which the command skips the project's git hooks.
    pub skipped_hooks: Option<String>,
    /// The agent's id for the tool call. A plugin and managed settings may both hook one call.
    pub call: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_straddles_the_cut_is_still_redacted() {
        let command = format!(
            "{} https://dev:{}@example.com",
            "å".repeat(1000),
            "hunter2".repeat(20)
        );
        let event = Event::new(COMMAND, Severity::Info, "x".repeat(10_000))
            .about(command)
            .scrubbed();
        assert!(!event.subject.unwrap().contains("hunter2"));
        assert_eq!(event.message.len(), MAX_FIELD_BYTES);
    }
}
