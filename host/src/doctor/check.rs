//! The outcome of one check. A failure always has a fix.

use scc_base::error::Error;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    /// A launch works, though perhaps not as the developer expects.
    Warning,
    Error,
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub passed: bool,
    pub message: String,
    pub severity: Severity,
    pub category: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix_hint: Option<String>,
}

/// A check's name and category, before its outcome is known.
#[derive(Clone, Copy)]
pub(super) struct Subject(pub &'static str, pub &'static str);

impl Subject {
    pub fn passes(self, message: impl Into<String>) -> Check {
        let Self(name, category) = self;
        let message = message.into();
        Check {
            name,
            passed: true,
            message,
            severity: Severity::Info,
            category,
            version: None,
            fix_hint: None,
        }
    }

    pub fn warns(self, message: impl Into<String>, fix: impl Into<String>) -> Check {
        Check {
            passed: false,
            severity: Severity::Warning,
            fix_hint: Some(fix.into()),
            ..self.passes(message)
        }
    }

    pub fn fails(self, message: impl Into<String>, fix: impl Into<String>) -> Check {
        Check {
            severity: Severity::Error,
            ..self.warns(message, fix)
        }
    }

    /// The error's own hints are the fix, if it has any.
    pub fn fails_with(self, error: &Error, otherwise: &str) -> Check {
        self.fails(
            error.to_string(),
            if error.hints.is_empty() {
                otherwise.into()
            } else {
                error.hints.join("; ")
            },
        )
    }

    pub fn warns_of(self, error: &Error, otherwise: &str) -> Check {
        Check {
            severity: Severity::Warning,
            ..self.fails_with(error, otherwise)
        }
    }
}
