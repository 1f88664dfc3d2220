//! Redirections and here-documents.

use std::rc::Rc;

use super::{Parsed, Parser, PendingDocument};
use crate::syntax::{Part, Redirect, Target, Word};

type MakeTarget = fn(Word) -> Target;

/// Each operator but `<<`, longest first, with the descriptor that it applies to by default.
const OPERATORS: &[(&str, u32, MakeTarget)] = &[
    ("<<<", 0, Target::HereString),
    ("<&", 0, Target::Duplicate),
    ("<>", 0, Target::Append),
    ("<", 0, Target::Read),
    ("&>>", 1, Target::Append),
    ("&>", 1, Target::Truncate),
    (">>", 1, Target::Append),
    (">&", 1, Target::Duplicate),
    (">|", 1, Target::Truncate),
    (">", 1, Target::Truncate),
];

impl Parser<'_> {
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let start = self.position;
        let (number, named) = match self.peek() {
            Some(b'0'..=b'9') => (
                self.take_while(|byte| byte.is_ascii_digit()).parse().ok(),
                false,
            ),
            Some(b'{') => (
                None,
                self.eat("{") && self.name().is_some() && self.eat("}"),
            ),
            Some(b'<' | b'>') => (None, false),
            Some(b'&') if self.is_bash() && self.at("&>") => (None, false),
            _ => return Ok(None),
        };
        let is_prefix = (number.is_some() || named) && matches!(self.peek(), Some(b'<' | b'>'));
        if !is_prefix || self.at_word() {
            self.position = start;
            if self.at_word() {
                return Ok(None);
            }
        }

        let (default, target) = if !self.at("<<<") && self.eat("<<") {
            (0, self.here_document()?)
        } else {
            let Some(&(_, default, target)) =
                OPERATORS.iter().find(|(operator, ..)| self.eat(operator))
            else {
                return Err(self.unexpected());
            };
            self.skip_blanks();
            // `>&-` is complete, so in `>&-git gc` the command starts at `git`.
            let closes = matches!(target(Word::new()), Target::Duplicate(_)) && self.eat("-");
            (
                default,
                target(if closes {
                    vec![Part::Bare("-".to_owned())]
                } else {
                    self.word()?
                }),
            )
        };
        self.count_nodes(1)?;
        Ok(Some(Redirect {
            descriptor: (!named).then_some(number.unwrap_or(default)),
            target,
        }))
    }

    fn here_document(&mut self) -> Parsed<Target> {
        let strips_tabs = self.eat("-");
        self.skip_blanks();
        let start = self.position;
        let word = self.word()?;
        let written = self.text[start..self.position].replace("\\\n", "");
        let expands = !written.contains(['\'', '"', '\\']);
        let delimiter = match unquoted(&word) {
            Some(delimiter) => delimiter,
            // A delimiter is never expanded: `<<$END` ends at a line that says `$END`.
            None if !written.contains(['(', '{', '[', '`', '\\', '\'']) => written.replace('"', ""),
            None => {
                return Err(
                    self.error("the here-document's delimiter is not a plain word".to_owned())
                );
            }
        };
        let body = Rc::default();
        self.pending.push(PendingDocument {
            delimiter,
            strips_tabs,
            expands,
            body: Rc::clone(&body),
        });
        Ok(Target::HereDocument { body, expands })
    }

    /// Reads the bodies that the line just ended has announced.
    pub(super) fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.pending) {
            let body = self.document_body(&document);
            document.body.get_or_init(|| body);
        }
    }

    fn document_body(&mut self, document: &PendingDocument) -> String {
        let mut body = String::new();
        while !self.rest().is_empty() {
            let start = self.position;
            let whole = self.document_line(document.expands);
            let line = if document.strips_tabs {
                whole.trim_start_matches('\t')
            } else {
                &whole
            };
            match line.strip_prefix(&document.delimiter) {
                Some("") => break,
                // Bash lets `EOF)` end both the document and the substitution around it.
                Some(after) if self.in_substitution && after.contains(')') => {
                    self.position = start;
                    self.eat(&whole[..whole.len() - after.len()]);
                    break;
                }
                _ => body.extend([line, "\n"]),
            }
        }
        body
    }

    fn document_line(&mut self, joins_continuations: bool) -> String {
        let mut line = String::new();
        loop {
            let piece = self.rest().split('\n').next().unwrap_or_default();
            self.position = (self.position + piece.len() + 1).min(self.text.len());
            line.push_str(piece);
            let backslashes = piece.len() - piece.trim_end_matches('\\').len();
            if !joins_continuations || backslashes.is_multiple_of(2) {
                return line;
            }
            line.pop();
        }
    }
}

/// The word with its quotes removed, if it has no expansions.
fn unquoted(word: &[Part]) -> Option<String> {
    word.iter()
        .map(|part| match part {
            Part::Bare(text) | Part::Quoted(text) => Some(text.clone()),
            Part::DoubleQuoted(inner) => unquoted(inner),
            _ => None,
        })
        .collect()
}
