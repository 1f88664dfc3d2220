//! Codex's requirements and managed configuration, and the settings that they overrule.

use std::collections::BTreeMap;
use std::path::Path;

use scc_base::error::{Describe, Result};
use scc_base::output;
use scc_config::{Provider, Secret, Transport};
use scc_sandbox::SandboxFile;
use serde_json::{Map, Value, json};

use crate::agent::extensions::{Extensions, Server};
use crate::agent::guardrails;
use crate::agent::ignored_settings::IgnoredSettings;
use crate::agent::interface::{Request, relocate_guard, start_script};
use crate::agent::variables::Variables;

pub const BASE_URL: &str = "OPENAI_BASE_URL";
/// Request headers, each with the variable that fills it.
pub const HEADERS: [(&str, &str); 2] = [
    ("OpenAI-Organization", "OPENAI_ORGANIZATION"),
    ("OpenAI-Project", "OPENAI_PROJECT"),
];
const KEYS: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
/// Codex gives a local server almost no environment, unless it is asked to.
const SERVER_VARIABLES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
];

const REQUIREMENTS: &str = include_str!("../../../../hooks/codex/requirements.toml");
const DEFAULTS: &str = include_str!("../../../../hooks/codex/config.toml");

pub fn key_variable(variables: &Variables) -> Option<&'static str> {
    KEYS.into_iter().find(|name| variables.has(name))
}

/// Whether hooks that are not managed could run. Codex skips those until they are trusted.
pub fn has_hooks_to_trust(request: &Request) -> bool {
    let in_project = ["hooks.json", "config.toml"]
        .iter()
        .any(|name| request.workspace.join(".codex").join(name).exists());
    request.config.carry_in.project_hooks.value
        && (in_project || !request.config.plugins.is_empty())
}

pub fn files(request: &Request, extensions: &Extensions) -> Result<Vec<SandboxFile>> {
    let mut servers = Map::new();
    for server in &extensions.servers {
        match entry(server, request.variables) {
            Ok(entry) => drop(servers.insert(server.name.clone(), entry)),
            Err(reason) => output::warn(format!(
                "the MCP server `{}` is left out: {reason}",
                server.name
            )),
        }
    }
    let plugins: String = extensions.plugins().map(|id| id + "\n").collect();
    Ok(vec![
        toml_file(
            "requirements.toml",
            &requirements(request, extensions, &servers)?,
        )?,
        toml_file(
            "managed_config.toml",
            &managed_config(request, extensions, servers)?,
        )?,
        SandboxFile::new("config.toml", DEFAULTS),
        SandboxFile::new("plugins.txt", plugins),
        start_script(include_str!("../../../../hooks/codex/start.sh")),
    ])
}

/// The `-c` options that lay scc's hooks and guardrails over the user's own configuration.
pub fn on_host(request: &Request, guard: &Path, users_config: &Value) -> Result<Vec<String>> {
    let mut hooks = template(REQUIREMENTS)?["hooks"].take();
    relocate_guard(&mut hooks, guard);
    let users_instructions = users_config["developer_instructions"]
        .as_str()
        .unwrap_or_default();
    let mut overrides = vec![
        ("features.hooks", true.into()),
        ("hooks", hooks),
        (
            "developer_instructions",
            format!("{}\n{users_instructions}", guardrails::text(request)).into(),
        ),
    ];
    if users_config["tui"]["status_line"].is_null() {
        overrides.push((
            "tui.status_line",
            template(DEFAULTS)?["tui"]["status_line"].take(),
        ));
    }
    let option = |(key, value): (&str, Value)| {
        let value = toml::Value::try_from(value).describe("cannot encode Codex's settings")?;
        Ok(["-c".to_owned(), format!("{key}={value}")])
    };
    Ok(overrides
        .into_iter()
        .map(option)
        .collect::<Result<Vec<_>>>()?
        .concat())
}

fn requirements(
    request: &Request,
    extensions: &Extensions,
    servers: &Map<String, Value>,
) -> Result<Value> {
    let identity = |server: &Value| match server.get("url") {
        Some(url) => json!({ "identity": { "url": url } }),
        None => json!({ "identity": { "command": server["command"] } }),
    };
    let mut requirements = template(REQUIREMENTS)?;
    requirements["additional_developer_instructions"] = guardrails::text(request).into();
    requirements["allow_managed_hooks_only"] =
        (!request.config.carry_in.project_hooks.value).into();
    requirements["features"]["plugins"] = extensions.plugins().next().is_some().into();
    // Codex loads only the servers in this table, even when it is empty.
    requirements["mcp_servers"] = servers
        .iter()
        .map(|(name, server)| (name, identity(server)))
        .collect();
    requirements["marketplaces"]["allowed_sources"] = extensions
        .marketplaces()
        .map(|(name, path)| (name, json!({ "source": "local", "path": path })))
        .collect();
    Ok(requirements)
}

