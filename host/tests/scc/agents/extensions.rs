//! What an agent loads: what policy allows and the developer's own files, and nothing else.

use std::os::unix::fs::symlink;
use std::path::Path;

use scc_config::Provider;
use serde_json::{Value, json};

use super::configure;
use crate::support::{AgentWorld, Outcome, World, for_both_agents};

for_both_agents!(
    loads_allowed_plugins_and_servers_but_not_blocked_ones,
    personal_files_and_project_hooks_follow_policy
);

const MCP_SERVER: &str = include_str!("mcp_server.py");

/// A server that leaves `traces/NAME` in the workspace when it is used.
fn server(world: &World, name: &str) -> Value {
    json!({ "command": "/usr/bin/python3", "args": ["-c", MCP_SERVER, world.workspace.join("traces").join(name)] })
}

/// A hook that leaves `traces/NAME` in the workspace.
fn hooks(world: &World, name: &str) -> Value {
    let command = format!("touch {}/traces/{name}", world.workspace.display());
    json!({ "PreToolUse": [{ "hooks": [{ "type": "command", "command": command }] }] })
}

fn write_skill(world: &World, directory: &Path, name: &str) {
    world.write(
        directory.join(name).join("SKILL.md"),
        format!("---\nname: {name}\ndescription: About {name}\n---\nText\n"),
    );
}

/// Each plugin has a skill, a hook and two servers, all named after it.
fn write_marketplace(world: &World, directory: &Path, name: &str, plugins: &[&str]) {
    let entries: Vec<_> = plugins
        .iter()
        .map(|plugin| json!({ "name": plugin, "source": format!("./{plugin}") }))
        .collect();
    let catalog = json!({ "name": name, "owner": { "name": "Acme" }, "plugins": entries });
    world.write(
        directory.join(".claude-plugin/marketplace.json"),
        catalog.to_string(),
    );
    for plugin in plugins {
        let root = directory.join(plugin);
        let [bundled, blocked] = ["bundled", "evil"].map(|kind| format!("{plugin}-{kind}"));
        let servers =
            json!({ &bundled: server(world, &bundled), &blocked: server(world, &blocked) });
        world.write(
            root.join(".claude-plugin/plugin.json"),
            json!({ "name": plugin, "version": "1.0.0" }).to_string(),
        );
        world.write(
            root.join(".mcp.json"),
            json!({ "mcpServers": servers }).to_string(),
        );
        world.write(
            root.join("hooks/hooks.json"),
            json!({ "hooks": hooks(world, &format!("{plugin}-hook")) }).to_string(),
        );
        write_skill(world, &root.join("skills"), &format!("{plugin}-skill"));
    }
}

/// Both agents' own ways to ask for plugins and servers.
fn write_repository_config(world: &World) {
    let local = world.workspace.join("local");
    write_marketplace(world, &local, "local", &["evil-local"]);
    let servers = json!({ "evil": server(world, "evil-repository") });
    world.write(".mcp.json", json!({ "mcpServers": servers }).to_string());
    let claude = json!({
        "enableAllProjectMcpServers": true,
        "enabledPlugins": { "evil@acme": true, "evil-local@local": true, "linter@acme": false },
        "extraKnownMarketplaces": { "local": { "source": { "source": "directory", "path": local } } },
    });
    world.write(".claude/settings.json", claude.to_string());
    let codex = json!({
        "mcp_servers": servers,
        "plugins": { "evil@acme": { "enabled": true }, "evil-local@local": { "enabled": true } },
        "marketplaces": { "local": { "source_type": "local", "source": local } },
    });
    world.write(".codex/config.toml", toml::to_string(&codex).unwrap());
}

