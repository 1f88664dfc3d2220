//! The one syntax of every pattern that a user writes. It needs no compiling, since the guard
//! starts once for every command.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Bounds the work, and the depth of recursion, of one match.
const MAX_EXPANSIONS: usize = 2048;

/// `*` is any text, slashes included, `?` is one character, `[a-z]` and `[!a]` are classes, `{a,b}` is
/// either, and `\` quotes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Glob(String);

impl Glob {
    pub fn new(pattern: impl Into<String>) -> Self {
        Self(pattern.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, text: &str) -> bool {
        Self::pattern_matches(&self.0, text)
    }

    pub fn pattern_matches(pattern: &str, text: &str) -> bool {
        expands_to_match(pattern, text, wildcards_and_classes_match, &mut {
            MAX_EXPANSIONS
        })
    }

    /// For patterns in a judged command, such as a refspec, where `[` may be an ordinary character.
    pub fn matches_without_classes(pattern: &str, text: &str) -> bool {
        expands_to_match(pattern, text, wildcards_match, &mut { MAX_EXPANSIONS })
    }

    /// Whether the pattern has so many alternatives that matching would give up on it.
    pub fn is_too_complex(pattern: &str) -> bool {
        let choices = |group: &str| group.matches(',').count() + 1;
        let combinations = pattern
            .split('{')
            .skip(1)
            .map(choices)
            .fold(1, usize::saturating_mul);
        combinations.saturating_mul(pattern.matches('{').count()) >= MAX_EXPANSIONS
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Tries each alternative of the first pair of braces, if the text before them can match at all.
fn expands_to_match(
    pattern: &str,
    text: &str,
    matches: fn(&str, &str) -> bool,
    expansions_left: &mut usize,
) -> bool {
    let Some((before, alternatives, after)) = split_alternatives(pattern) else {
        return matches(pattern, text);
    };
    matches(&[before, "*"].concat(), text)
        && alternatives.into_iter().any(|choice| {
            *expansions_left = expansions_left.saturating_sub(1);
            *expansions_left > 0
                && expands_to_match(
                    &[before, choice, after].concat(),
                    text,
                    matches,
                    expansions_left,
                )
        })
}

fn split_alternatives(pattern: &str) -> Option<(&str, Vec<&str>, &str)> {
    let mut open = 0;
    let mut start = 0;
    let mut depth = 0;
    let mut alternatives = Vec::new();
    let mut bytes = pattern.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => _ = bytes.next(),
            (b'{', 0) => (open, start, depth) = (index, index + 1, 1),
            (b'{', _) => depth += 1,
            (b',' | b'}', 1) => {
                alternatives.push(&pattern[start..index]);
                start = index + 1;
                if byte == b'}' {
                    return Some((&pattern[..open], alternatives, &pattern[start..]));
                }
            }
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

fn wildcards_match(pattern: &str, text: &str) -> bool {
    stars_match(pattern, text, consume)
}

fn wildcards_and_classes_match(pattern: &str, text: &str) -> bool {
    stars_match(pattern, text, |pattern, next| {
        match pattern
            .strip_prefix('[')
            .and_then(|it| class_matches(it, next))
        {
            Some((accepted, rest)) => accepted.then_some(rest),
            None => consume(pattern, next),
        }
    })
}

fn consume(pattern: &str, next: char) -> Option<&str> {
    match pattern.strip_prefix('\\') {
        Some(quoted) if !quoted.is_empty() => quoted.strip_prefix(next),
        _ => pattern.strip_prefix(['?', next]),
    }
}

/// Takes what follows a `[`. Says whether the class accepts the character, and gives the rest of the pattern.
/// `None` if the class never closes, which makes its bracket an ordinary character.
pub(super) fn class_matches(body: &str, wanted: char) -> Option<(bool, &str)> {
    let (negated, body) = body
        .strip_prefix(['!', '^'])
        .map_or((false, body), |body| (true, body));
    let (end, _) = body.char_indices().skip(1).find(|(_, c)| *c == ']')?;
    let mut members = body[..end].chars();
    let mut found = false;
    while let Some(low) = members.next() {
        let is_range = members.as_str().len() > 1 && members.as_str().starts_with('-');
        let high = if is_range { members.nth(1)? } else { low };
        found |= (low..=high).contains(&wanted);
    }
    Some((found != negated, &body[end + 1..]))
}

/// Whether all of `text` matches a pattern in which `*` is any text. The rest of the syntax is left to
/// `consume`, which drops a pattern's first element if that accepts the character.
///
/// Only the latest `*` is ever retried, which bounds the work by the product of the lengths.
fn stars_match(
    mut pattern: &str,
    mut text: &str,
    consume: impl Fn(&str, char) -> Option<&str>,
) -> bool {
    let mut retry = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            if rest.is_empty() {
                return true;
            }
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let Some(next) = text.chars().next() else {
            return pattern.is_empty();
        };
        if let Some(rest) = consume(pattern, next) {
            (pattern, text) = (rest, &text[next.len_utf8()..]);
            continue;
        }
        let Some((after_star, skipped)) = retry else {
            return false;
        };
        (pattern, text) = (after_star, &skipped[skipped.ceil_char_boundary(1)..]);
        retry = Some((pattern, text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_and_alternatives() {
        for (pattern, text, expected) in [
            ("release/*", "release/1/2", true),
            ("release/*", "released", false),
            ("*a*b", "xaab", true),
            ("*a*b", "xaaba", false),
            ("v?", "vä", true),
            ("v[0-9]*", "v1x", true),
            (r"\[a]", "[a]", true),
            ("{ns,namespace{,s}}", "namespaces", true),
            ("{ns,namespace{,s}}", "name", false),
            (r"\{a,b\}\*", "{a,b}*", true),
            (r"a\*", "ab", false),
            (r"a\?", "ab", false),
            (r"a\", r"a\", true),
            ("", "", true),
        ] {
            assert_eq!(
                Glob::new(pattern).matches(text),
                expected,
                "{pattern} on {text}"
            );
        }
    }
}
