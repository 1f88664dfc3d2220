//! The bounds on what the guard reads. All of them count work, never time, so load changes no verdict.

use std::fmt;

/// The longest text, in bytes.
pub const MAX_TEXT: usize = 4 << 20;
/// The deepest nesting of compound commands, substitutions, wrappers and `eval`.
pub const MAX_DEPTH: usize = 64;

/// Why text has no list of steps. Each is a reason to refuse it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Syntax { line: usize, problem: String },
    TooLong,
    TooDeep,
    TooComplex,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax { line, problem } => write!(out, "line {line}: {problem}"),
            Self::TooLong => write!(out, "the text is longer than {} MiB", MAX_TEXT >> 20),
            Self::TooDeep => write!(out, "the text is nested more than {MAX_DEPTH} levels deep"),
            Self::TooComplex => write!(out, "the text expands to more commands and words than the guard reads"),
        }
    }
}

impl std::error::Error for Unreadable {}
