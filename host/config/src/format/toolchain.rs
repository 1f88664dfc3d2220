//! A tool by name and version, and the mirror that it comes from.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use scc_protocol::tools::SHIMMED_TOOLS;
use schemars::JsonSchema;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use url::Url;

use super::environment::is_word;

/// What version managers and conda-forge call the tools that have a shorter name here.
const OTHER_NAMES: [(&str, &str); 6] = [
    ("cargo", "rust"),
    ("golang", "go"),
    ("mvn", "maven"),
    ("nodejs", "node"),
    ("openjdk", "java"),
    ("python3", "python"),
];

/// A tool such as `uv`, or a tool and the start of its version, such as `node@22`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Toolchain {
    name: String,
    version: Option<String>,
}

impl Toolchain {
    /// An empty version, `*` and `latest` all mean the newest.
    pub fn new(name: &str, version: &str) -> Result<Self, String> {
        let name = name.trim().to_ascii_lowercase();
        let name = OTHER_NAMES
            .iter()
            .find(|(other, _)| *other == name)
            .map_or(&*name, |(_, usual)| usual);
        let version = version
            .trim()
            .trim_start_matches('v')
            .trim_end_matches(".*")
            .trim_end_matches(".x");
        let version = Some(version).filter(|it| !matches!(*it, "" | "*" | "latest"));
        if !is_word(name, "-_.") || name.len() > 64 {
            return Err(format!(
                "{name:?} is not the name of a tool, such as `node`"
            ));
        }
        if SHIMMED_TOOLS.contains(&name) {
            return Err(format!(
                "`{name}` cannot be a toolchain, because a sandbox always runs its image's own"
            ));
        }
        match version {
            Some(version) if !is_word(version, "-_.") || version.len() > 32 => Err(format!(
                "{version:?} is not a version of `{name}`; write its first numbers, such as `22` or `3.12`"
            )),
            _ => Ok(Self {
                name: name.to_owned(),
                version: version.map(String::from),
            }),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `None` means the newest.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }
}

impl FromStr for Toolchain {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, version) = text
            .trim()
            .split_once(['@', '=', ' '])
            .unwrap_or((text, ""));
        Self::new(name, version.trim_start_matches('='))
    }
}

impl TryFrom<String> for Toolchain {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Toolchain> for String {
    fn from(toolchain: Toolchain) -> Self {
        toolchain.to_string()
    }
}

impl fmt::Display for Toolchain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.version
            .iter()
            .try_for_each(|version| write!(f, "@{version}"))
    }
}

/// A list such as `[node@22, uv]`, or a map such as `{node: "22"}`.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(with = "WrittenToolchains")]
pub struct Toolchains(pub Vec<Toolchain>);

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it only describes the two forms to the schema")]
enum WrittenToolchains {
    List(Vec<Toolchain>),
    Map(BTreeMap<String, String>),
}

impl Deref for Toolchains {
    type Target = [Toolchain];

    fn deref(&self) -> &[Toolchain] {
        &self.0
    }
}

/// An untagged enum would read YAML's `3.10` as the number 3.1. This asks the parser for the text.
impl<'de> Deserialize<'de> for Toolchains {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListOrMap)
    }
}

struct ListOrMap;

impl<'de> Visitor<'de> for ListOrMap {
    type Value = Toolchains;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list such as `[node@22, uv]`")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Toolchains, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Toolchains)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Toolchains, A::Error> {
        let mut toolchains = Vec::new();
        while let Some((name, version)) = map.next_entry::<String, Option<String>>()? {
            toolchains.push(
                Toolchain::new(&name, &version.unwrap_or_default()).map_err(de::Error::custom)?,
            );
        }
        Ok(Toolchains(toolchains))
    }
}

/// The address of a conda channel, without credentials.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Mirror(String);

impl Mirror {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Mirror {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(&text) {
            Ok(url)
                if url.scheme() == "https"
                    && url.username().is_empty()
                    && url.password().is_none() =>
            {
                Ok(Self(url.as_str().trim_end_matches('/').to_owned()))
            }
            _ => Err(
                "not an `https://` address without credentials, such as `https://mirror.example.com/conda-forge`",
            ),
        }
    }
}
