//! Word expansion, in bash's order: braces, tilde, substitutions, splitting, globs.

use std::borrow::Cow;
use std::fs;

use super::{Walked, Walker};
use crate::brace::{self, Piece};
use crate::fields::{self, Chunk, DEFAULT_SEPARATORS, Field};
use crate::gap::{self, NUMBER, UNKNOWN};
use crate::glob;
use crate::limits::{Budget, Unreadable};
use crate::parse::{self, Dialect};
use crate::state::{State, Stream};
use crate::syntax::{Assigned, Assignment, Command, Part, Word, bare, is_name};

impl Walker<'_> {
    /// The arguments that `words` become.
    pub(super) fn fields(&mut self, words: &[Word], state: &mut State) -> Walked<Vec<String>> {
        let mut fields = Vec::with_capacity(words.len());
        for word in words {
            if let Some(text) = plain_text(word) {
                self.budget.spend(text.len())?;
                fields.push(text.to_owned());
                continue;
            }
            if let Some(assignments) = self.assignments_from_file(&fields, word, state) {
                // The commands that print them are steps all the same.
                self.text(word, state)?;
                fields.extend(assignments);
                continue;
            }
            for pieces in brace::expand(word, self.budget)? {
                let chunks = self.pieces(pieces, false, state)?;
                self.split_and_glob(&chunks, state, &mut fields)?;
            }
        }
        Ok(fields)
    }

    fn split_and_glob(
        &mut self,
        chunks: &[Chunk<'_>],
        state: &State,
        fields: &mut Vec<String>,
    ) -> Walked {
        let separators = self.separators(state);
        let splittable: usize = chunks
            .iter()
            .map(|chunk| {
                if let Chunk::Expanded(text) = chunk {
                    text.len()
                } else {
                    0
                }
            })
            .sum();
        self.budget
            .spend(splittable * (Budget::ITEM / 2 + separators.len()))?;
        if splittable > 0 && gap::has_gap(separators) {
            fields.push(gap::unknown_words());
            return Ok(());
        }
        for field in fields::split(chunks, separators) {
            match field {
                Field::Plain(text) => fields.push(text),
                Field::Glob(glob) => fields.extend(glob::expand(
                    &glob,
                    &state.directory,
                    state.options.glob,
                    self.budget,
                )?),
            }
        }
        Ok(())
    }

    /// `$IFS`, which a shell never inherits.
    pub(super) fn separators<'a>(&self, state: &'a State) -> &'a str {
        self.assigned_text("IFS", state)
            .unwrap_or(DEFAULT_SEPARATORS)
    }

    /// Expands a word where it is neither split nor a glob.
    pub(super) fn text(&mut self, word: &[Part], state: &mut State) -> Walked<String> {
        Ok(fields::text(&self.chunks(word, false, state)?))
    }

    /// Expands text as the body of a here-document.
    pub(super) fn document(&mut self, text: &str, state: &mut State) -> Walked<String> {
        match parse::document(text, self.budget) {
            Ok(word) => Ok(fields::text(&self.chunks(&word, true, state)?)),
            // Bash runs the substitutions before the fault, then gives up.
            Err(Unreadable::Syntax { .. }) => self
                .record_hidden(&["<<".to_owned()], text, state)
                .map(|()| UNKNOWN.to_string()),
            Err(limit) => Err(limit),
        }
    }

    pub(super) fn chunks<'w>(
        &mut self,
        word: &'w [Part],
        quoted: bool,
        state: &mut State,
    ) -> Walked<Vec<Chunk<'w>>> {
        self.pieces(word.iter().map(Piece::from).collect(), quoted, state)
    }

    fn pieces<'w>(
        &mut self,
        mut pieces: Vec<Piece<'w>>,
        quoted: bool,
        state: &mut State,
    ) -> Walked<Vec<Chunk<'w>>> {
        let mut chunks = Vec::with_capacity(pieces.len());
        if !quoted {
            self.tilde(&mut pieces, state, &mut chunks);
        }
        for piece in pieces {
            let first_new = chunks.len();
            match piece {
                Piece::Bare(text) => chunks.push(if quoted {
                    Chunk::Quoted(text)
                } else {
                    Chunk::Bare(text)
                }),
                Piece::Other(part) => {
                    self.in_frame(|walker| walker.part(part, quoted, state, &mut chunks))?
                }
            }
            self.budget.spend(
                chunks[first_new..]
                    .iter()
                    .map(|chunk| Budget::ITEM + chunk.text().len())
                    .sum(),
            )?;
        }
        Ok(chunks)
    }

    fn part<'w>(
        &mut self,
        part: &'w Part,
        quoted: bool,
        state: &mut State,
        chunks: &mut Vec<Chunk<'w>>,
    ) -> Walked {
        let substituted = |output: String| {
            let text = Cow::Owned(output.replace('\0', "").trim_end_matches('\n').to_owned());
            if quoted {
                Chunk::Quoted(text)
            } else {
                Chunk::Expanded(text)
            }
        };
        match part {
            Part::Bare(text) | Part::Quoted(text) => chunks.push(Chunk::Quoted(text.into())),
            Part::DoubleQuoted(inside) if inside.is_empty() => {
                chunks.push(Chunk::Quoted("".into()))
            }
            Part::DoubleQuoted(inside) => chunks.extend(self.chunks(inside, true, state)?),
            Part::Parameter(parameter) => chunks.extend(self.parameter(parameter, quoted, state)?),
            Part::Substitution(body) => chunks.push(substituted(self.substitution(body, state)?)),
            Part::Backquoted(code) => {
                let run = |walker: &mut Self, child| {
                    walker.run_code(
                        &["`".to_owned()],
                        code,
                        Dialect::Bash,
                        without_errexit(child),
                    )
                };
                chunks.push(substituted(self.output_of(state, run)?));
            }
            Part::ProcessOutput(body) => {
                let output = self.substitution(body, state)?;
                chunks.push(Chunk::Quoted(self.new_descriptor(&output).into()));
            }
            Part::ProcessInput(body) => {
                let stdin = Stream::of(&self.origins.derived_from(&self.stdin_or_gap(state)));
                self.output_of(state, |walker, child| {
                    walker.run(body, vec![State { stdin, ..child }])
                })?;
                chunks.push(Chunk::Quoted(self.new_descriptor("").into()));
            }
            Part::Arithmetic(expression) => {
                self.arithmetic(expression, state)?;
                chunks.push(Chunk::Quoted(NUMBER.to_string().into()));
            }
            Part::Assignment(assignment) => {
                chunks.push(Chunk::Quoted(self.as_argument(assignment, state)?.into()))
            }
        }
        Ok(())
    }

    fn substitution(&mut self, body: &Command, state: &State) -> Walked<String> {
        // `$(<file)` is a command of no words that prints the file.
        let reads_file = matches!(body, Command::Simple(simple) if simple.words.is_empty());
        let output = self.output_of(state, |walker, child| {
            walker.run(body, vec![without_errexit(child)])
        })?;
        Ok(if reads_file {
            UNKNOWN.to_string()
        } else {
            output
        })
    }

    /// An array's elements are left out here, and assigned once the builtin has declared it.
    fn as_argument(&mut self, assignment: &Assignment, state: &mut State) -> Walked<String> {
        let Assigned::Scalar(value) = &assignment.value else {
            return Ok(assignment.name.clone());
        };
        Ok(format!(
            "{}{}={}",
            assignment.name,
            if assignment.appends { "+" } else { "" },
            self.text(value, state)?
        ))
    }

    /// Moves a leading `~` or `name=~` from `pieces` to `chunks`, as the directory that it stands
    /// for.
    fn tilde<'w>(&self, pieces: &mut Vec<Piece<'w>>, state: &State, chunks: &mut Vec<Chunk<'w>>) {
        if !pieces
            .iter()
            .any(|piece| matches!(piece, Piece::Bare(text) if text.contains('~')))
        {
            return;
        }
        let bare_text = |piece: &Piece<'_>| {
            if let Piece::Bare(text) = piece {
                Some(text.to_string())
            } else {
                None
            }
        };
        let leading: Vec<String> = pieces.iter().map_while(bare_text).collect();
        let text = leading.concat();
        let Some((before, after)) = text.split_once('~') else {
            return;
        };
        let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let is_placed = before.is_empty() || before.strip_suffix('=').is_some_and(is_name);
        let is_whole = !rest.is_empty() || leading.len() == pieces.len();
        if is_placed
            && is_whole
            && let Some(directory) = self.home_of(user, state)
        {
            chunks.extend([
                Chunk::Quoted(format!("{before}{directory}").into()),
                Chunk::Bare(rest.to_owned().into()),
            ]);
            pieces.drain(..leading.len());
        }
    }

    fn home_of(&self, user: &str, state: &State) -> Option<String> {
        let variable = match user {
            "" => "HOME",
            "+" | "0" => "PWD",
            "-" => "OLDPWD",
            _ => {
                // A static binary cannot load the name service's modules, so the file is read
                // directly.
                let accounts = fs::read_to_string("/etc/passwd").ok()?;
                self.budget.note(16 * Budget::ITEM);
                let account = accounts
                    .lines()
                    .find(|account| account.split(':').next() == Some(user))?;
                return account.split(':').nth(5).map(str::to_owned);
            }
        };
        Some(self.scalar(variable, state))
    }
}

fn without_errexit(mut state: State) -> State {
    state.options.errexit = false;
    state
}

/// The text of a word that has nothing to expand, as most have.
pub(super) fn plain_text(word: &Word) -> Option<&str> {
    if let [Part::Quoted(text)] = word.as_slice() {
        return Some(text);
    }
    let is_plain = |text: &&str| {
        !text.contains(['{', '~']) && !fields::may_be_glob(text) && !gap::has_gap(text)
    };
    bare(word).filter(|text| matches!(*text, "[" | "{}") || is_plain(text))
}
