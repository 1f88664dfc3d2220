//! Parameter expansion: `$name` and the forms of `${…}`.

use super::{Walked, Walker};
use crate::fields::{self, Chunk};
use crate::gap::{self, NUMBER, SPLITS, UNKNOWN};
use crate::limits::Budget;
use crate::pattern::Pattern;
use crate::state::{State, Value};
use crate::syntax::{Fallback, Operator, Parameter, Part, Side, bare};

/// A pattern is tried at each position of a value, so a longer value becomes a gap instead.
const MAX_SEARCHED_LENGTH: usize = 512;

/// What a parameter holds.
enum Held {
    /// Neither the text nor the environment sets it, though a startup file might.
    Absent,
    Unset,
    One(String),
    /// `$@` and `${name[@]}`, or with `joined`, `$*` and `${name[*]}`.
    Many {
        elements: Vec<String>,
        joined: bool,
    },
}

impl Walker<'_> {
    pub(super) fn parameter<'w>(
        &mut self,
        parameter: &'w Parameter,
        quoted: bool,
        state: &mut State,
    ) -> Walked<Vec<Chunk<'w>>> {
        let subscript = parameter
            .subscript
            .as_ref()
            .map(|subscript| self.text(subscript, state))
            .transpose()?;
        let held = if parameter.indirect {
            self.indirect(&parameter.name, subscript.as_deref(), state)?
        } else {
            self.held(&parameter.name, subscript.as_deref(), state)?
        };
        let held = match &parameter.operator {
            None => held,
            Some(Operator::Fallback { kind, colon, word }) => {
                return self.fallback(&parameter.name, held, (*kind, *colon, word), quoted, state);
            }
            Some(operator) => self.transform(&parameter.name, held, operator, state)?,
        };
        Ok(self.held_chunks(held, quoted, state))
    }

    fn held_chunks(&self, held: Held, quoted: bool, state: &State) -> Vec<Chunk<'static>> {
        let chunk = |text: String| {
            if quoted {
                Chunk::Quoted(text.into())
            } else {
                Chunk::Expanded(text.into())
            }
        };
        match held {
            Held::Absent => vec![chunk(UNKNOWN.to_string())],
            Held::Unset => vec![chunk(String::new())],
            Held::One(text) => vec![chunk(text)],
            Held::Many {
                elements,
                joined: true,
            } if quoted => {
                let separator: String = self.separators(state).chars().take(1).collect();
                vec![chunk(elements.join(&separator).replace(SPLITS, ""))]
            }
            Held::Many { elements, .. } => elements
                .into_iter()
                .flat_map(|text| [Chunk::Break, chunk(text)])
                .skip(1)
                .collect(),
        }
    }

    fn held(&mut self, name: &str, subscript: Option<&str>, state: &mut State) -> Walked<Held> {
        let arguments = state.arguments.get(1..).unwrap_or_default();
        let all = |elements: Vec<String>, sign: &str| Held::Many {
            elements,
            joined: sign == "*",
        };
        if let Ok(index) = name.parse() {
            return Ok(nth(&state.arguments, index));
        }
        Ok(match (name, subscript) {
            ("@" | "*", _) => {
                self.budget.spend(
                    arguments
                        .iter()
                        .map(|argument| Budget::ITEM + argument.len())
                        .sum(),
                )?;
                all(arguments.to_vec(), name)
            }
            ("#", _) => Held::One(count(arguments)),
            ("?" | "$" | "!", _) => Held::One(NUMBER.to_string()),
            (_, subscript) => {
                let key = subscript
                    .filter(|key| !matches!(*key, "@" | "*"))
                    .map(|key| self.key(name, key, state))
                    .transpose()?;
                match (self.value(name, state), key.as_deref(), subscript) {
                    (None, None, Some(sign)) => all(vec![gap::unknown_words()], sign),
                    (None, ..) => Held::Absent,
                    (Some(value), None, Some(sign)) => all(value.elements(), sign),
                    (Some(value), key, _) => element(value, key.unwrap_or("0")),
                }
            }
        })
    }

    fn indirect(&mut self, name: &str, subscript: Option<&str>, state: &mut State) -> Walked<Held> {
        if let Some(sign @ ("@" | "*")) = subscript {
            let keys = match self.value(name, state) {
                Some(Value::Array(entries))
                    if !entries.iter().any(|(_, element)| element.contains(SPLITS)) =>
                {
                    entries.into_iter().map(|(key, _)| key).collect()
                }
                _ => vec![gap::unknown_words()],
            };
            return Ok(Held::Many {
                elements: keys,
                joined: sign == "*",
            });
        }
        match self.held(name, subscript, state)? {
            Held::One(target) if !gap::has_gap(&target) => {
                let (name, subscript) = self.name_and_subscript(&target, state)?;
                self.held(name, subscript.as_deref(), state)
            }
            _ => Ok(Held::One(UNKNOWN.to_string())),
        }
    }

    fn fallback<'w>(
        &mut self,
        name: &str,
        held: Held,
        (kind, colon, word): (Fallback, bool, &'w [Part]),
        quoted: bool,
        state: &mut State,
    ) -> Walked<Vec<Chunk<'w>>> {
        // The word is expanded whether or not it is needed, so that its commands are always listed.
        let chunks = self.chunks(word, quoted, state)?;
        let is_set = match &held {
            Held::Absent | Held::Unset => Some(false),
            Held::One(text) => is_filled(text, colon),
            Held::Many { elements, .. } if elements.is_empty() => Some(false),
            Held::Many { elements, .. } => is_filled(&elements.concat(), colon),
        };
        let held = match (kind, is_set) {
            (Fallback::Alternative, Some(true))
            | (Fallback::Default | Fallback::Assign, Some(false)) => {
                if kind == Fallback::Assign {
                    self.set(name, fields::text(&chunks), state)?;
                }
                let splitting = |chunk| {
                    if let Chunk::Bare(text) = chunk {
                        Chunk::Expanded(text)
                    } else {
                        chunk
                    }
                };
                let empty = (quoted && chunks.is_empty()).then(|| Chunk::Quoted("".into()));
                return Ok(chunks.into_iter().map(splitting).chain(empty).collect());
            }
            (Fallback::Alternative, Some(false)) => Held::Unset,
            (Fallback::Alternative, None) => {
                Held::One(self.origins.derived_from(&fields::text(&chunks)))
            }
            // With `${name:?}` the shell stops instead of using an empty value.
            (Fallback::Error, Some(false)) => Held::Absent,
            (Fallback::Default | Fallback::Assign, None) if matches!(held, Held::One(_)) => {
                let value = fields::text(&self.held_chunks(held, true, state));
                Held::One(self.origins.derived_from(&(value + &fields::text(&chunks))))
            }
            _ => held,
        };
        Ok(self.held_chunks(held, quoted, state))
    }

    fn transform(
        &mut self,
        name: &str,
        held: Held,
        operator: &Operator,
        state: &mut State,
    ) -> Walked<Held> {
        match operator {
            Operator::Length => Ok(Held::One(match held {
                Held::Many { elements, .. } => count(&elements),
                Held::One(text) if !gap::has_gap(&text) => text.chars().count().to_string(),
                _ => NUMBER.to_string(),
            })),
            Operator::Trim {
                side,
                longest,
                pattern,
            } => {
                let pattern = self.pattern(pattern, state)?;
                self.map(held, |walker, text| {
                    walker.trim(text, pattern.as_deref(), *side, *longest)
                })
            }
            Operator::Replace {
                anchor,
                all,
                pattern,
                with,
            } => {
                let pattern = self.pattern(pattern, state)?;
                let with = self.text(with, state)?;
                self.map(held, |walker, text| {
                    walker.replace(text, pattern.as_deref(), &with, *anchor, *all)
                })
            }
            Operator::Slice { offset, length } => {
                let offset = self.integer(offset, state)?;
                let length = length
                    .as_ref()
                    .map_or(Ok(Some(i64::MAX)), |length| self.integer(length, state))?;
                self.slice(name, held, offset.zip(length), state)
            }
            Operator::Case { upper, all } => self.map(held, |_, text| {
                let (changed, kept) = text.split_at(if *all {
                    text.len()
                } else {
                    text.ceil_char_boundary(1)
                });
                Ok(Some(
                    if *upper {
                        changed.to_uppercase()
                    } else {
                        changed.to_lowercase()
                    } + kept,
                ))
            }),
            Operator::Other(word) => {
                self.text(word, state)?;
                self.map(held, |walker, text| match bare(word) {
                    Some("@Q") => Ok(Some(shell_words::quote(text).into_owned())),
                    Some("@P") => walker
                        .one_level_in(|walker| walker.document(text, state))
                        .map(Some),
                    _ => Ok(None),
                })
            }
            Operator::Fallback { .. } => Ok(held),
        }
    }

    /// Applies `change` to each known element. Where it gives `None`, the result is a gap.
    fn map(
        &mut self,
        held: Held,
        mut change: impl FnMut(&mut Self, &str) -> Walked<Option<String>>,
    ) -> Walked<Held> {
        let mut changed = |text: &str| {
            let known = if gap::has_gap(text) {
                None
            } else {
                change(self, text)?
            };
            let splits = text.matches(SPLITS).next().unwrap_or_default();
            Ok(known.unwrap_or_else(|| self.origins.derived_from(text) + splits))
        };
        Ok(match held {
            Held::Absent => Held::Absent,
            Held::Unset => Held::One(changed("")?),
            Held::One(text) => Held::One(changed(&text)?),
            Held::Many { elements, joined } => Held::Many {
                elements: elements
                    .iter()
                    .map(|text| changed(text))
                    .collect::<Walked<_>>()?,
                joined,
            },
        })
    }

    fn pattern(&mut self, word: &[Part], state: &mut State) -> Walked<Option<String>> {
        let pattern = fields::pattern(&self.chunks(word, false, state)?);
        Ok((!gap::has_gap(&pattern)).then_some(pattern))
    }

    fn is_searchable(&self, text: &str) -> bool {
        text.len() <= MAX_SEARCHED_LENGTH && self.budget.is_ample()
    }

    fn trim(
        &self,
        text: &str,
        pattern: Option<&str>,
        side: Side,
        longest: bool,
    ) -> Walked<Option<String>> {
        let Some(pattern) = pattern else {
            return Ok(None);
        };
        if !self.is_searchable(text) {
            return Ok(None);
        }
        let pattern = Pattern::new(pattern, self.budget)?;
        let text = text.chars().collect::<Vec<_>>();
        let mut lengths = Vec::new();
        match side {
            Side::Start => lengths.extend(pattern.prefix_lengths(&text, self.budget)?),
            Side::End => {
                for length in 0..=text.len() {
                    let matched = pattern
                        .prefix_lengths(&text[text.len() - length..], self.budget)?
                        .next_back();
                    lengths.extend(matched.filter(|&matched| matched == length));
                }
            }
        }
        let cut = if longest {
            lengths.last()
        } else {
            lengths.first()
        }
        .copied()
        .unwrap_or(0);
        Ok(Some(
            if side == Side::Start {
                &text[cut..]
            } else {
                &text[..text.len() - cut]
            }
            .iter()
            .collect(),
        ))
    }

    fn replace(
        &self,
        text: &str,
        pattern: Option<&str>,
        with: &str,
        anchor: Option<Side>,
        all: bool,
    ) -> Walked<Option<String>> {
        // In a replacement, `&` may stand for the match.
        let Some(written) = pattern else {
            return Ok(None);
        };
        if !self.is_searchable(text) || with.contains('&') {
            return Ok(None);
        }
        if let Some(side) = anchor {
            let kept = self.trim(text, pattern, side, true)?.unwrap_or_default();
            let matched = kept.len() < text.len()
                || Pattern::new(written, self.budget)?.matches("", self.budget)?;
            let with = if matched { with } else { "" };
            return Ok(Some(
                if side == Side::Start {
                    [with, &kept]
                } else {
                    [&kept, with]
                }
                .concat(),
            ));
        }
        let pattern = Pattern::new(written, self.budget)?;
        let text = text.chars().collect::<Vec<_>>();
        let mut replaced = String::new();
        let mut rest = text.as_slice();
        while let Some(&first) = rest.first() {
            let length = pattern
                .prefix_lengths(rest, self.budget)?
                .next_back()
                .unwrap_or(0);
            rest = &rest[length.max(1)..];
            if length == 0 {
                replaced.push(first);
                continue;
            }
            self.budget.spend(with.len())?;
            replaced.push_str(with);
            if !all {
                break;
            }
        }
        replaced.extend(rest);
        Ok(Some(replaced))
    }

    fn slice(
        &mut self,
        name: &str,
        held: Held,
        bounds: Option<(i64, i64)>,
        state: &State,
    ) -> Walked<Held> {
        let Held::Many {
            mut elements,
            joined,
        } = held
        else {
            return self.map(held, |_, text| {
                Ok(bounds.map(|bounds| {
                    sliced(&text.chars().collect::<Vec<_>>(), bounds)
                        .iter()
                        .collect()
                }))
            });
        };
        if matches!(name, "@" | "*") {
            elements.splice(..0, state.arguments.first().cloned());
        }
        let bounds = if elements.iter().any(|element| element.contains(SPLITS)) {
            None
        } else {
            bounds
        };
        let elements = match bounds {
            Some(bounds) => sliced(&elements, bounds).to_vec(),
            None => vec![gap::unknown_words()],
        };
        Ok(Held::Many { elements, joined })
    }
}