fn managed_config(
    request: &Request,
    extensions: &Extensions,
    servers: Map<String, Value>,
) -> Result<Value> {
    let mut config = template(include_str!("../../../../hooks/codex/managed_config.toml"))?;
    config["projects"] =
        json!({ request.workspace.to_string_lossy(): { "trust_level": "trusted" } });
    config["shell_environment_policy"] = json!({ "exclude": KEYS });
    config["mcp_servers"] = servers.into();
    config["plugins"] = extensions
        .plugins()
        .map(|id| (id, json!({ "enabled": true })))
        .collect();
    config["marketplaces"] = extensions
        .marketplaces()
        .map(|(name, path)| (name, json!({ "source_type": "local", "source": path })))
        .collect();
    // It is defined even when unused, since a resumed conversation may name it.
    config["model_providers"] = json!({ "scc": model_provider(request.variables) });
    if key_variable(request.variables).is_some() || request.variables.has(BASE_URL) {
        config["model_provider"] = "scc".into();
    }
    Ok(config)
}

/// The built-in provider takes a key only from a file, and tries WebSockets on a gateway.
fn model_provider(variables: &Variables) -> Value {
    let mut provider = json!({ "name": "OpenAI", "wire_api": "responses", "env_http_headers": BTreeMap::from(HEADERS) });
    if let Some(key) = key_variable(variables) {
        provider["env_key"] = key.into();
        provider["base_url"] = format!("https://{}/v1", Provider::Codex.api_host()).into();
    } else {
        provider["requires_openai_auth"] = true.into();
    }
    if let Some(gateway) = variables.get(BASE_URL) {
        provider["name"] = "Gateway".into();
        provider["base_url"] = gateway.into();
    }
    provider
}

/// Codex takes every value literally, so each `${VAR}` is filled in here.
fn entry(server: &Server, variables: &Variables) -> std::result::Result<Value, String> {
    // A plugin does not get to read the developer's environment.
    let lookup = |name: &str| {
        if server.is_bundled() {
            None
        } else {
            variables.for_server(name).map(String::from)
        }
    };
    let fill = |written: &str| {
        Secret::from(server.with_plugin_root(written).as_str())
            .expand(lookup)
            .map_err(|name| format!("`{name}` is not set"))
    };
    let fill_table = |table| {
        let filled = server
            .texts(table)
            .into_iter()
            .map(|(name, text)| Ok((name, fill(&text)?)));
        filled.collect::<std::result::Result<Value, String>>()
    };
    match server.transport {
        Transport::Http { url, headers } => {
            Ok(json!({ "url": fill(url.expose())?, "http_headers": fill_table(headers)? }))
        }
        Transport::Sse { .. } => {
            Err("Codex cannot use the `sse` transport; give the server's `http` address".to_owned())
        }
        Transport::Stdio { command, args, env } => {
            let args = args
                .iter()
                .map(|argument| fill(argument))
                .collect::<std::result::Result<Value, String>>()?;
            Ok(
                json!({ "command": fill(command)?, "args": args, "env": fill_table(env)?, "env_vars": SERVER_VARIABLES }),
            )
        }
    }
}

fn template(text: &str) -> Result<Value> {
    toml::from_str(text).describe("cannot read the template of Codex's settings")
}

fn toml_file(name: &str, document: &Value) -> Result<SandboxFile> {
    Ok(SandboxFile::new(
        name,
        toml::to_string(document).cannot("encode", Path::new(name))?,
    ))
}

pub fn ignored(request: &Request, host_directory: &Path) -> Vec<String> {
    let project = request.workspace.join(".codex");
    let mut ignored = IgnoredSettings::new(request);
    for directory in [&project, host_directory] {
        ignored.servers(&directory.join("config.toml"), "mcp_servers");
        ignored.plugins(&directory.join("config.toml"), "plugins");
    }
    for name in ["hooks.json", "config.toml"] {
        ignored.project_hooks(&project.join(name));
        ignored.personal_hooks(&host_directory.join(name));
    }
    ignored.into_list()
}
