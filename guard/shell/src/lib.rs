//! Turns shell text into the steps that it can take, without running any of it.
//!
//! `parse` builds a `syntax` tree. `walk` follows it as bash would, down every branch, keeping a
//! `state` for each way that things may have gone. What only running would tell is a `gap` in a
//! word, and code with a gap in it is reported as hidden. `wrappers` lists the programs that run
//! other programs, and `limits` bounds the work.

#![forbid(unsafe_code)]

mod brace;
mod escape;
mod fields;
mod gap;
mod glob;
mod limits;
mod options;
mod parse;
mod pattern;
mod printf;
mod state;
mod step;
mod syntax;
mod walk;
mod wrappers;

pub use limits::{MAX_DEPTH, MAX_TEXT, Unreadable};
pub use pattern::pattern_matches;
pub use step::{Access, HiddenCode, Input, Invocation, Partial, Redirection, Step, Word};
pub use walk::{Start, check_command_string, read, read_argv};
pub use wrappers::{is_shell, runs_given_commands};
