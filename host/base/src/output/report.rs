//! A command's answer, and its rendering as text or as one JSON envelope.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::{Value, json};

use super::{labelled, printable, warn, warnings};
use crate::error::{Describe, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    PrettyJson,
}

#[derive(Debug)]
pub struct Report {
    kind: &'static str,
    data: Value,
    text: String,
    /// What `text` stands for, if every byte counts.
    content: Option<Vec<u8>>,
    failure: Option<Error>,
    exit_code: u8,
}

impl Report {
    /// `kind` and `data` fill the envelope; `text` is the same answer for a person.
    pub fn new(kind: &'static str, data: impl Serialize, text: impl Into<String>) -> Result<Self> {
        let data = serde_json::to_value(data).describe("cannot express the answer as JSON")?;
        Ok(Self {
            kind,
            data,
            text: text.into(),
            content: None,
            failure: None,
            exit_code: 0,
        })
    }

    /// An answer that holds parts of files, such as a patch, and so is written exactly where that
    /// is safe.
    pub fn with_content(
        kind: &'static str,
        data: impl Serialize,
        content: Vec<u8>,
    ) -> Result<Self> {
        let report = Self::new(kind, data, String::from_utf8_lossy(&content))?;
        Ok(Self {
            content: Some(content),
            ..report
        })
    }

    /// An answer that is also a failure, such as a list of checks of which one did not pass.
    #[must_use]
    pub fn failed(self, error: Error) -> Self {
        Self {
            exit_code: error.kind as u8,
            failure: Some(error),
            ..self
        }
    }

    /// Passes a child's exit code through.
    #[must_use]
    pub fn with_exit_code(self, exit_code: u8) -> Self {
        Self { exit_code, ..self }
    }

    pub fn print(self, format: Format) -> ExitCode {
        let answer = match format {
            Format::Text => printable(self.text.trim_end_matches('\n')).into_owned(),
            Format::Json => self.envelope().to_string(),
            Format::PrettyJson => format!("{:#}", self.envelope()),
        };
        let written = match &self.content {
            Some(content) if format == Format::Text && stdout_takes_exactly(&self.text) => {
                io::stdout()
                    .write_all(content)
                    .and_then(|()| io::stdout().flush())
            }
            _ if answer.is_empty() => Ok(()),
            _ => writeln!(io::stdout(), "{answer}"),
        };
        if let (Format::Text, Some(error)) = (format, &self.failure) {
            error_lines(error).for_each(|(label, style, text)| labelled(label, style, text));
        }
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                labelled(
                    "error",
                    AnsiColor::Red.on_default(),
                    &format!("cannot write to stdout: {error}"),
                );
                ExitCode::FAILURE
            }
            _ => ExitCode::from(self.exit_code),
        }
    }

    pub fn exit_code(&self) -> u8 {
        self.exit_code
    }

    /// Stdout and stderr of the text form, without colour, for another process to print.
    pub fn plain_text(&self) -> (String, String) {
        let line = |text: &str| {
            if text.is_empty() {
                String::new()
            } else {
                format!("{}\n", printable(text))
            }
        };
        let labelled = self
            .failure
            .iter()
            .flat_map(error_lines)
            .map(|(label, _, text)| format!("{label}: {text}"));
        (
            line(self.text.trim_end_matches('\n')),
            labelled.map(|text| line(&text)).collect(),
        )
    }

    pub fn envelope(&self) -> Value {
        let now = format!("{:.0}", jiff::Timestamp::now());
        let version = env!("CARGO_PKG_VERSION");
        let errors: Vec<String> = self.failure.iter().map(Error::to_string).collect();
        json!({
            "apiVersion": "scc.cli/v1",
            "kind": self.kind,
            // `generatedAt` and `cliVersion` are the names that scripts written for scc-cli read.
            "metadata": { "timestamp": now, "version": version, "generatedAt": now, "cliVersion": version },
            "status": { "ok": self.exit_code == 0, "errors": errors, "warnings": warnings() },
            "data": self.data,
        })
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        let mut data = json!({ "error_type": error.kind, "user_message": error.to_string() });
        if !error.hints.is_empty() {
            data["suggested_action"] = error.hints.join("; ").into();
        }
        Self {
            kind: "Error",
            data,
            text: String::new(),
            content: None,
            exit_code: error.kind as u8,
            failure: Some(error),
        }
    }
}

/// Whether the text can go to stdout unescaped. A file takes any text. A pipe may lead to a
/// terminal, so it gets no control characters.
fn stdout_takes_exactly(text: &str) -> bool {
    let stdout = io::stdout();
    if stdout.is_terminal() {
        return false;
    }
    let is_file = stdout
        .as_fd()
        .try_clone_to_owned()
        .and_then(|fd| File::from(fd).metadata())
        .is_ok_and(|it| it.is_file());
    let is_safe = is_file || text.lines().all(|line| printable(line) == line);
    if !is_safe {
        warn(
            "control characters are shown as escapes; redirect the output to a file to get them as they are",
        );
    }
    is_safe
}

fn error_lines(error: &Error) -> impl Iterator<Item = (&'static str, Style, &String)> {
    let causes = error
        .causes
        .iter()
        .map(|cause| ("  cause", Style::new(), cause));
    let hints = error
        .hints
        .iter()
        .map(|hint| ("hint", AnsiColor::Cyan.on_default(), hint));
    [("error", AnsiColor::Red.on_default(), &error.message)]
        .into_iter()
        .chain(causes)
        .chain(hints)
}
