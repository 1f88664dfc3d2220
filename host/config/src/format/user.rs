//! The developer's own `config.json`, and the machine's pin.

use std::collections::BTreeMap;
use std::path::PathBuf;

use scc_base::error::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::org::{Defaults, Delegation, Marketplaces, SchemaVersion, Security};
use super::parse::{Document, Syntax};
use super::provider::ProviderChoice;

/// The developer's settings. With no organisation, `security`, `defaults`, `delegation` and
/// `marketplaces` have the authority that they have in an organisation's file.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "scc's settings")]
pub struct UserFile {
    /// A hint for editors.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    pub config_version: Option<SchemaVersion>,
    /// Set by `scc setup`.
    pub organization_source: Option<OrgSource>,
    /// The team, set by `scc team switch`.
    pub selected_profile: Option<String>,
    /// The agent, set by `scc provider set`.
    pub selected_provider: Option<ProviderChoice>,
    /// Leave the organisation out, if it allows that.
    pub standalone: bool,
    /// The team last launched in each workspace.
    pub workspace_team_map: BTreeMap<PathBuf, String>,
    /// Preferences.
    pub overrides: Overrides,
    /// As in an organisation's file.
    pub security: Security,
    /// As in an organisation's file.
    pub defaults: Defaults,
    /// As in an organisation's file.
    pub delegation: Option<Delegation>,
    /// As in an organisation's file.
    pub marketplaces: Marketplaces,
    /// Written by scc-cli, and without effect.
    pub cache: Value,
    /// Written by scc-cli, and without effect.
    pub hooks: Value,
    /// Written by scc-cli, and without effect.
    pub onboarding_seen: Value,
}

impl UserFile {
    /// The file, and a warning for each key that means nothing.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<(Self, Vec<String>)> {
        Document::decode(name, bytes, Syntax::Json)?.parse_leniently()
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Overrides {
    /// Where the workspace picker starts.
    pub workspace_base: Option<PathBuf>,
}

/// Where the organisation's file is, and how to sign in there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `url`, with an optional `auth`")]
pub struct OrgSource {
    /// An HTTPS address, a GitHub or GitLab shorthand, or an absolute path.
    pub url: String,
    /// Where the token comes from: `env:VARIABLE` or `command:PROGRAM`.
    pub auth: Option<Auth>,
    /// The header that carries the token, if not `Authorization`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth_header: Option<String>,
}

/// Where a token comes from: `env:VARIABLE` or `command:PROGRAM ARGUMENTS`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub enum Auth {
    Variable(String),
    Command(String),
}

impl TryFrom<String> for Auth {
    type Error = &'static str;

    /// The error does not repeat the text, which may be the token itself.
    fn try_from(spec: String) -> std::result::Result<Self, Self::Error> {
        match spec
            .split_once(':')
            .map(|(kind, rest)| (kind.trim(), rest.trim()))
        {
            Some(("env", name)) if !name.is_empty() => Ok(Self::Variable(name.into())),
            Some(("command", line)) if !line.is_empty() => Ok(Self::Command(line.into())),
            _ => Err("say where the token is, as `env:VARIABLE` or `command:PROGRAM`"),
        }
    }
}

impl From<Auth> for String {
    fn from(auth: Auth) -> Self {
        match auth {
            Auth::Variable(name) => format!("env:{name}"),
            Auth::Command(line) => format!("command:{line}"),
        }
    }
}

/// A root-owned file that fixes the organisation for every user of a machine.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an `organization_source`")]
pub struct MachineFile {
    pub organization_source: OrgSource,
    /// Whether a copy in the user's cache, which they can rewrite, may stand in for the address.
    #[serde(default)]
    pub allow_cached_copy: bool,
}
