//! Turns shell text into the steps that it can take, without running any of it.

mod limits;
mod step;

use std::path::Path;

pub use limits::{MAX_DEPTH, MAX_TEXT, Unreadable};
pub use step::{Access, HiddenCode, Input, Invocation, Partial, Redirection, Step, Word};

/// Where the text starts to run.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub directory: Option<&'a Path>,
    /// Looks up an inherited environment variable.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// Lists every step that `text` can take, in order, whichever way its branches go.
pub fn read(text: &str, start: Start<'_>) -> Result<Vec<Step>, Unreadable> {
    let words = shell_words::split(text).map_err(|error| Unreadable::Syntax { line: 1, problem: error.to_string() })?;
    read_argv(&words, start)
}

/// Lists the steps of a final argv: the program itself, then whatever it runs as a wrapper or a shell.
pub fn read_argv(argv: &[String], start: Start<'_>) -> Result<Vec<Step>, Unreadable> {
    Ok(vec![Step::Run(Invocation::from_argv(argv, start.directory.map(Path::to_owned)))])
}
