//! Questions for the user, which turn into usage errors where nobody can answer.

use std::io::{self, IsTerminal};

use inquire::{Confirm, InquireError, Select, Text};

use super::{one_line, printable};
use crate::error::{Error, Kind, Result};

/// Each question takes an `otherwise`: the hint that tells a script how to answer it by flag.
#[derive(Clone, Copy, Debug)]
pub struct Prompter {
    interactive: bool,
}

impl Prompter {
    /// Prompts are drawn on stderr, so they work while stdout is captured.
    pub fn new(permitted: bool) -> Self {
        Self {
            interactive: permitted && io::stdin().is_terminal() && io::stderr().is_terminal(),
        }
    }

    pub fn is_interactive(self) -> bool {
        self.interactive
    }

    pub fn confirm(self, question: &str, otherwise: &str) -> Result<bool> {
        self.ask(question, otherwise, |question| {
            Confirm::new(question).with_default(false).prompt()
        })
    }

    /// Goes on if `already_agreed` or the user says yes; otherwise the command is cancelled.
    pub fn agree(self, already_agreed: bool, question: &str) -> Result<()> {
        if already_agreed
            || self.confirm(question, "pass `--yes` to go ahead without being asked")?
        {
            Ok(())
        } else {
            Err(Error::cancelled())
        }
    }

    pub fn text(self, question: &str, otherwise: &str) -> Result<String> {
        self.ask(question, otherwise, |question| Text::new(question).prompt())
    }

    /// Returns the index of the chosen label.
    pub fn select(self, question: &str, labels: &[String], otherwise: &str) -> Result<usize> {
        let labels = labels.iter().map(|label| one_line(label)).collect();
        self.ask(question, otherwise, |question| {
            Ok(Select::new(question, labels).raw_prompt()?.index)
        })
    }

    fn ask<T>(
        self,
        question: &str,
        otherwise: &str,
        prompt: impl FnOnce(&str) -> std::result::Result<T, InquireError>,
    ) -> Result<T> {
        if !self.interactive {
            return Err(Error::new(
                Kind::Usage,
                format!("cannot ask in a non-interactive run: {question}"),
            )
            .hint(otherwise));
        }
        prompt(&printable(question)).map_err(|error| match error {
            InquireError::OperationCanceled | InquireError::OperationInterrupted => {
                Error::cancelled()
            }
            other => Error::new(Kind::General, "cannot read the answer").cause(other),
        })
    }
}
