//! What the guard decides, and how it says so.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use crate::escape::one_line;
use crate::policy::{Action, Rule};

/// The exit code of a refusal, which both agents read as "blocked".
pub const REFUSED: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    /// What would be lost.
    pub reason: String,
    /// What to do instead. Every command in backticks passes the guard.
    pub alternative: String,
}

impl Finding {
    /// Followed by a host, in the alternative of a finding that allowing the host would lift.
    pub const ALLOW_HOST: &str = "scc network allow";

    pub fn host_to_allow(&self) -> Option<&str> {
        Some(
            self.alternative
                .split_once(Self::ALLOW_HOST)?
                .1
                .trim_matches([' ', '`']),
        )
    }

    pub fn new(rule: Rule, reason: impl Into<String>, alternative: impl Into<String>) -> Self {
        Self {
            rule: rule.id().to_owned(),
            reason: reason.into(),
            alternative: alternative.into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Warn(Finding),
    Block(Finding),
}

impl Verdict {
    pub fn new(action: Action, finding: Finding) -> Self {
        match action {
            Action::Allow => Self::Allow,
            Action::Warn => Self::Warn(finding),
            Action::Block => Self::Block(finding),
        }
    }

    /// A refusal that no policy can turn off, for when the guard itself cannot do its job.
    pub fn failure(reason: impl Into<String>) -> Self {
        let alternative = "tell the developer about this message".to_owned();
        Self::Block(Finding {
            rule: "guard.failure".to_owned(),
            reason: reason.into(),
            alternative,
        })
    }

    pub fn action(&self) -> Action {
        match self {
            Self::Allow => Action::Allow,
            Self::Warn(_) => Action::Warn,
            Self::Block(_) => Action::Block,
        }
    }

    pub fn finding(&self) -> Option<&Finding> {
        match self {
            Self::Allow => None,
            Self::Warn(finding) | Self::Block(finding) => Some(finding),
        }
    }
}

/// Turns a panic in `run` into a refusal.
pub fn refusing_on_panic<T>(run: impl FnOnce() -> T) -> Result<T, Verdict> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Verdict::failure(format!(
            "the guard failed, and so cannot let the command run: {}",
            message.unwrap_or("a panic")
        ))
    })
}

/// The text for stderr, in whole lines. It is empty for `Allow`.
impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (
            label,
            Finding {
                rule,
                reason,
                alternative,
            },
        ) = match self {
            Self::Allow => return Ok(()),
            Self::Warn(finding) => ("WARNING", finding),
            Self::Block(finding) => ("BLOCKED", finding),
        };
        writeln!(
            formatter,
            "{label} by scc-guard [{rule}]: {}",
            one_line(reason)
        )?;
        writeln!(formatter, "Instead: {}", one_line(alternative))
    }
}