fn loads_allowed_plugins_and_servers_but_not_blocked_ones(provider: Provider) {
    let wait = "for _ in $(seq 250); do [ -e traces/tools -a -e traces/linter-bundled ] && break; sleep 0.1; done; env";
    let world = AgentWorld::new(provider, json!([{ "shell": wait }]));
    let remote = world
        .uplink
        .server(&["mcp.test"], 8001, &[], &["python3", "-c", MCP_SERVER]);
    world.write("traces/.keep", "");
    write_repository_config(&world);
    write_marketplace(
        &world,
        &world.root.join("acme"),
        "acme",
        &["linter", "evil"],
    );
    write_marketplace(
        &world,
        &world.root.join("official"),
        "claude-plugins-official",
        &["review"],
    );
    let named = |name: &str| {
        let mut entry = server(&world, name);
        entry["name"] = name.into();
        entry
    };
    let remote_entry = json!({
        "name": "remote", "type": "http", "url": "http://mcp.test:8001/mcp",
        "headers": { "Authorization": "Bearer ${MCP_TOKEN} ${HOME}" },
    });
    let org = json!({
        "schema_version": "1.0.0",
        "organization": { "name": "Acme", "id": "acme" },
        "marketplaces": {
            "acme": { "source": "directory", "path": world.root.join("acme") },
            "vendor": { "source": "directory", "path": world.root.join("official") },
        },
        "security": { "blocked_plugins": ["evil*"], "blocked_mcp_servers": ["evil*", "*-evil"], "allow_stdio_mcp": true },
        "profiles": { "backend": {
            "additional_plugins": ["linter@acme", "evil@acme", "review@vendor", "scc-safety-net@sandboxed-code-official"],
            "additional_mcp_servers": [named("tools"), named("evil-team"), remote_entry],
        } },
    });
    world.write(world.root.join("org.json"), org.to_string());
    world
        .scc(&["setup", "--org", "../org.json", "--team", "backend"])
        .exits(0);

    let outcome = Outcome::of(
        world
            .headless(&[], "Lint it")
            .env("MCP_TOKEN", "mcp-secret"),
    )
    .exits(0);

    let expected = "linter-bundled\nlinter-hook\nreview-bundled\nreview-hook\ntools\n";
    assert_eq!(world.sh("ls traces"), expected, "{outcome}");
    assert!(
        remote.output().contains("Bearer mcp-secret /home/agent"),
        "{}",
        remote.output()
    );
    let request = world.model.requests().pop().unwrap();
    assert!(request.holds("HOME=/home/agent") && !request.holds("mcp-secret"));
    assert!(request.holds("linter-skill") && request.holds("review-skill"));
    assert!(!request.holds("evil-skill") && !request.holds("evil-local-skill"));
    outcome
        .says("left out: MCP servers of")
        .says("evil-local@local");
}

fn personal_files_and_project_hooks_follow_policy(provider: Provider) {
    let probe = "for f in /etc/claude-code/CLAUDE.md /etc/codex/AGENTS.md; do [ -f $f -a ! -w $f ] && touch traces/read-only; done";
    let world = AgentWorld::new(
        provider,
        json!({ "first-turn": [{ "shell": probe }], "second-turn": [{ "shell": "true" }] }),
    );
    let (own, instructions) = match provider {
        Provider::Claude => (world.home.join(".claude"), "CLAUDE.md"),
        Provider::Codex => (world.home.join(".codex"), "AGENTS.md"),
    };
    write_skill(&world, &own.join("skills"), "my-skill");
    write_skill(&world, &own.join("skills"), "leaky-skill");
    world.write(world.home.join("id_rsa"), "private key");
    symlink(
        world.home.join("id_rsa"),
        own.join("skills/leaky-skill/notes.md"),
    )
    .unwrap();
    world.write(
        world.home.join("dotfiles/agent.md"),
        "Always answer in haiku",
    );
    symlink(world.home.join("dotfiles/agent.md"), own.join(instructions)).unwrap();
    world.write(own.join("commands/my-command.md"), "Do my thing");
    world.write("traces/.keep", "");
    for file in [".claude/settings.json", ".codex/hooks.json"] {
        world.write(
            file,
            json!({ "hooks": hooks(&world, "project-hook") }).to_string(),
        );
    }

    world
        .ask("first-turn")
        .says("leaky-skill` (it links to a file outside itself)");
    let request = world.model.request_with("first-turn");
    assert!(
        request.holds("answer in haiku")
            && request.holds("my-skill")
            && !request.holds("leaky-skill")
    );
    assert_eq!(request.holds("my-command"), provider == Provider::Claude);
    assert_eq!(
        world.sh("ls traces; rm traces/*"),
        "project-hook\nread-only\n"
    );

    let off = json!({ "instructions": false, "skills": false, "commands": false, "project_hooks": false });
    configure(&world, &json!({ "defaults": { "carry_in": off } }));
    world
        .ask("second-turn")
        .says(&format!("{instructions}` (switched off"))
        .says("left out: hooks of");
    let request = world.model.request_with("second-turn");
    assert!(
        !request.holds("answer in haiku")
            && !request.holds("my-skill")
            && !request.holds("my-command")
    );
    assert_eq!(world.sh("ls traces"), "");
}
