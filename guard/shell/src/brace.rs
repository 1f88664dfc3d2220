//! Brace expansion: `{a,b}` and `{1..9}`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use super::gap::{NUMBER, UNKNOWN};
use super::limits::{Budget, MAX_DEPTH, Unreadable};
use super::syntax::{Part, is_name_byte};

/// A longer sequence of numbers becomes one unknown number.
const MAX_SEQUENCE_LENGTH: u64 = 256;

/// A stretch of a word after brace expansion.
#[derive(Clone)]
pub enum Piece<'a> {
    Bare(Cow<'a, str>),
    Other(&'a Part),
}

impl<'a> From<&'a Part> for Piece<'a> {
    fn from(part: &'a Part) -> Self {
        if let Part::Bare(text) = part {
            Self::Bare(text.into())
        } else {
            Self::Other(part)
        }
    }
}

type Words<'a> = Vec<Vec<Piece<'a>>>;

pub fn expand<'a>(word: &'a [Part], budget: &Budget) -> Result<Words<'a>, Unreadable> {
    if !word
        .iter()
        .any(|part| matches!(part, Part::Bare(text) if text.contains('{')))
    {
        return Ok(vec![word.iter().map(Piece::from).collect()]);
    }
    let pieces = cut_at_braces(word, budget)?;
    Braces {
        groups: find_groups(&pieces),
        pieces,
        budget,
    }
    .expand_all()
}

/// Braces expand before anything else, so `$x{a,b}` and `{$,}x` make names that the parser never
/// saw.
fn hide_new_names(word: &mut [Piece<'_>]) {
    for index in 1..word.len() {
        let Piece::Bare(next) = &word[index] else {
            continue;
        };
        let joins = match &word[index - 1] {
            Piece::Bare(text) => text.ends_with('$'),
            Piece::Other(Part::Parameter(parameter)) => {
                !parameter.braced && next.bytes().next().is_some_and(is_name_byte)
            }
            Piece::Other(_) => false,
        };
        if joins {
            word[index - 1..=index].fill(Piece::Bare(UNKNOWN.to_string().into()));
        }
    }
}

/// Gives each unquoted brace and comma a piece of its own.
fn cut_at_braces<'a>(word: &'a [Part], budget: &Budget) -> Result<Vec<Piece<'a>>, Unreadable> {
    const MARKS: [char; 3] = ['{', ',', '}'];
    let mut pieces = Vec::new();
    for part in word {
        let Part::Bare(text) = part else {
            pieces.push(Piece::Other(part));
            continue;
        };
        for run in text.split_inclusive(MARKS) {
            budget.spend(2 * Budget::ITEM)?;
            let (text, mark) = run.split_at(run.strip_suffix(MARKS).unwrap_or(run).len());
            pieces.extend(
                [text, mark]
                    .into_iter()
                    .filter(|text| !text.is_empty())
                    .map(|text| Piece::Bare(text.into())),
            );
        }
    }
    Ok(pieces)
}

/// For each `{` that is closed, the positions of its commas and then of its `}`.
fn find_groups(pieces: &[Piece<'_>]) -> BTreeMap<usize, Vec<usize>> {
    let mut groups = BTreeMap::new();
    let mut open: Vec<(usize, Vec<usize>)> = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        let Piece::Bare(text) = piece else { continue };
        match (text.as_ref(), open.last_mut()) {
            ("{", _) => open.push((index, Vec::new())),
            (",", Some((_, ends))) => ends.push(index),
            ("}", Some((_, ends))) => {
                ends.push(index);
                groups.extend(open.pop());
            }
            _ => {}
        }
    }
    groups
}

struct Braces<'a, 'b> {
    pieces: Vec<Piece<'a>>,
    groups: BTreeMap<usize, Vec<usize>>,
    budget: &'b Budget,
}

impl<'a> Braces<'a, '_> {
    fn expand_all(&self) -> Result<Words<'a>, Unreadable> {
        let mut words = self.expand(0..self.pieces.len(), 0)?;
        words.iter_mut().for_each(|word| hide_new_names(word));
        Ok(words)
    }

    fn expand(&self, range: Range<usize>, depth: usize) -> Result<Words<'a>, Unreadable> {
        if depth > MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        let mut words = vec![Vec::new()];
        let mut index = range.start;
        while index < range.end {
            let Some((choices, closing)) = self.choices(index, depth)? else {
                self.budget.spend(words.len() * Budget::ITEM)?;
                words
                    .iter_mut()
                    .for_each(|word| word.push(self.pieces[index].clone()));
                index += 1;
                continue;
            };
            let mut product = Vec::new();
            for word in &words {
                for choice in &choices {
                    self.budget
                        .spend((1 + word.len() + choice.len()) * Budget::ITEM)?;
                    product.push([word.as_slice(), choice].concat());
                }
            }
            words = product;
            index = closing + 1;
        }
        Ok(words)
    }

    /// What the group that opens at `index` stands for, and where it closes.
    fn choices(
        &self,
        index: usize,
        depth: usize,
    ) -> Result<Option<(Words<'a>, usize)>, Unreadable> {
        let Some(ends) = self.groups.get(&index) else {
            return Ok(None);
        };
        if let &[closing] = ends.as_slice() {
            let [Piece::Bare(inside)] = &self.pieces[index + 1..closing] else {
                return Ok(None);
            };
            let words = |items: Vec<String>| {
                items
                    .into_iter()
                    .map(|item| vec![Piece::Bare(item.into())])
                    .collect()
            };
            return Ok(sequence(inside).map(|items| (words(items), closing)));
        }
        let mut choices = Vec::new();
        let mut previous = index;
        for &end in ends {
            choices.extend(self.expand(previous + 1..end, depth + 1)?);
            previous = end;
        }
        Ok(Some((choices, previous)))
    }
}

/// The items of `1..9`, `a..e` or `10..0..2`.
fn sequence(inside: &str) -> Option<Vec<String>> {
    const WIDEST: usize = 20;
    let (first, rest) = inside.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    let between = |from: i64, to: i64| {
        let direction = if from <= to { 1 } else { -1 };
        (0..=from.abs_diff(to) / step)
            .map(move |count| i128::from(from) + direction * i128::from(count * step))
    };

    if let (&[from], &[to]) = (first.as_bytes(), last.as_bytes())
        && from.is_ascii_alphabetic()
        && to.is_ascii_alphabetic()
    {
        return Some(
            between(from.into(), to.into())
                .map(|letter| char::from(letter as u8).to_string())
                .collect(),
        );
    }
    let from: i64 = first.parse().ok()?;
    let to: i64 = last.parse().ok()?;
    let is_padded =
        |number: &str| number.len() > 1 && number.trim_start_matches('-').starts_with('0');
    let width = if is_padded(first) || is_padded(last) {
        first.len().max(last.len())
    } else {
        0
    };
    if from.abs_diff(to) / step >= MAX_SEQUENCE_LENGTH || width > WIDEST {
        return Some(vec![NUMBER.to_string()]);
    }
    Some(
        between(from, to)
            .map(|number| format!("{number:0width$}"))
            .collect(),
    )
}
