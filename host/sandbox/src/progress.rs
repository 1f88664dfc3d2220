//! Shows what a build or an install is doing, and keeps its last lines for an error.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use scc_base::output;
use scc_protocol::event::redact;

const KEPT_LINES: usize = 12;
const MAX_LINE_BYTES: usize = 4096;

/// Drawn on stderr if that is a terminal.
static DISPLAY: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub struct Progress {
    spinner: ProgressBar,
    last_lines: VecDeque<String>,
    unfinished_line: Vec<u8>,
}

impl Progress {
    pub fn start(title: &str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let spinner = DISPLAY.add(spinner.with_prefix(output::one_line(title).into_owned()));
        spinner.enable_steady_tick(Duration::from_millis(120));
        Self {
            spinner,
            last_lines: VecDeque::new(),
            unfinished_line: Vec::new(),
        }
    }

    pub fn note(message: impl AsRef<str>) {
        DISPLAY.suspend(|| output::note(message));
    }

    /// Takes the next bytes of a stream, which can end in the middle of a line.
    pub fn feed(&mut self, bytes: &[u8]) {
        for part in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            self.unfinished_line.extend(
                part.iter()
                    .take(MAX_LINE_BYTES - self.unfinished_line.len()),
            );
            if matches!(part.last(), Some(b'\n' | b'\r')) {
                let line = std::mem::take(&mut self.unfinished_line);
                self.show(&String::from_utf8_lossy(&line));
            }
        }
    }

    pub fn show(&mut self, text: &str) {
        let text = anstream::adapter::strip_str(text).to_string();
        for line in text
            .split(['\n', '\r'])
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(redact)
        {
            self.spinner
                .set_message(output::one_line(&line).into_owned());
            if self.last_lines.len() == KEPT_LINES {
                self.last_lines.pop_front();
            }
            self.last_lines.push_back(line);
        }
    }

    pub fn last_lines(&self) -> String {
        Vec::from(self.last_lines.clone()).join("\n")
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.spinner.finish_and_clear();
    }
}
