//! Wildcard patterns that need no compiling, since the guard starts once for every command.

use std::fmt;

use serde::{Deserialize, Serialize};

/// `*` is any text, slashes included, `?` is one character, `{a,b}` is either, and `\` quotes.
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
        match split_alternatives(pattern) {
            Some((before, alternatives, after)) => {
                alternatives.split(',').any(|choice| Self::pattern_matches(&[before, choice, after].concat(), text))
            }
            None => wildcards_match(pattern, text),
        }
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Splits around the first innermost pair of braces.
fn split_alternatives(pattern: &str) -> Option<(&str, &str, &str)> {
    let mut open = None;
    let mut bytes = pattern.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match (byte, open) {
            (b'\\', _) => _ = bytes.next(),
            (b'{', _) => open = Some(index),
            (b'}', Some(open)) => return Some((&pattern[..open], &pattern[open + 1..index], &pattern[index + 1..])),
            _ => {}
        }
    }
    None
}

/// Only the latest `*` is ever retried, which bounds the work by the product of the lengths.
fn wildcards_match(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut retry = None;
    loop {
        let matched = match pattern.next() {
            Some('*') if pattern.as_str().is_empty() => return true,
            Some('*') => {
                retry = Some((pattern.clone(), text.clone()));
                true
            }
            Some('?') => text.next().is_some(),
            Some('\\') => text.next() == pattern.next().or(Some('\\')),
            Some(literal) => text.next() == Some(literal),
            None if text.as_str().is_empty() => return true,
            None => false,
        };
        if !matched {
            let Some((after_star, rest)) = &mut retry else { return false };
            if rest.next().is_none() {
                return false;
            }
            (pattern, text) = (after_star.clone(), rest.clone());
        }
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
            ("{ns,namespace{,s}}", "namespaces", true),
            ("{ns,namespace{,s}}", "name", false),
            (r"\{a,b\}\*", "{a,b}*", true),
            (r"a\*", "ab", false),
            ("", "", true),
        ] {
            assert_eq!(Glob::new(pattern).matches(text), expected, "{pattern} on {text}");
        }
    }
}
