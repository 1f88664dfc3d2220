//! The one error type: what failed, why, and what to try.

use std::fmt::{self, Display};
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

/// The class of a failure. Its value is the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[repr(u8)]
pub enum Kind {
    General = 1,
    Usage = 2,
    Config = 3,
    Validation = 4,
    Prerequisite = 5,
    Governance = 6,
    Cancelled = 130,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// Outermost first.
    pub causes: Vec<String>,
    pub hints: Vec<String>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            causes: Vec::new(),
            hints: Vec::new(),
        }
    }

    pub fn cancelled() -> Self {
        Self::new(Kind::Cancelled, "cancelled")
    }

    #[must_use]
    pub fn cause(mut self, cause: impl Display) -> Self {
        self.causes.push(cause.to_string());
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// The one-line form, for a warning.
    pub fn with_hints(&self) -> String {
        self.hints
            .iter()
            .fold(self.to_string(), |text, hint| format!("{text}; {hint}"))
    }

    /// Names the larger step that failed. The kind and the hints stay.
    #[must_use]
    pub fn within(mut self, message: impl Into<String>) -> Self {
        self.causes
            .insert(0, std::mem::replace(&mut self.message, message.into()));
        self
    }
}

/// The one-line form, without hints.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.causes
            .iter()
            .try_for_each(|cause| write!(f, ": {cause}"))
    }
}

/// Turns a library's error into the cause of one of ours.
pub trait Describe<T>: Sized {
    fn describe_as(self, kind: Kind, message: impl FnOnce() -> String) -> Result<T>;

    fn describe(self, message: &str) -> Result<T> {
        self.describe_as(Kind::General, || message.to_owned())
    }

    /// Fails with ``cannot <verb> `<path>` ``.
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.describe_as(Kind::General, || {
            format!("cannot {verb} `{}`", path.display())
        })
    }
}

impl<T, E: std::error::Error> Describe<T> for std::result::Result<T, E> {
    fn describe_as(self, kind: Kind, message: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| Error::new(kind, message()).cause(error))
    }
}
