//! What shell text can do, in the form that the rules judge.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// One thing that the text can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A program or builtin runs. A wrapper such as `sudo` is one step, and its command the next.
    Run(Invocation),
    /// Code runs that the text does not show.
    Hidden(HiddenCode),
    /// A file is opened.
    Redirect(Redirection),
}

/// A command after expansion.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    /// The program, then its arguments.
    pub argv: Vec<Word>,
    /// Where it runs, if that is known. An earlier step may have yet to create the directory.
    pub directory: Option<PathBuf>,
    /// The variables that the text exports to it, on top of the inherited environment.
    pub env: BTreeMap<String, Word>,
    pub stdin: Input,
    /// Whether it runs only if the command listed before it has succeeded, as after `&&`.
    pub follows_success: bool,
}

impl Invocation {
    /// The invocation for an argv that is already final, as a shim or the gate sees it.
    pub fn from_argv<S: AsRef<OsStr>>(
        argv: impl IntoIterator<Item = S>,
        directory: Option<PathBuf>,
    ) -> Self {
        let argv = argv
            .into_iter()
            .map(|arg| Word::Known(arg.as_ref().to_string_lossy().into_owned()))
            .collect();
        Self {
            argv,
            directory,
            ..Self::default()
        }
    }

    /// The program's file name, which `"$dir"/git` shows as plainly as `/usr/bin/git` does.
    pub fn program(&self) -> Option<&str> {
        let first = self.argv.first()?;
        first
            .suffix()
            .rsplit_once('/')
            .map(|(_, name)| name)
            .or(first.known())
    }

    pub fn args(&self) -> &[Word] {
        self.argv.get(1..).unwrap_or_default()
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, word) in self.argv.iter().enumerate() {
            let separator = if index == 0 { "" } else { " " };
            write!(out, "{separator}{}", shell_words::quote(&word.to_string()))?;
        }
        Ok(())
    }
}

/// An argument, as far as the text shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    Known(String),
    Partial(Partial),
}

/// A word with gaps that are filled only when the command runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partial {
    /// The text around the gaps: `a${x}b` is `["a", "b"]`, and `$x` is `["", ""]`.
    pub pieces: Vec<String>,
    /// Whether it may become any number of arguments, as an unquoted `$x` may.
    pub splits: bool,
    /// Whether each gap is a number, such as `$$` or `$((n + 1))`.
    pub numeric: bool,
    /// The command whose output fills each gap. For the `{}` of `find -exec`, that `find`.
    /// Its own standard input has a source too, back through a pipeline of any usual length.
    pub source: Option<Arc<Invocation>>,
}

impl Word {
    /// One argument about which nothing is known.
    pub fn unknown() -> Self {
        Self::Partial(Partial {
            pieces: vec![String::new(); 2],
            splits: false,
            numeric: false,
            source: None,
        })
    }

    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Known(text) => Some(text),
            Self::Partial(_) => None,
        }
    }

    /// The text before, between and after the gaps.
    pub fn pieces(&self) -> &[String] {
        match self {
            Self::Known(text) => std::slice::from_ref(text),
            Self::Partial(partial) => &partial.pieces,
        }
    }

    /// The text that the word is sure to start with.
    pub fn prefix(&self) -> &str {
        self.pieces().first().map_or("", String::as_str)
    }

    /// The text that the word is sure to end with.
    pub fn suffix(&self) -> &str {
        self.pieces().last().map_or("", String::as_str)
    }
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self::Known(text.to_owned())
    }
}

/// Shows each gap as an ellipsis.
impl fmt::Display for Word {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.pieces().join("…"))
    }
}

/// What a command reads on its standard input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Input {
    /// Whatever the text itself was started with.
    #[default]
    Inherited,
    File(Word),
    /// A here-document, a here-string or a pipe.
    Text(Word),
}

/// Code that is computed at run time: `eval "$(x)"`, `x | sh`, `"$program" arg`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HiddenCode {
    /// The command that runs it.
    pub runner: Invocation,
    /// Every command whose output goes into the code, directly or through other commands.
    pub producers: Vec<Arc<Invocation>>,
}

/// A redirection to or from a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirection {
    pub access: Access,
    pub path: Word,
    pub directory: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Writes, and keeps what is there: `>>` and `<>`.
    Append,
    Truncate,
}
