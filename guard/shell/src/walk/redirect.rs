//! Redirections, and what a command reads through them.

use std::mem;
use std::path::PathBuf;
use std::rc::Rc;

use super::{States, Walked, Walker};
use crate::gap::{self, UNKNOWN};
use crate::state::{State, Stream};
use crate::step::{Access, Redirection, Step};
use crate::syntax::{Redirect, Target, Word};

/// Where a command's redirections send its standard streams.
#[derive(Default)]
struct Streams {
    stdin: Option<Stream>,
    stdout: Option<Sink>,
}

enum Sink {
    File { path: PathBuf, access: Access },
    Elsewhere,
}

impl Walker<'_> {
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        mut state: State,
        run: impl FnOnce(&mut Self, State) -> Walked<States>,
    ) -> Walked<States> {
        let Streams { stdin, stdout } = self.open(redirects, &mut state)?;
        let outer_stdin = stdin.map(|stdin| mem::replace(&mut state.stdin, stdin));
        let captures = matches!(stdout, Some(Sink::File { .. }));
        let outer_output = stdout
            .is_some()
            .then(|| mem::replace(&mut state.output, captures.then(Rc::default)));

        let mut states = run(self, state)?;
        if let Some(Sink::File { path, access }) = stdout {
            self.remember(
                path,
                access,
                states.first().and_then(|state| state.output.as_deref()),
            );
        }
        for state in &mut states {
            if let Some(stdin) = &outer_stdin {
                state.stdin = stdin.clone();
            }
            if let Some(output) = &outer_output {
                state.output = output.clone();
            }
        }
        Ok(states)
    }

    /// `exec` with only redirections.
    pub(super) fn redirect_for_good(
        &mut self,
        redirects: &[Redirect],
        state: &mut State,
    ) -> Walked {
        if let Some(stdin) = self.open(redirects, state)?.stdin {
            state.stdin = stdin;
        }
        Ok(())
    }

    fn open(&mut self, redirects: &[Redirect], state: &mut State) -> Walked<Streams> {
        let mut streams = Streams::default();
        for Redirect { descriptor, target } in redirects {
            let (stream, access) = match target {
                Target::Read(word) => (self.open_file(word, Access::Read, state)?, Access::Read),
                Target::Append(word) => {
                    (self.open_file(word, Access::Append, state)?, Access::Append)
                }
                Target::Truncate(word) => (
                    self.open_file(word, Access::Truncate, state)?,
                    Access::Truncate,
                ),
                Target::Duplicate(word) => (self.duplicate(word, state)?, Access::Read),
                Target::HereString(word) => {
                    (Stream::of(&(self.text(word, state)? + "\n")), Access::Read)
                }
                Target::HereDocument { body, expands } => {
                    let body = body.get().map_or("", String::as_str);
                    self.budget.spend(body.len())?;
                    (
                        if *expands {
                            Stream::of(&self.document(body, state)?)
                        } else {
                            Stream::of(body)
                        },
                        Access::Read,
                    )
                }
            };
            match (descriptor, &stream) {
                (Some(0 | 1), Stream::File(path)) if *descriptor == standard_descriptor(path) => {}
                (Some(0), _) => streams.stdin = Some(stream),
                (Some(1), Stream::File(path)) => {
                    let writes_file = access != Access::Read && !path.starts_with("/dev/");
                    let file = if writes_file {
                        self.resolve(path, state)
                    } else {
                        None
                    };
                    streams.stdout =
                        Some(file.map_or(Sink::Elsewhere, |path| Sink::File { path, access }));
                }
                (Some(number), _) => {
                    let text = self.stream_text(&stream).map(Rc::from);
                    self.descriptors
                        .extend(text.map(|text| (format!("/dev/fd/{number}"), text)));
                }
                (None, _) => {}
            }
        }
        Ok(streams)
    }

    fn open_file(&mut self, word: &Word, access: Access, state: &mut State) -> Walked<Stream> {
        let paths = self.fields(std::slice::from_ref(word), state)?;
        for path in &paths {
            self.record_redirect(path, access, state)?;
        }
        Ok(Stream::File(
            paths.first().map_or("", String::as_str).into(),
        ))
    }

    /// `>&2` copies a descriptor, but `>&log` opens a file.
    fn duplicate(&mut self, word: &Word, state: &mut State) -> Walked<Stream> {
        let target = self.text(word, state)?;
        let number = target.trim_end_matches('-');
        if number
            .chars()
            .all(|digit| digit.is_ascii_digit() || gap::is_gap(digit))
        {
            return Ok(Stream::File(format!("/dev/fd/{number}").into()));
        }
        self.record_redirect(&target, Access::Truncate, state)?;
        Ok(Stream::File(target.into()))
    }

    fn record_redirect(&mut self, path: &str, access: Access, state: &State) -> Walked {
        self.record(Step::Redirect(Redirection {
            access,
            path: self.word(path)?,
            directory: self.known_directory(state),
        }))
    }

    fn remember(&mut self, path: PathBuf, access: Access, output: Option<&String>) {
        match output.filter(|output| !gap::has_gap(output)) {
            Some(output) if access == Access::Append => {
                self.written.entry(path).or_default().push_str(output)
            }
            Some(output) => _ = self.written.insert(path, output.clone()),
            None => _ = self.written.remove(&path),
        }
    }

    /// Gives `text` a path, as a process substitution does.
    pub(super) fn new_descriptor(&mut self, text: &str) -> String {
        let path = format!("/dev/fd/{}", 63 + self.descriptors.len());
        self.descriptors.insert(path.clone(), text.into());
        path
    }

    /// What standard input holds, if it is a pipe or a here-document.
    pub(super) fn stdin_text<'a>(&'a self, state: &'a State) -> Option<&'a str> {
        self.stream_text(&state.stdin)
    }

    /// As `stdin_text`, with a gap for a file or for inherited input.
    pub(super) fn stdin_or_gap(&self, state: &State) -> String {
        let text = self
            .stdin_text(state)
            .map_or_else(|| UNKNOWN.to_string(), str::to_owned);
        self.budget.note(text.len());
        text
    }

    /// What `path` holds, if it is another name for a pipe or a here-document.
    pub(super) fn piped_text<'a>(&'a self, path: &str, state: &'a State) -> Option<&'a str> {
        if standard_descriptor(path) == Some(0) {
            self.stdin_text(state)
        } else {
            self.descriptor_text(path)
        }
    }

    fn stream_text<'a>(&'a self, stream: &'a Stream) -> Option<&'a str> {
        if let Stream::File(path) = stream {
            self.descriptor_text(path)
        } else {
            stream.unread()
        }
    }

    fn descriptor_text(&self, path: &str) -> Option<&str> {
        self.descriptors.get(path).map(|text| &**text)
    }
}

fn standard_descriptor(path: &str) -> Option<u32> {
    match path {
        "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0" => Some(0),
        "/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1" => Some(1),
        _ => None,
    }
}
