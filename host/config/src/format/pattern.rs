//! Shell-style patterns, matched without regard to case.
//!
//! A launch tries thousands of patterns against a few names, once. Compiling them, as `globset`
//! does, would cost far more than all the matching.

use std::fmt;

use scc_protocol::policy::Glob;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `*` is any text, `?` one character, `[a-z]` and `[!a]` a class, and `{a,b}` either. Case is ignored.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "Glob", into = "String")]
#[schemars(with = "String")]
pub struct Pattern {
    written: String,
    folded: String,
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.folded
    }

    pub fn matches(&self, text: &str) -> bool {
        Glob::pattern_matches(&self.folded, &fold(text))
    }

    /// For a repository's address: `*` stays within one segment, and `**` spans any number.
    pub fn matches_segments(&self, path: &str) -> bool {
        let path = fold(path);
        let text: Vec<&str> = path.split('/').collect();
        // `reached[n]`: the pattern so far can consume exactly `n` segments.
        let mut reached = vec![false; text.len() + 1];
        reached[0] = true;
        for part in self.folded.trim_end_matches(".git").split('/') {
            if part == "**" {
                (1..reached.len()).for_each(|n| reached[n] |= reached[n - 1]);
            } else {
                (1..reached.len()).rev().for_each(|n| {
                    reached[n] = reached[n - 1] && Glob::pattern_matches(part, text[n - 1])
                });
                reached[0] = false;
            }
        }
        reached[text.len()]
    }
}

impl From<String> for Pattern {
    fn from(written: String) -> Self {
        Self {
            folded: fold(&written),
            written,
        }
    }
}

/// Matching gives up on too many alternatives, and a block list would then let through what it names.
impl TryFrom<Glob> for Pattern {
    type Error = String;

    fn try_from(written: Glob) -> Result<Self, String> {
        if Glob::is_too_complex(written.as_str()) {
            return Err(format!(
                "`{written}` has too many alternatives; split it into several"
            ));
        }
        Ok(written.to_string().into())
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.written
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.written.trim())
    }
}

pub(super) fn fold(text: &str) -> String {
    text.trim().to_lowercase()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn pattern(text: &str) -> Pattern {
        text.to_owned().into()
    }

    #[test]
    fn case_and_outer_space_are_ignored() {
        assert!(pattern(" *-BETA ").matches("Tracer-beta"));
        assert!(pattern("å?[").matches("ÅÄ["));
        assert!(!pattern("*.x.com").matches("x.com"));
    }

    #[test]
    fn a_single_star_stays_in_its_segment() {
        assert!(pattern("github.com/acme/**").matches_segments("github.com/acme/a/b"));
        assert!(pattern("github.com/**/b").matches_segments("github.com/b"));
        assert!(!pattern("github.com/acme/*").matches_segments("github.com/acme/a/b"));
        assert!(!pattern("github.com/acme/**").matches_segments("github.com/acme-evil/a"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_globset(written in r"(\*?([ab.?]|\[!?(a|a-c|bc)\]|\{a,bc\}|\\a)){0,4}\*?", text in "[abc.]{0,5}") {
            let oracle = globset::Glob::new(&written).unwrap().compile_matcher();
            prop_assert_eq!(Glob::pattern_matches(&written, &text), oracle.is_match(&text));
        }
    }
}
