//! Everything a user sees. Stdout carries the answer; notes, progress and prompts go to stderr.

mod prompt;
mod report;
mod text;

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use anstyle::{AnsiColor, Style};

pub use prompt::Prompter;
pub use report::{Format, Report};
pub use text::{count, one_line, printable, table};

/// Every warning of this run, for the JSON envelope.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Tells the user what is happening.
pub fn note(message: impl AsRef<str>) {
    labelled("scc", Style::new(), message.as_ref());
}

/// Tells the user of a problem that does not stop the command. A repeat is dropped.
pub fn warn(message: impl Into<String>) {
    let message = message.into();
    let mut warnings = WARNINGS.lock().unwrap_or_else(PoisonError::into_inner);
    if !warnings.contains(&message) {
        labelled("warning", AnsiColor::Yellow.on_default(), &message);
        warnings.push(message);
    }
}

/// Like [`warn`], for something that has just happened and may happen again.
pub fn alert(message: impl AsRef<str>) {
    labelled("warning", AnsiColor::Yellow.on_default(), message.as_ref());
}

fn warnings() -> Vec<String> {
    WARNINGS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

fn labelled(label: &str, style: Style, message: &str) {
    let style = style.bold();
    let mut line = format!("{style}{label}:{style:#} {}\n", printable(message));
    if crossterm::terminal::is_raw_mode_enabled().unwrap_or(false) {
        line = line.replace('\n', "\r\n");
    }
    // With stderr gone there is nobody left to tell.
    let _ = anstream::stderr().write_all(line.as_bytes());
}
