//! The keys that every layer may set. To add one, give it a field in `with_settings!` and a line
//! in `resolve::resolve`; parsing, the schemas and `scc config explain` follow.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::provider::Provider;

/// Declares a struct with its own fields and the shared keys. `#[serde(flatten)]` would do the
/// same, but its errors name neither the line nor the key.
macro_rules! with_settings {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        with_settings! {
            @declare $(#[$meta])* $name { $($own)* }
            /// What the sandbox can reach. A lower layer can only tighten it.
            network_policy: Option<scc_protocol::policy::NetworkMode>,
            /// Hosts that the proxy lets through: `host`, `*.domain` or `host:port`.
            allowed_hosts: Vec<scc_protocol::policy::HostPattern>,
            /// Hosts that are refused under every network policy.
            blocked_hosts: Vec<scc_protocol::policy::HostPattern>,
            /// The agents that may run. A lower layer can only narrow the list.
            allowed_providers: Option<Vec<super::provider::Provider>>,
            /// MCP servers to give the agent.
            additional_mcp_servers: Vec<super::mcp::McpServer>,
            /// The guard's policy. A lower layer can only tighten it.
            safety_net: super::safety_net::SafetyNet,
            /// How long a session lasts, and how it resumes.
            session: super::settings::SessionSettings,
            /// When a conversation hands off to a fresh one.
            handoff: super::settings::HandoffSettings,
            /// Actions that the host runs by name.
            dev_environment: super::dev::DevEnvironment,
            /// Limits on memory and processes.
            sandbox: super::settings::SandboxSettings,
            /// The project's image, variables, masks and ports.
            environment: super::environment::EnvironmentSettings,
            /// What checkpoints keep, and for how long.
            checkpoints: super::settings::CheckpointSettings,
            /// What the host fetches and pushes for the agent.
            remotes: super::settings::RemoteSettings,
            /// Which of the developer's and the project's agent files apply.
            carry_in: super::settings::CarryInSettings,
            /// The version of each agent to install.
            agent_versions: super::settings::AgentVersions,
        }
    };
    (@declare $(#[$meta:meta])* $name:ident { $($own:tt)* } $($(#[$doc:meta])* $key:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub struct $name {
            $($own)*
            $($(#[$doc])* #[serde(default, deserialize_with = "super::parse::or_default")] pub $key: $type,)*
        }

        impl From<&$name> for super::settings::Settings {
            fn from(file: &$name) -> Self {
                Self { $($key: file.$key.clone(),)* }
            }
        }
    };
}
pub(super) use with_settings;

with_settings! {
    /// The shared keys of one layer.
    pub struct Settings {}
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "session settings, such as `timeout_hours`"
)]
pub struct SessionSettings {
    /// The sandbox stops after this long. A lower layer can only shorten it.
    pub timeout_hours: Option<Hours>,
    /// Resume the workspace's latest session without asking.
    pub auto_resume: Option<bool>,
}

/// A positive number of hours, which may have a fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64")]
pub struct Hours(Duration);

impl Hours {
    const MAX: f64 = 24.0 * 366.0;

    pub fn duration(self) -> Duration {
        self.0
    }

    fn number(self) -> f64 {
        self.0.as_secs_f64() / 3600.0
    }
}

impl TryFrom<f64> for Hours {
    type Error = String;

    fn try_from(hours: f64) -> Result<Self, String> {
        if hours > 0.0 && hours <= Self::MAX {
            Ok(Self(Duration::from_secs_f64(hours * 3600.0)))
        } else {
            Err(format!(
                "{hours} is not a number of hours above 0 and up to {}",
                Self::MAX
            ))
        }
    }
}

/// Scripts compare whole hours as integers.
impl Serialize for Hours {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.number() {
            whole if whole.fract() == 0.0 => serializer.serialize_u64(whole as u64),
            hours => serializer.serialize_f64(hours),
        }
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} h", self.number())
    }
}

/// When a fresh conversation takes over from one whose context is filling.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "hand-off settings, such as `threshold`"
)]
pub struct HandoffSettings {
    /// Set to false for no hand-offs at all. Any layer can switch it off.
    pub enabled: Option<bool>,
    /// Set to false to write the document and only show a banner. Any layer can switch it off.
    pub automatic: Option<bool>,
    /// Once a layer has set it, a lower one can only reduce it.
    pub threshold: Option<Threshold>,
}

/// A fraction of the context window, above 0 and up to 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64")]
pub struct Threshold(f64);

