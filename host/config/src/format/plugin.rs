//! Plugin ids, and how patterns apply to them.

use std::fmt;

use scc_protocol::policy::Glob;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pattern::{Pattern, fold};

/// The marketplace that exists without being defined.
pub const OFFICIAL_MARKETPLACE: &str = "claude-plugins-official";

/// A name that is safe as a path segment and as a key in an agent's settings.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema,
)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn official_marketplace() -> Self {
        Self(OFFICIAL_MARKETPLACE.into())
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let name = written.trim();
        let plain = name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'));
        if plain {
            Ok(Self(name.into()))
        } else {
            Err(format!(
                "`{written}` is not a name: use letters, digits, `.`, `_` and `-`"
            ))
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A plugin: `name@marketplace`, `@marketplace/name`, or a bare name.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct PluginRef {
    pub name: Name,
    pub marketplace: Option<Name>,
}

impl PluginRef {
    /// A bare name takes the only marketplace there is. With several it has no meaning.
    pub fn normalise<'a>(
        &self,
        mut marketplaces: impl Iterator<Item = &'a Name>,
    ) -> Option<PluginId> {
        let marketplace = match (&self.marketplace, marketplaces.next(), marketplaces.next()) {
            (Some(only), _, _) | (None, Some(only), None) => only.clone(),
            (None, None, _) => Name::official_marketplace(),
            (None, Some(_), Some(_)) => return None,
        };
        Some(PluginId {
            name: self.name.clone(),
            marketplace,
        })
    }
}

impl TryFrom<String> for PluginRef {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let (name, marketplace) = split(written.trim());
        let part = |text: &str| {
            Name::try_from(text.to_owned()).map_err(|_| {
                format!("`{written}` is not a plugin id: write `name@marketplace` in letters, digits, `.`, `_` and `-`")
            })
        };
        Ok(Self {
            name: part(name)?,
            marketplace: marketplace.map(part).transpose()?,
        })
    }
}

impl fmt::Display for PluginRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)?;
        self.marketplace
            .iter()
            .try_for_each(|marketplace| write!(f, "@{marketplace}"))
    }
}

/// The name and the marketplace of an id or of a pattern.
fn split(text: &str) -> (&str, Option<&str>) {
    let scoped = text
        .strip_prefix('@')
        .and_then(|rest| rest.split_once('/'))
        .map(|(marketplace, name)| (name, marketplace));
    scoped
        .or_else(|| text.split_once('@'))
        .map_or((text, None), |(name, marketplace)| {
            (name, Some(marketplace))
        })
}

/// A plugin in its one normal form, `name@marketplace`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct PluginId {
    pub name: Name,
    pub marketplace: Name,
}

impl PluginId {
    /// The plugin that ships inside `scc` and is never fetched.
    pub fn built_in() -> Self {
        Self {
            name: Name("scc-safety-net".into()),
            marketplace: Name("sandboxed-code-official".into()),
        }
    }

    /// A pattern with no marketplace is compared with the name alone.
    pub fn first_match<'a>(
        &self,
        patterns: impl IntoIterator<Item = &'a Pattern>,
    ) -> Option<&'a Pattern> {
        let name = fold(self.name.as_str());
        let marketplace = fold(self.marketplace.as_str());
        patterns.into_iter().find(|pattern| {
            let (for_name, for_marketplace) = split(pattern.as_str());
            Glob::pattern_matches(for_name, &name)
                && for_marketplace
                    .is_none_or(|pattern| Glob::pattern_matches(pattern, &marketplace))
        })
    }
}

impl fmt::Display for PluginId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.marketplace)
    }
}

impl From<PluginId> for String {
    fn from(id: PluginId) -> Self {
        id.to_string()
    }
}