/// Whether a value counts as set, if that is known.
fn is_filled(text: &str, colon: bool) -> Option<bool> {
    let is_surely_filled = text
        .chars()
        .any(|character| !gap::is_gap(character) || character == NUMBER);
    (is_surely_filled || text.is_empty()).then_some(is_surely_filled || !colon)
}

fn count(elements: &[String]) -> String {
    if elements.iter().any(|element| element.contains(SPLITS)) {
        NUMBER.to_string()
    } else {
        elements.len().to_string()
    }
}

/// After an element that splits, positions are unknown.
fn nth(elements: &[String], index: usize) -> Held {
    match elements
        .iter()
        .take(index.saturating_add(1))
        .position(|element| element.contains(SPLITS))
    {
        Some(last) if last + 1 == elements.len() => Held::One(elements[last].replace(SPLITS, "")),
        Some(_) => Held::One(UNKNOWN.to_string()),
        None => elements.get(index).cloned().map_or(Held::Unset, Held::One),
    }
}

fn element(value: Value, key: &str) -> Held {
    let entries = match value {
        Value::Unset => return Held::Unset,
        Value::Text(text) if key == "0" => return Held::One(text),
        Value::Text(text) => vec![("0".to_owned(), text)],
        Value::Array(entries) => entries,
    };
    let found = match key
        .strip_prefix('-')
        .and_then(|back| back.parse::<usize>().ok())
    {
        _ if gap::has_gap(key) || entries.iter().any(|(_, element)| element.contains(SPLITS)) => {
            Some(UNKNOWN.to_string())
        }
        Some(back) => entries
            .into_iter()
            .rev()
            .nth(back.saturating_sub(1))
            .map(|(_, element)| element),
        None => entries
            .into_iter()
            .find(|(own, _)| own == key)
            .map(|(_, element)| element),
    };
    found.map_or(Held::Unset, Held::One)
}

/// A negative offset or length counts from the end.
fn sliced<T>(items: &[T], (offset, length): (i64, i64)) -> &[T] {
    let total = items.len() as i64;
    let start = if offset < 0 { total + offset } else { offset };
    let end = if length < 0 {
        total + length
    } else {
        start.saturating_add(length).min(total)
    };
    usize::try_from(start)
        .ok()
        .zip(usize::try_from(end).ok())
        .and_then(|(start, end)| items.get(start..end))
        .unwrap_or_default()
}
