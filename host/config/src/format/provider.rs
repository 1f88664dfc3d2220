//! The agents that `scc` can run.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Claude,
    Codex,
}

impl Provider {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    pub fn id(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// Where the provider serves its models, unless a base URL says otherwise.
    pub fn api_host(self) -> &'static str {
        match self {
            Self::Claude => "api.anthropic.com",
            Self::Codex => "api.openai.com",
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}

/// The user's standing preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderChoice {
    Ask,
    Claude,
    Codex,
}

impl ProviderChoice {
    pub const ALL: [Self; 3] = [Self::Ask, Self::Claude, Self::Codex];

    pub fn id(self) -> &'static str {
        self.provider().map_or("ask", Provider::id)
    }

    pub fn provider(self) -> Option<Provider> {
        match self {
            Self::Ask => None,
            Self::Claude => Some(Provider::Claude),
            Self::Codex => Some(Provider::Codex),
        }
    }
}
