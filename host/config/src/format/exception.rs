//! Time-limited exceptions, as they are stored.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::pattern::Pattern;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ExceptionsFile {
    pub schema_version: u32,
    #[serde(default)]
    pub exceptions: Vec<Exception>,
    /// Keys of other tools and versions, kept when the file is written again.
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl ExceptionsFile {
    pub const VERSION: u32 = 1;
}

impl Default for ExceptionsFile {
    fn default() -> Self {
        Self {
            schema_version: Self::VERSION,
            exceptions: Vec::new(),
            other: Map::new(),
        }
    }
}

/// Lets through a plugin or MCP server that delegation or an allow list denies. It never lifts a block.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Exception {
    /// Names it in the audit log and for `scc exception delete`.
    pub id: String,
    /// Another name for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// An RFC 3339 time.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// When it stops applying.
    #[schemars(with = "String")]
    pub expires_at: Timestamp,
    /// Why it is needed.
    pub reason: String,
    /// Where the request is tracked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    /// Whether a developer or the organisation made it.
    pub scope: Scope,
    /// What it lets through.
    pub allow: Targets,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Exception {
    pub fn is_active(&self, now: Timestamp) -> bool {
        now < self.expires_at
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Local,
    Policy,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Targets {
    /// Plugin ids or patterns.
    pub plugins: Vec<Pattern>,
    /// MCP server names or patterns.
    pub mcp_servers: Vec<Pattern>,
}

impl Targets {
    pub fn listed(&self) -> String {
        self.plugins
            .iter()
            .chain(&self.mcp_servers)
            .map(Pattern::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
