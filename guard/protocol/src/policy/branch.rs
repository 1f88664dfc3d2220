//! The one way to name branches in a policy. The guard and the host both match with it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::glob::{Glob, class_matches};

/// A branch's name, with or without `refs/heads/`. `*` is any text, slashes included, `?` is one character,
/// `[0-9]` and `[!a]` are classes, and `{a,b}` is either.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(with = "String")
)]
#[serde(try_from = "String", into = "String")]
pub struct BranchPattern(String);

impl BranchPattern {
    /// `branch` is the name below `refs/heads/`.
    pub fn matches(&self, branch: &str) -> bool {
        Glob::pattern_matches(self.name(), branch)
    }

    fn name(&self) -> &str {
        self.0
            .strip_prefix("refs/heads/")
            .or(self.0.strip_prefix("heads/"))
            .unwrap_or(&self.0)
    }

    /// Why git would accept no name that matches, if so.
    fn flaw(&self) -> Option<&'static str> {
        let name = without_classes(self.name()).replace('\\', "");
        if name.is_empty() {
            Some("it is empty")
        } else if name.starts_with("refs/") {
            Some("branches are below `refs/heads/`")
        } else if name.contains('[') {
            Some("its `[` is not closed")
        } else if name.contains(|c: char| c.is_control() || " ~^:".contains(c)) {
            Some("a branch's name holds no space, `~`, `^` or `:`")
        } else if name
            .split('/')
            .any(|part| part.is_empty() || part.starts_with('.') || part.ends_with(".lock"))
            || name.contains("..")
            || name.ends_with('.')
        {
            Some("git allows no such name; for all that is below `release/`, write `release/*`")
        } else {
            None
        }
    }
}

/// The pattern with a plain letter in the place of each class.
fn without_classes(mut pattern: &str) -> String {
    let mut plain = String::new();
    while let Some((before, body)) = pattern.split_once('[')
        && let Some((_, rest)) = class_matches(body, 'a')
    {
        plain.extend([before, "a"]);
        pattern = rest;
    }
    plain + pattern
}

/// Two spellings of one name are equal.
impl PartialEq for BranchPattern {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl TryFrom<String> for BranchPattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let pattern = Self(written);
        if Glob::is_too_complex(&pattern.0) {
            return Err(format!(
                "`{pattern}` has too many alternatives; split it into several"
            ));
        }
        match pattern.flaw() {
            Some(flaw) => Err(format!("`{pattern}` can match no branch: {flaw}")),
            None => Ok(pattern),
        }
    }
}

impl FromStr for BranchPattern {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        written.to_owned().try_into()
    }
}

impl From<BranchPattern> for String {
    fn from(pattern: BranchPattern) -> Self {
        pattern.0
    }
}

impl fmt::Display for BranchPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_means_the_same_branches() {
        for (pattern, matching, other) in [
            ("refs/heads/release", "release", "refs/heads/release"),
            ("heads/release/*", "release/1/2", "release"),
            ("v/[0-9]*", "v/1.0", "v/next"),
            ("v[!0-9]", "vx", "v1"),
            ("v[^0-9]", "vx", "v1"),
            ("{main,v[12].?}", "v2.0", "v3.0"),
        ] {
            let pattern: BranchPattern = pattern.parse().unwrap();
            assert!(
                pattern.matches(matching) && !pattern.matches(other),
                "{pattern}"
            );
        }
    }

    #[test]
    fn what_can_match_no_branch_is_an_error() {
        for pattern in [
            "",
            "refs/heads/",
            "refs/tags/*",
            "release/",
            "/main",
            "^main$",
            "a, b",
            "v[0-9",
            "a..b",
            ".*",
        ] {
            assert!(pattern.parse::<BranchPattern>().is_err(), "{pattern}");
        }
    }
}
