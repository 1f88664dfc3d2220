//! `env $(cat .env | xargs) COMMAND`, in which the file decides whether COMMAND is what runs.

use std::fs;

use super::Walker;
use super::expand::plain_text;
use crate::fields::DEFAULT_SEPARATORS;
use crate::gap::UNKNOWN;
use crate::limits::Budget;
use crate::state::State;
use crate::step::{Access, Step};
use crate::syntax::{Command, Part, Redirect, Simple, Target, Word, is_name};

const MAX_FILE_BYTES: u64 = 64 << 10;
const WRITE_NOTHING: [&str; 9] = [
    "[", "cat", "cd", "echo", "grep", "pwd", "set", "test", "xargs",
];

impl Walker<'_> {
    /// The arguments that `word` gives to `env`, if it prints a file that is sure to hold only
    /// assignments. Their values stay unknown, so that no secret reaches a message.
    pub(super) fn assignments_from_file(
        &self,
        before: &[String],
        word: &Word,
        state: &State,
    ) -> Option<Vec<String>> {
        let [Part::Substitution(body)] = word.as_slice() else {
            return None;
        };
        let program = before
            .iter()
            .rev()
            .inspect(|_| self.budget.note(1))
            .find(|field| !field.contains('='))?;
        let is_plain_shell = state.functions.is_empty()
            && self.aliases.is_empty()
            && self.separators(state) == DEFAULT_SEPARATORS;
        if program != "env" || !is_plain_shell || self.may_have_written() {
            return None;
        }
        let (file, drops_comments) = printed_file(body)?;
        let path = self.known_directory(state)?.join(file);
        let size = path
            .metadata()
            .ok()
            .filter(|file| file.is_file() && (1..=MAX_FILE_BYTES).contains(&file.len()))?
            .len();
        self.budget.note(size as usize * Budget::ITEM);

        let content = fs::read_to_string(path).ok()?;
        let lines = content
            .lines()
            .filter(|line| !(line.is_empty() || drops_comments && line.starts_with('#')));
        let assignment = |line: &str| {
            let (name, value) = line.split_once('=')?;
            // Whatever follows a blank would be the command, even in quotes.
            let is_one_word = !value.contains(|it: char| it.is_whitespace() || it.is_control());
            (is_name(name) && is_one_word).then(|| format!("{name}={UNKNOWN}"))
        };
        lines.map(assignment).collect()
    }

    /// Whether a file may no longer be as it is now. In a loop, a later step is an earlier one too.
    fn may_have_written(&self) -> bool {
        self.budget.note(self.steps.len());
        let writes = |step: &Step| match step {
            Step::Run(run) => !run
                .program()
                .is_some_and(|program| WRITE_NOTHING.contains(&program)),
            Step::Redirect(redirection) => redirection.access != Access::Read,
            Step::Hidden(_) => true,
        };
        self.in_loop || self.steps.iter().any(writes)
    }
}

/// The file that `body` prints, and whether it leaves the comments out.
fn printed_file(body: &Command) -> Option<(&str, bool)> {
    let stages = if let Command::Pipeline(stages) = body {
        stages
    } else {
        std::slice::from_ref(body)
    };
    let mut file = None;
    let mut drops_comments = false;
    let mut is_joined = false;
    for (index, stage) in stages.iter().enumerate() {
        let Command::Simple(Simple {
            assignments,
            words,
            redirects,
        }) = stage
        else {
            return None;
        };
        let words = words.iter().map(literal).collect::<Option<Vec<_>>>()?;
        if !assignments.is_empty() {
            return None;
        }
        let operands = match words.as_slice() {
            ["cat", operands @ ..] => operands,
            // After `xargs` there is only one line.
            ["grep", "-v", "^#", operands @ ..] if !is_joined => {
                drops_comments = true;
                operands
            }
            ["xargs"] => {
                is_joined = true;
                &[]
            }
            _ => return None,
        };
        match (index, operands, redirects.as_slice()) {
            (0, [path], []) if !path.starts_with('-') => file = Some(*path),
            (
                0,
                [],
                [
                    Redirect {
                        descriptor: Some(0),
                        target: Target::Read(path),
                    },
                ],
            ) => file = literal(path),
            (1.., [], []) => {}
            _ => return None,
        }
    }
    Some((file?, drops_comments))
}

fn literal(word: &Word) -> Option<&str> {
    match word.as_slice() {
        [Part::DoubleQuoted(inside)] => plain_text(inside),
        _ => plain_text(word),
    }
}
