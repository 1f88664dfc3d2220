//! Header and environment values, which may hold a token.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

pub const REDACTED: &str = "[redacted]";

/// Text that may hold `${VAR}`. Literal values are never printed.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Secret(String);

impl Secret {
    /// As written. It must not reach any output.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// What is safe to print: a lone reference, such as `Bearer ${TOKEN}`, and nothing else.
    pub fn shown(&self) -> &str {
        let value = self.0.strip_prefix("Bearer ").unwrap_or(&self.0);
        match next_reference(value) {
            Some(Reference {
                before: "",
                fallback: None,
                after: "",
                ..
            }) => &self.0,
            _ => REDACTED,
        }
    }

    /// The text with each variable filled in, or the name of one that is unset.
    pub fn expand(&self, lookup: impl Fn(&str) -> Option<String>) -> Result<String, &str> {
        let mut expanded = String::new();
        let mut rest = self.0.as_str();
        while let Some(Reference {
            before,
            name,
            fallback,
            after,
        }) = next_reference(rest)
        {
            expanded += before;
            expanded += &lookup(name).or(fallback.map(String::from)).ok_or(name)?;
            rest = after;
        }
        Ok(expanded + rest)
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.shown())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown().fmt(f)
    }
}

/// One `${NAME}` or `${NAME:-fallback}`, and the text around it.
struct Reference<'a> {
    before: &'a str,
    name: &'a str,
    fallback: Option<&'a str>,
    after: &'a str,
}

fn next_reference(text: &str) -> Option<Reference<'_>> {
    let (before, rest) = text.split_once("${")?;
    let (inner, after) = rest.split_once('}')?;
    let (name, fallback) = inner
        .split_once(":-")
        .map_or((inner, None), |(name, fallback)| (name, Some(fallback)));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(Reference {
        before,
        name,
        fallback,
        after,
    })
}

/// The names of the variables that the text refers to.
pub(super) fn variables(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(next_reference(text), |reference| {
        next_reference(reference.after)
    })
    .map(|reference| reference.name)
}

/// The address without its credentials and query, either of which can be a token.
pub fn shown_url(url: &str) -> String {
    let (url, query) = url
        .split_once('?')
        .map_or((url, String::new()), |(url, _)| {
            (url, format!("?{REDACTED}"))
        });
    let Some((scheme, rest)) = url.split_once("://") else {
        return format!("{url}{query}");
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!(
        "{scheme}://{}{query}",
        &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
    )
}

/// A command's arguments, without those that look like credentials.
pub fn shown_arguments(arguments: &[String]) -> Vec<String> {
    let redacted = scc_protocol::event::redact(&shell_words::join(arguments));
    shell_words::split(&redacted).unwrap_or_else(|_| vec![REDACTED.into()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_reference_is_shown() {
        assert_eq!(Secret::from("Bearer ${TOKEN}").shown(), "Bearer ${TOKEN}");
        for literal in ["hunter2", "${A}hunter2", "${A:-hunter2}", "hunter2 ${A}"] {
            assert_eq!(Secret::from(literal).shown(), REDACTED);
        }
        assert_eq!(
            shown_url("https://me:hunter2@x.test/a@b?key=hunter2"),
            "https://x.test/a@b?[redacted]"
        );
    }

    #[test]
    fn an_unset_variable_is_named() {
        let lookup = |name: &str| (name == "A").then(|| "1".to_owned());
        assert_eq!(Secret::from("${A}-${B:-2}").expand(lookup).unwrap(), "1-2");
        assert_eq!(Secret::from("${A}${B}").expand(lookup), Err("B"));
    }
}
