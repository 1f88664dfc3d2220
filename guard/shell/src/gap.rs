//! Text with gaps.
//!
//! Whatever is known only at run time stands in a string as one character of Unicode's last
//! private-use plane. A gap thus survives assignment, quoting and a second parse by `eval` with no
//! help, and its number says which command's output it stands for. Input can hold such characters
//! too, so they move to a plane that Unicode leaves empty on the way in, and back on the way out.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::limits::Unreadable;
use super::step::{Input, Invocation, Partial, Word};

pub const UNKNOWN: char = '\u{100000}';
pub const NUMBER: char = '\u{100001}';
/// Follows a gap that was expanded without quotes, and so may be any number of words.
pub const SPLITS: char = '\u{100002}';
const FIRST_TRACED: u32 = 0x10_0003;
/// How far the characters of the last plane move, to plane 13.
const DISPLACEMENT: u32 = 0x3_0000;
const MAX_CHAIN_LENGTH: usize = 16;

/// Text from outside the walker, in a form that holds no gap.
pub fn from_outside(text: &str) -> Cow<'_, str> {
    if !has_gap(text) {
        return text.into();
    }
    let displace = |it: char| {
        if is_gap(it) {
            char::from_u32(u32::from(it).wrapping_sub(DISPLACEMENT)).unwrap_or(it)
        } else {
            it
        }
    };
    text.chars().map(displace).collect()
}

/// Undoes `from_outside`.
pub fn to_outside(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let restore = |it: char| {
        char::from_u32(u32::from(it) + DISPLACEMENT)
            .filter(|&moved| is_gap(moved))
            .unwrap_or(it)
    };
    text.chars().map(restore).collect()
}

pub fn is_gap(character: char) -> bool {
    character >= UNKNOWN
}

pub fn has_gap(text: &str) -> bool {
    // In UTF-8, this byte starts the characters of the last plane and no others.
    text.as_bytes().contains(&0xF4)
}

pub fn gaps(text: &str) -> impl Iterator<Item = char> {
    text.chars()
        .filter(|&character| is_gap(character) && character != SPLITS)
}

/// The gap that is all of `text`.
pub fn only_gap(text: &str) -> Option<char> {
    let mut characters = text.trim_end_matches(SPLITS).chars();
    characters
        .next()
        .filter(|&first| is_gap(first) && characters.next().is_none())
}

/// Any number of unknown words.
pub fn unknown_words() -> String {
    String::from_iter([UNKNOWN, SPLITS])
}

struct Origin {
    /// The command whose output this is. With none, it is a blend of its inputs.
    command: Option<Arc<Invocation>>,
    inputs: BTreeSet<char>,
}

/// Where each gap comes from.
#[derive(Default)]
pub struct Origins(Vec<Origin>);

impl Origins {
    /// A gap for the output of `command`, which has read `inputs`.
    pub fn output_of(
        &mut self,
        command: Invocation,
        inputs: BTreeSet<char>,
    ) -> Result<char, Unreadable> {
        self.add(Origin {
            command: Some(Arc::new(command)),
            inputs,
        })
        .ok_or(Unreadable::TooComplex)
    }

    /// A gap for something computed from `text`.
    pub fn derived_from(&mut self, text: &str) -> String {
        let inputs: BTreeSet<char> = gaps(text).filter(|&gap| self.get(gap).is_some()).collect();
        let traced = if inputs.is_empty() {
            None
        } else {
            self.add(Origin {
                command: None,
                inputs,
            })
        };
        traced.unwrap_or(UNKNOWN).to_string()
    }

    /// Text that stands for either of two. Blending into a blend leaves it as it is, so loops
    /// settle.
    pub fn either(&mut self, first: &str, second: &str) -> String {
        let is_number = |text: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == NUMBER)
        };
        if first == second {
            return first.to_owned();
        }
        if is_number(first) && is_number(second) {
            return NUMBER.to_string();
        }
        match only_gap(first)
            .and_then(Self::index)
            .and_then(|index| self.0.get_mut(index))
        {
            Some(Origin {
                command: None,
                inputs,
            }) => {
                inputs.extend(gaps(second));
                first.to_owned()
            }
            _ => self.derived_from(&[first, second].concat()),
        }
    }

    /// Every command whose output reaches `text`, and the number of links followed to find them.
    pub fn producers(&self, text: &str) -> (Vec<Arc<Invocation>>, usize) {
        let mut seen = BTreeSet::new();
        let mut waiting: Vec<char> = gaps(text).collect();
        let mut producers = Vec::new();
        let mut links = 0;
        while let Some(gap) = waiting.pop() {
            links += 1;
            if let Some(origin) = self.get(gap)
                && seen.insert(gap)
            {
                producers.extend(origin.command.clone());
                waiting.extend(&origin.inputs);
            }
        }
        (producers, links)
    }

    /// The command whose output `gap` stands for.
    pub fn source(&self, gap: char) -> Option<&Arc<Invocation>> {
        self.get(gap)?.command.as_ref()
    }

    /// The standard input of a command that becomes a source in its turn. A long chain of sources
    /// is cut, because dropping or comparing one would recurse as deep as a pipeline is long.
    pub fn chained_word(&self, text: &str) -> Word {
        let word = self.word(text);
        let chain = std::iter::successors(Some(&word), |word| match word {
            Word::Partial(Partial {
                source: Some(source),
                ..
            }) if let Input::Text(input) = &source.stdin => Some(input),
            _ => None,
        });
        if chain.count() > MAX_CHAIN_LENGTH {
            untraced_word(text)
        } else {
            word
        }
    }

    pub fn word(&self, text: &str) -> Word {
        let mut word = untraced_word(text);
        if let Word::Partial(partial) = &mut word
            && gaps(text).min() == gaps(text).max()
        {
            partial.source = gaps(text).next().and_then(|gap| self.source(gap).cloned());
        }
        word
    }

    fn add(&mut self, origin: Origin) -> Option<char> {
        let gap = char::from_u32(FIRST_TRACED + u32::try_from(self.0.len()).ok()?)?;
        self.0.push(origin);
        Some(gap)
    }

    fn index(gap: char) -> Option<usize> {
        u32::from(gap)
            .checked_sub(FIRST_TRACED)
            .map(|index| index as usize)
    }

    fn get(&self, gap: char) -> Option<&Origin> {
        self.0.get(Self::index(gap)?)
    }
}

/// A word with no source.
pub fn untraced_word(text: &str) -> Word {
    if !has_gap(text) {
        return Word::Known(to_outside(text));
    }
    let mut pieces: Vec<String> = text
        .replace(SPLITS, "")
        .split(is_gap)
        .map(to_outside)
        .collect();
    pieces.resize(pieces.len().max(2), String::new());
    let numeric = gaps(text).all(|gap| gap == NUMBER);
    Word::Partial(Partial {
        pieces,
        splits: text.contains(SPLITS),
        numeric,
        source: None,
    })
}
