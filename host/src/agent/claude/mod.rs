//! Claude Code.

mod command;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use scc_base::error::Result;
use scc_config::Provider;
use scc_protocol::policy::HostPattern;
use scc_sandbox::SandboxFile;
use serde_json::Value;

use super::extensions::Extensions;
use super::interface::PersonalKind::{self, Instructions, Skills};
use super::interface::{
    Agent, Commands, LOGIN_DIRECTORY, Package, Personal, Profile, Request, SignIn, owned,
};
use super::variables::{Variables, public_host};

static PROFILE: Profile = Profile {
    provider: Provider::Claude,
    title: "Claude Code",
    package: Package {
        wheel: "claude-agent-sdk",
        tested_version: "0.2.205",
        tree: "claude_agent_sdk/_bundled",
        program: "claude",
    },
    managed_directory: "claude-code",
    state_directory: ".claude",
    state_variable: "CLAUDE_CONFIG_DIR",
    personal: &[
        Personal {
            kind: Instructions,
            source: "CLAUDE.md",
            target: "CLAUDE.md",
        },
        Personal {
            kind: Instructions,
            source: "rules",
            target: ".claude/rules",
        },
        Personal {
            kind: Skills,
            source: "skills",
            target: ".claude/skills",
        },
        Personal {
            kind: PersonalKind::Commands,
            source: "commands",
            target: ".claude/commands",
        },
        Personal {
            kind: PersonalKind::Commands,
            source: "agents",
            target: ".claude/agents",
        },
    ],
    sign_in: SignIn {
        command: &["claude", "auth", "login"],
        default_arguments: &[],
        hosts: &["api.anthropic.com", "platform.claude.com", "claude.ai"],
        file: ".credentials.json",
        access_token: "/claudeAiOauth/accessToken",
        refresh_token: "/claudeAiOauth/refreshToken",
        client_id: "9d1c250a-e61b-44d9-88ed-5944d1962f5e",
        key_variable: "ANTHROPIC_API_KEY",
    },
};

const KEYS: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
];
/// A gateway's headers can hold a token too.
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const PREFERENCES: &[&str] = &[
    "ANTHROPIC_BETAS",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "API_TIMEOUT_MS",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "DISABLE_PROMPT_CACHING",
    "MAX_THINKING_TOKENS",
];

pub struct Claude;

impl Agent for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn commands(&self, request: &Request) -> Result<Commands> {
        command::commands(request)
    }

    fn environment(&self) -> BTreeMap<String, String> {
        owned([
            (
                PROFILE.state_variable,
                &PROFILE.state_path().to_string_lossy(),
            ),
            ("CLAUDE_SECURESTORAGE_CONFIG_DIR", LOGIN_DIRECTORY),
            (
                "CLAUDE_ENV_FILE",
                &format!(
                    "/etc/{}/{}",
                    PROFILE.managed_directory,
                    settings::COMMAND_PRELUDE
                ),
            ),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"),
            // It sees an editor's terminal in `TERM_PROGRAM`, but cannot reach that editor.
            ("CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL", "1"),
            // Without it, Claude Code will not skip permission prompts as uid 0.
            ("IS_SANDBOX", "1"),
        ])
    }

    fn passed_variables(&self, request: &Request) -> BTreeSet<String> {
        let own = KEYS
            .iter()
            .chain(PREFERENCES)
            .copied()
            .chain([HEADERS, BASE_URL]);
        own.filter(|name| request.variables.has(name))
            .chain(server_variables(request))
            .map(String::from)
            .collect()
    }

    fn has_key(&self, variables: &Variables) -> bool {
        KEYS.iter().any(|name| variables.has(name))
    }

    fn hosts(&self, variables: &Variables, _uses_account: bool) -> Result<Vec<HostPattern>> {
        let gateway = variables.host_in(BASE_URL)?;
        Ok(vec![gateway.map_or_else(
            || public_host(Provider::Claude.api_host()),
            Ok,
        )?])
    }

    fn managed_files(
        &self,
        request: &Request,
        extensions: &Extensions,
    ) -> Result<Vec<SandboxFile>> {
        let secrets: Vec<&str> = KEYS
            .iter()
            .copied()
            .chain([HEADERS])
            .chain(server_variables(request))
            .collect();
        settings::files(request, extensions, &secrets)
    }

    fn ignored_configuration(&self, request: &Request) -> Vec<String> {
        settings::ignored(request, &PROFILE.host_directory(request))
    }

    fn expiry(&self, credentials: &Value) -> Option<Timestamp> {
        Timestamp::from_millisecond(credentials["claudeAiOauth"]["expiresAt"].as_i64()?).ok()
    }

    fn token_url(&self, _credentials: &Value) -> String {
        "https://platform.claude.com/v1/oauth/token".to_owned()
    }

    fn note_renewal(&self, credentials: &mut Value, answer: &Value, now: Timestamp) {
        let lifetime = answer["expires_in"].as_i64().unwrap_or(3600);
        let expiry = now
            .as_millisecond()
            .saturating_add(lifetime.saturating_mul(1000));
        credentials["claudeAiOauth"]["expiresAt"] = expiry.into();
    }
}

/// The host's variables that the policy's MCP servers name.
fn server_variables<'a>(request: &Request<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let Request {
        config, variables, ..
    } = *request;
    let named = config
        .mcp_servers
        .iter()
        .flat_map(|server| server.value.variables());
    named.filter(|name| variables.is_passed_to_servers(name))
}
