//! Claude Code's managed settings, and the settings that they overrule.

use std::path::Path;

use scc_base::error::{Describe, Result};
use scc_config::Transport;
use scc_sandbox::SandboxFile;
use serde_json::{Map, Value, json};

use crate::agent::extensions::{Extensions, Server};
use crate::agent::ignored_settings::IgnoredSettings;
use crate::agent::interface::{Request, relocate_guard, start_script};

/// The managed file that Claude Code sources before each command.
pub const COMMAND_PRELUDE: &str = "before-command.sh";

pub fn files(
    request: &Request,
    extensions: &Extensions,
    secrets: &[&str],
) -> Result<Vec<SandboxFile>> {
    let servers: Map<_, _> = extensions
        .servers
        .iter()
        .map(|server| (server.name.clone(), entry(server)))
        .collect();
    let first_run = json!({
        "hasCompletedOnboarding": true,
        "projects": { request.workspace.to_string_lossy(): { "hasTrustDialogAccepted": true } },
    });
    Ok(vec![
        SandboxFile::new(
            "managed-settings.json",
            format!("{:#}", managed_settings(request, extensions)?),
        ),
        // With this file present, even an empty one, Claude Code loads no other server.
        SandboxFile::new(
            "managed-mcp.json",
            format!("{:#}", json!({ "mcpServers": servers })),
        ),
        SandboxFile::new("first-run.json", first_run.to_string()),
        SandboxFile::new(COMMAND_PRELUDE, format!("unset {}\n", secrets.join(" "))),
        start_script(include_str!("../../../../hooks/claude/start.sh")),
    ])
}

fn managed_settings(request: &Request, extensions: &Extensions) -> Result<Value> {
    let mut settings = template()?;
    let sources = || {
        extensions
            .marketplaces()
            .map(|(name, path)| (name, json!({ "source": "directory", "path": path })))
    };
    settings["allowManagedHooksOnly"] = (!request.config.carry_in.project_hooks.value).into();
    // Otherwise WebFetch first asks api.anthropic.com about each host, and behind a gateway that
    // address is not allowed.
    if request.variables.has(super::BASE_URL) {
        settings["skipWebFetchPreflight"] = true.into();
    }
    settings["strictKnownMarketplaces"] = sources().map(|(_, source)| source).collect();
    settings["extraKnownMarketplaces"] = sources()
        .map(|(name, source)| (name, json!({ "source": source })))
        .collect();
    settings["enabledPlugins"] = extensions.plugins().map(|id| (id, true)).collect();
    Ok(settings)
}

/// What `--settings` lays over the user's own, which are neither copied nor changed.
pub fn on_host(guard: &Path, given: Map<String, Value>) -> Result<Value> {
    let mut ours = template()?;
    let mut settings = Value::from(given);
    relocate_guard(&mut ours, guard);
    let given_hooks = settings["hooks"].take();
    for key in ["hooks", "statusLine", "skipDangerousModePermissionPrompt"] {
        settings[key] = ours[key].take();
    }
    for (event, groups) in given_hooks.as_object().into_iter().flatten() {
        let both = [&settings["hooks"][event], groups]
            .into_iter()
            .filter_map(Value::as_array)
            .flatten();
        settings["hooks"][event] = both.cloned().collect();
    }
    // Otherwise a repository's settings could switch the guard's hook off.
    settings["disableAllHooks"] = false.into();
    Ok(settings)
}

fn template() -> Result<Value> {
    serde_json::from_str(include_str!(
        "../../../../hooks/claude/managed-settings.json"
    ))
    .describe("cannot read the template of Claude Code's settings")
}

/// Claude Code fills in each `${VAR}` itself.
fn entry(server: &Server) -> Value {
    let text = |written: &str| server.with_plugin_root(written);
    let remote = |kind: &str, url: &str, headers| json!({ "type": kind, "url": text(url), "headers": server.texts(headers) });
    match server.transport {
        Transport::Http { url, headers } => remote("http", url.expose(), headers),
        Transport::Sse { url, headers } => remote("sse", url.expose(), headers),
        Transport::Stdio { command, args, env } => {
            let args: Vec<String> = args.iter().map(|argument| text(argument)).collect();
            json!({ "type": "stdio", "command": text(command), "args": args, "env": server.texts(env) })
        }
    }
}

pub fn ignored(request: &Request, host_directory: &Path) -> Vec<String> {
    let mut ignored = IgnoredSettings::new(request);
    ignored.servers(&request.workspace.join(".mcp.json"), "mcpServers");
    for name in ["settings.json", "settings.local.json"] {
        let file = request.workspace.join(".claude").join(name);
        ignored.plugins(&file, "enabledPlugins");
        ignored.project_hooks(&file);
    }
    let personal = host_directory.join("settings.json");
    ignored.plugins(&personal, "enabledPlugins");
    ignored.personal_hooks(&personal);
    ignored.servers(&request.home.join(".claude.json"), "mcpServers");
    ignored.into_list()
}
