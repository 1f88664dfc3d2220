//! Codex.

mod command;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use scc_base::error::Result;
use scc_config::Provider;
use scc_protocol::policy::HostPattern;
use scc_sandbox::SandboxFile;
use serde_json::Value;

use super::extensions::Extensions;
use super::ignored_settings;
use super::interface::PersonalKind::{Instructions, Skills};
use super::interface::{
    Agent, Commands, LOGIN_DIRECTORY, Package, Personal, Profile, Request, SignIn, owned,
};
use super::variables::{Variables, public_host};

static PROFILE: Profile = Profile {
    provider: Provider::Codex,
    title: "Codex",
    package: Package {
        wheel: "openai-codex-cli-bin",
        tested_version: "0.173.0",
        tree: "codex_cli_bin",
        program: "bin/codex",
    },
    managed_directory: "codex",
    state_directory: ".codex",
    state_variable: "CODEX_HOME",
    personal: &[
        Personal {
            kind: Instructions,
            source: "AGENTS.md",
            target: "AGENTS.md",
        },
        Personal {
            kind: Skills,
            source: "~/.agents/skills",
            target: "skills",
        },
        Personal {
            kind: Skills,
            source: "skills",
            target: "skills",
        },
    ],
    sign_in: SignIn {
        command: &["codex", "login"],
        default_arguments: &["--device-auth"],
        hosts: &["auth.openai.com"],
        file: "auth.json",
        access_token: "/tokens/access_token",
        refresh_token: "/tokens/refresh_token",
        client_id: "app_EMoamEEZ73f0CkXaXp7hrann",
        key_variable: "OPENAI_API_KEY",
    },
};

/// The hosts that a ChatGPT account needs, even behind a gateway. The wildcard covers the regional
/// hosts to which it may be redirected.
const ACCOUNT_HOSTS: [&str; 2] = ["chatgpt.com", "*.chatgpt.com"];

pub struct Codex;

impl Agent for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn commands(&self, request: &Request) -> Result<Commands> {
        let users_config = || {
            ignored_settings::read(&PROFILE.host_directory(request).join("config.toml"))
                .unwrap_or_default()
        };
        command::commands(request, users_config)
    }

    fn environment(&self) -> BTreeMap<String, String> {
        owned([
            (
                PROFILE.state_variable,
                &PROFILE.state_path().to_string_lossy(),
            ),
            ("SCC_LOGIN_DIRECTORY", LOGIN_DIRECTORY),
        ])
    }

    fn passed_variables(&self, request: &Request) -> BTreeSet<String> {
        let names = settings::key_variable(request.variables)
            .into_iter()
            .chain(settings::HEADERS.map(|(_, name)| name));
        names
            .filter(|name| request.variables.has(name))
            .map(String::from)
            .collect()
    }

    fn has_key(&self, variables: &Variables) -> bool {
        settings::key_variable(variables).is_some()
    }

    fn hosts(&self, variables: &Variables, uses_account: bool) -> Result<Vec<HostPattern>> {
        let gateway = variables.host_in(settings::BASE_URL)?;
        if uses_account {
            return ACCOUNT_HOSTS
                .into_iter()
                .map(public_host)
                .chain(gateway.map(Ok))
                .collect();
        }
        Ok(vec![gateway.map_or_else(
            || public_host(Provider::Codex.api_host()),
            Ok,
        )?])
    }

    fn managed_files(
        &self,
        request: &Request,
        extensions: &Extensions,
    ) -> Result<Vec<SandboxFile>> {
        settings::files(request, extensions)
    }

    fn ignored_configuration(&self, request: &Request) -> Vec<String> {
        settings::ignored(request, &PROFILE.host_directory(request))
    }

    /// The access token is a JWT.
    fn expiry(&self, credentials: &Value) -> Option<Timestamp> {
        let payload = credentials
            .pointer(PROFILE.sign_in.access_token)?
            .as_str()?
            .split('.')
            .nth(1)?;
        let claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
        Timestamp::from_second(claims["exp"].as_i64()?).ok()
    }

    fn token_url(&self, credentials: &Value) -> String {
        let issuer = credentials["tokens"]["oauth_provenance"]["issuer"]
            .as_str()
            .unwrap_or("https://auth.openai.com");
        format!("{}/oauth/token", issuer.trim_end_matches('/'))
    }

    fn note_renewal(&self, credentials: &mut Value, answer: &Value, now: Timestamp) {
        if let Some(identity) = answer["id_token"].as_str() {
            credentials["tokens"]["id_token"] = identity.into();
        }
        credentials["last_refresh"] = now.to_string().into();
    }
}
