//! Named actions that the host may run for a project.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::map::Map;
use super::parse::or_default;
use super::settings::Within;

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;

/// Fixed commands that `scc dev` runs on the host.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "`commands`, `logs` or `health_checks`"
)]
pub struct DevEnvironment {
    /// Actions for `scc dev run`.
    #[serde(deserialize_with = "or_default")]
    commands: Map<String, DevEntry>,
    /// Actions for `scc dev logs`.
    #[serde(deserialize_with = "or_default")]
    logs: Map<String, DevEntry>,
    /// Actions for `scc dev health`.
    #[serde(deserialize_with = "or_default")]
    health_checks: Map<String, DevEntry>,
}

impl DevEnvironment {
    pub fn actions(&self) -> impl Iterator<Item = DevAction> {
        let maps = [&self.commands, &self.logs, &self.health_checks];
        DevActionKind::ALL
            .into_iter()
            .zip(maps)
            .flat_map(|(kind, entries)| {
                entries.iter().map(move |(name, entry)| DevAction {
                    kind,
                    name: name.clone(),
                    argv: entry.argv.0.clone(),
                    working_directory: entry
                        .working_directory
                        .clone()
                        .unwrap_or_else(|| ".".into()),
                    timeout_seconds: entry
                        .timeout_seconds
                        .map_or(DEFAULT_TIMEOUT_SECONDS, |seconds| seconds.0),
                    description: entry.description.clone().unwrap_or_default(),
                    agent_callable: entry.agent_callable,
                })
            })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an action with an `argv` list")]
struct DevEntry {
    /// The program and its arguments. No shell reads them.
    argv: Argv,
    /// Relative to the workspace, and inside it.
    working_directory: Option<String>,
    /// When the action's process group is killed.
    timeout_seconds: Option<Within<1, 3600>>,
    /// Shown by `scc dev status`.
    description: Option<String>,
    /// Let the agent ask the host to run it.
    #[serde(default)]
    agent_callable: bool,
}

/// The program and its arguments. No shell reads them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>")]
struct Argv(Vec<String>);

impl TryFrom<Vec<String>> for Argv {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        if words.is_empty() || words.iter().any(String::is_empty) {
            return Err("list the program and its arguments, none of them empty");
        }
        Ok(Self(words))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DevActionKind {
    Command,
    Log,
    HealthCheck,
}

impl DevActionKind {
    pub const ALL: [Self; 3] = [Self::Command, Self::Log, Self::HealthCheck];

    pub fn id(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::Log => "log",
            Self::HealthCheck => "health_check",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DevAction {
    #[serde(skip)]
    pub kind: DevActionKind,
    pub name: String,
    pub argv: Vec<String>,
    pub working_directory: String,
    pub timeout_seconds: u64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub agent_callable: bool,
}
