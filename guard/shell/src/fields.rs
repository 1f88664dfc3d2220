//! Word splitting: from the expanded stretches of a word to its fields.

use std::borrow::Cow;
use std::mem;

use super::gap::{self, NUMBER, SPLITS};
use super::pattern;

/// A stretch of a word after its expansions, with what is still to happen to it.
pub enum Chunk<'a> {
    /// Nothing more.
    Quoted(Cow<'a, str>),
    /// Unquoted text, which may be a glob.
    Bare(Cow<'a, str>),
    /// The result of an unquoted expansion, which splits and may be a glob.
    Expanded(Cow<'a, str>),
    /// The end of one element of `"$@"`.
    Break,
}

impl Chunk<'_> {
    pub fn text(&self) -> &str {
        match self {
            Self::Quoted(text) | Self::Bare(text) | Self::Expanded(text) => text,
            Self::Break => " ",
        }
    }
}

pub const DEFAULT_SEPARATORS: &str = " \t\n";

/// The word where it is not split, as in an assignment.
pub fn text(chunks: &[Chunk<'_>]) -> String {
    let text: String = chunks.iter().map(Chunk::text).collect();
    if gap::has_gap(&text) {
        text.replace(SPLITS, "")
    } else {
        text
    }
}

/// The word as a pattern, in which only unquoted characters are special.
pub fn pattern(chunks: &[Chunk<'_>]) -> String {
    let mut pattern = String::new();
    for chunk in chunks {
        match chunk {
            Chunk::Quoted(text) => pattern::push_escaped(&mut pattern, text),
            unquoted => pattern.push_str(unquoted.text()),
        }
    }
    pattern
}

pub enum Field {
    Plain(String),
    Glob(String),
}

pub fn may_be_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', '('])
}

/// Splits a word at the characters of `$IFS`.
pub fn split(chunks: &[Chunk<'_>], separators: &str) -> Vec<Field> {
    let mut splitter = Splitter::default();
    for chunk in chunks {
        match chunk {
            Chunk::Quoted(text) => {
                pattern::push_escaped(splitter.open(), text);
            }
            Chunk::Bare(text) => text
                .chars()
                .for_each(|character| splitter.push_unquoted(character)),
            Chunk::Expanded(text) => text
                .chars()
                .for_each(|character| splitter.push_expanded(character, separators)),
            Chunk::Break => splitter.close(),
        }
    }
    splitter.close();
    splitter.fields
}

#[derive(Default)]
struct Splitter {
    fields: Vec<Field>,
    /// The field so far, written as a pattern.
    current: Option<String>,
    is_glob: bool,
    /// White space has just ended a field, so a separator such as `:` makes no empty one.
    after_white_space: bool,
}

impl Splitter {
    fn open(&mut self) -> &mut String {
        self.after_white_space = false;
        self.current.get_or_insert_default()
    }

    fn close(&mut self) {
        let is_glob = mem::take(&mut self.is_glob);
        let field = |text: String| {
            if is_glob {
                Field::Glob(text)
            } else {
                Field::Plain(pattern::unescape(&text))
            }
        };
        self.fields.extend(self.current.take().map(field));
    }

    fn push_unquoted(&mut self, character: char) {
        self.is_glob |= may_be_glob(character.encode_utf8(&mut [0; 4]));
        match character {
            SPLITS => {}
            '\\' => self.open().push_str("\\\\"),
            _ if gap::is_gap(character) && character != NUMBER => {
                self.open().extend([character, SPLITS])
            }
            _ => self.open().push(character),
        }
    }

    fn push_expanded(&mut self, character: char, separators: &str) {
        if gap::is_gap(character) || !separators.contains(character) {
            self.push_unquoted(character);
        } else if DEFAULT_SEPARATORS.contains(character) {
            self.after_white_space |= self.current.is_some();
            self.close();
        } else if !mem::take(&mut self.after_white_space) {
            self.open();
            self.close();
        }
    }
}
