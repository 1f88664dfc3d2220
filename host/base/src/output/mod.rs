//! Everything a user sees. Stdout carries the answer; notes, progress and prompts go to stderr.

#![expect(
    clippy::disallowed_methods,
    reason = "this is the gateway for printing"
)]

mod debug;
mod hold;
mod prompt;
mod report;
mod text;

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use anstyle::{AnsiColor, Style};

pub use debug::debug;
pub use hold::{Hold, take_unread};
pub use prompt::Prompter;
pub use report::{Format, Report};
pub use text::{count, one_line, printable, table};

/// Every warning of this run, for the JSON envelope.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Tells the user what is happening.
pub fn note(message: impl AsRef<str>) {
    hold::show(Line::note(message.as_ref()), false);
}

/// Like [`note`], for something that the user should still see once an agent covers the screen.
pub fn lasting_note(message: impl AsRef<str>) {
    hold::show(Line::note(message.as_ref()), true);
}

/// Tells the user of a problem that does not stop the command. A repeat is dropped.
pub fn warn(message: impl Into<String>) {
    let message = message.into();
    let mut warnings = WARNINGS.lock().unwrap_or_else(PoisonError::into_inner);
    if !warnings.contains(&message) {
        alert(&message);
        warnings.push(message);
    }
}

/// Like [`warn`], for something that has just happened and may happen again.
pub fn alert(message: impl AsRef<str>) {
    hold::show(Line::warning(message.as_ref()), true);
}

/// Like [`alert`], even during a [`Hold`]: the program that has the screen is frozen until the user
/// acts.
pub fn alert_while_frozen(message: impl AsRef<str>) {
    Line::warning(message.as_ref()).write();
}

fn warnings() -> Vec<String> {
    WARNINGS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone()
}

#[derive(Clone, PartialEq)]
struct Line {
    is_warning: bool,
    message: String,
}

impl Line {
    fn note(message: &str) -> Self {
        Self {
            is_warning: false,
            message: message.to_owned(),
        }
    }

    fn warning(message: &str) -> Self {
        Self {
            is_warning: true,
            message: message.to_owned(),
        }
    }

    /// For another program to show, so it says who is speaking.
    fn plain(&self) -> String {
        format!(
            "scc: {}{}",
            if self.is_warning { "warning: " } else { "" },
            printable(&self.message)
        )
    }

    fn write(&self) {
        if self.is_warning {
            labelled("warning", AnsiColor::Yellow.on_default(), &self.message);
        } else {
            labelled("scc", Style::new(), &self.message);
        }
    }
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