impl Threshold {
    pub const DEFAULT: Self = Self(0.7);
}

impl TryFrom<f64> for Threshold {
    type Error = String;

    fn try_from(fraction: f64) -> Result<Self, String> {
        let is_valid = fraction > 0.0 && fraction <= 1.0;
        is_valid.then_some(Self(fraction)).ok_or(format!(
            "{fraction} is not a fraction above 0 and up to 1, such as 0.7"
        ))
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>()
            .map_err(|_| "write a fraction, such as 0.7".to_owned())?
            .try_into()
    }
}

impl From<Threshold> for f64 {
    fn from(threshold: Threshold) -> Self {
        threshold.0
    }
}

/// What one sandbox may use. Once a layer has set a limit, a lower one can only reduce it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "sandbox limits, such as `memory_mb`")]
pub struct SandboxSettings {
    /// The memory of all its processes together.
    pub memory_mb: Option<NonZeroU32>,
    /// Threads count too.
    pub max_processes: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "checkpoint settings, such as `keep_days`"
)]
pub struct CheckpointSettings {
    /// How long checkpoints are kept. A lower layer can only raise it.
    pub keep_days: Option<u64>,
    /// The size at which a workspace's older checkpoints are dropped. A lower layer can only raise it.
    pub max_store_mb: Option<u64>,
    /// Larger files are not kept. A lower layer can only raise it.
    pub max_file_mb: Option<u64>,
}

/// What the host does with the repository's remotes for the agent. A lower layer can only tighten.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "remote settings, such as `access`")]
pub struct RemoteSettings {
    /// Whether the agent may fetch and push.
    pub access: Option<RemoteAccess>,
    /// Allow updates that are not fast-forwards.
    pub allow_force_push: Option<bool>,
    /// Allow deleting refs.
    pub allow_delete: Option<bool>,
    /// Allow pushing tags.
    pub allow_tags: Option<bool>,
    /// Allow pushes to the default branch and to protected ones.
    pub allow_protected_branches: Option<bool>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum RemoteAccess {
    Off,
    ReadOnly,
    ReadWrite,
}

/// What of the developer's and the project's own agent setup applies. Any layer can switch each off.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "carry-in switches, such as `skills`")]
pub struct CarryInSettings {
    /// The developer's `CLAUDE.md`, rules or `AGENTS.md`.
    pub instructions: Option<bool>,
    /// The developer's skills.
    pub skills: Option<bool>,
    /// The developer's commands and subagents.
    pub commands: Option<bool>,
    /// The agent hooks that the repository defines.
    pub project_hooks: Option<bool>,
}

/// The version of each agent to install. The highest layer that names one decides.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a version for `claude` or `codex`")]
pub struct AgentVersions {
    /// A version of the `claude-agent-sdk` wheel.
    pub claude: Option<Version>,
    /// A version of the `openai-codex-cli-bin` wheel.
    pub codex: Option<Version>,
}

impl AgentVersions {
    pub fn of(&self, provider: Provider) -> Option<&Version> {
        match provider {
            Provider::Claude => self.claude.as_ref(),
            Provider::Codex => self.codex.as_ref(),
        }
    }
}

/// `X.Y.Z`, with an optional `-suffix`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Version {
    written: String,
    numbers: [u64; 3],
}

impl Version {
    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub fn is_newer_than(&self, other: &Self) -> bool {
        self.numbers > other.numbers
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let plain = written
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'));
        let release = written.split('-').next().unwrap_or_default();
        let numbers: Option<Vec<u64>> = if plain {
            release
                .split('.')
                .map(|number| number.parse().ok())
                .collect()
        } else {
            None
        };
        match numbers.and_then(|numbers| numbers.try_into().ok()) {
            Some(numbers) => Ok(Self { written, numbers }),
            None => Err(format!("`{written}` is not a version such as `1.2.3`")),
        }
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.written
    }
}

/// A whole number within limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
#[schemars(with = "u64")]
#[schemars(inline, description = "", extend("minimum" = MIN, "maximum" = MAX))]
pub struct Within<const MIN: u64, const MAX: u64>(pub u64);

impl<const MIN: u64, const MAX: u64> TryFrom<u64> for Within<MIN, MAX> {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, String> {
        (MIN..=MAX)
            .contains(&number)
            .then_some(Self(number))
            .ok_or(format!("{number} is not between {MIN} and {MAX}"))
    }
}
