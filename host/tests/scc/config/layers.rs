use serde_json::{Value, json};

use super::each;
use crate::support::World;

fn http(name: &str, url: &str) -> Value {
    json!({ "name": name, "type": "http", "url": url })
}

fn approved(world: &World, project: &Value) -> Value {
    world.write(".scc.yaml", project.to_string());
    world.approve();
    world.explained()
}

#[test]
fn additions_merge_and_blocks_apply_to_every_spelling() {
    let world = World::in_org(json!({
        "security": { "blocked_plugins": ["evil", "@other/*"] },
        "defaults": { "enabled_plugins": ["base@m", "gone@m"], "disabled_plugins": ["gone"] },
        "profiles": { "dev": { "additional_plugins": ["team@m"] } },
    }));
    world.write(
        ".scc.yaml",
        r#"additional_plugins: ["@m/own", "@m/evil", " EVIL@m ", evil, "x@other"]"#,
    );
    world.sh("mkdir sub");
    let data = world
        .scc(&["start", "sub", "--dry-run", "--json"])
        .exits(0)
        .json()["data"]
        .take();
    assert_eq!(
        each(&data["plugins"], "name"),
        ["base@m", "own@m", "team@m"]
    );
    assert_eq!(data["blocked_items"][0], "evil@m (blocked by 'evil')");
    assert_eq!(data["blocked_items"].as_array().unwrap().len(), 4);
    assert_eq!(
        (&data["team"], &data["ready_to_start"]),
        (&json!("dev"), &json!(false))
    );
}

#[test]
fn a_delegation_block_is_followed() {
    let with = |delegation: Value, overrides: bool| {
        let profile = json!({ "additional_plugins": ["team@m"], "delegation": { "allow_project_overrides": overrides } });
        let world =
            World::in_org(json!({ "delegation": delegation, "profiles": { "dev": profile } }));
        world.write(
            ".scc.yaml",
            "additional_plugins: [own@m]\nsession: {timeout_hours: 2}",
        );
        let effective = world.effective();
        json!([effective["plugins"], effective["session"]["timeout_hours"]])
    };
    let projects = json!({ "projects": { "inherit_team_delegation": true } });
    assert_eq!(with(json!({}), true), json!([[], null]));
    assert_eq!(
        with(
            json!({ "teams": { "allow_additional_plugins": ["D*"] } }),
            true
        ),
        json!([["team@m"], null])
    );
    let both =
        json!({ "teams": { "allow_additional_plugins": ["*"] }, "projects": projects["projects"] });
    assert_eq!(with(projects, true), json!([[], 2]));
    assert_eq!(with(both.clone(), true), json!([["own@m", "team@m"], 2]));
    assert_eq!(with(both, false), json!([["team@m"], null]));
    assert_eq!(with(Value::Null, false), json!([["team@m"], null]));
}

#[test]
fn mcp_servers_are_judged_by_where_they_are() {
    let world = World::in_org(json!({
        "security": { "blocked_mcp_servers": ["*.bad.acme.test"], "blocked_hosts": ["paste.acme.test"] },
        "defaults": { "allowed_mcp_servers": ["*.acme.test", "docs"] },
        "profiles": { "dev": { "additional_mcp_servers": [http("docs", "https://docs.test/mcp")] } },
    }));
    let servers = [
        http("good", "https://mcp.acme.test:8443/x"),
        http("port", "https://A.bad.acme.test.:8443/"),
        http("host", "https://paste.acme.test/"),
        http("x.acme.test", "https://evil.test/"),
        http("path", "https://evil.test/x.acme.test"),
        http("login", "https://x.acme.test@evil.test/"),
        http("docs", "https://other.acme.test/"),
    ];
    let explained = approved(&world, &json!({ "additional_mcp_servers": servers }));
    assert_eq!(
        each(&explained["effective"]["mcp_servers"], "name"),
        ["docs", "good"]
    );
    assert_eq!(each(&explained["blocked_items"], "item"), ["port", "host"]);
    assert_eq!(
        each(&explained["denied_additions"], "item"),
        ["x.acme.test", "path", "login", "docs"]
    );
    assert_eq!(
        explained["effective"]["allowed_hosts"],
        json!(["docs.test:443", "mcp.acme.test:8443"])
    );

    let locked = approved(&world, &json!({ "network_policy": "isolated" }));
    assert_eq!(locked["effective"]["mcp_servers"], json!([]));
}

#[test]
fn a_stdio_command_must_lie_under_a_prefix() {
    let world = World::new();
    world.sh("mkdir tools; ln -s /bin/sh tools/link");
    let tools = world.workspace.join("tools").display().to_string();
    let commands = [
        format!("{tools}/ok"),
        format!("{tools}/link"),
        format!("{tools}/../x"),
        format!("{tools}-x/a"),
        "npx".into(),
    ];
    let servers = commands
        .iter()
        .enumerate()
        .map(|(n, command)| json!({ "name": format!("s{n}"), "command": command }));
    world.configure(
        "defaults.additional_mcp_servers",
        &Value::from_iter(servers).to_string(),
    );
    assert_eq!(world.effective()["mcp_servers"], json!([]));
    world.configure(
        "security",
        &json!({ "allow_stdio_mcp": true, "allowed_stdio_prefixes": [tools] }).to_string(),
    );
    assert_eq!(each(&world.effective()["mcp_servers"], "name"), ["s0"]);
}

#[test]
fn lower_layers_tighten_and_never_loosen() {
    let world = World::in_org(json!({
        "security": { "allowed_providers": ["codex"], "safety_net": { "action": "warn", "block_clean": false } },
        "defaults": { "network_policy": "corp-proxy-only", "session": { "timeout_hours": 8 } },
        "profiles": { "dev": { "network_policy": "open", "session": { "timeout_hours": 24 } } },
    }));
    let safety_net = json!({ "action": "allow", "block_reset_hard": false, "rules": { "git.force_push": "block" } });
    let explained = approved(
        &world,
        &json!({ "session": { "timeout_hours": 999 }, "safety_net": safety_net }),
    );
    assert_eq!(
        explained["effective"]["network_policy"],
        "web-egress-enforced"
    );
    assert_eq!(explained["effective"]["session"]["timeout_hours"], 8);
    assert_eq!(
        explained["ignored_policy_changes"]
            .as_array()
            .unwrap()
            .len(),
        5
    );

    let printed = world.scc(&["config", "policy"]).exits(0).stdout;
    let policy = scc_protocol::policy::Policy::from_json(printed.as_bytes()).unwrap();
    let actions = ["git.reset_hard", "git.force_push", "git.clean_force"]
        .map(|id| policy.action_for(id).to_string());
    assert_eq!(actions, ["warn", "block", "allow"]);

    world
        .scc(&["start", "--dry-run", "--network", "open"])
        .exits(6)
        .says("org.defaults");
    world
        .scc(&["start", "--dry-run", "--provider", "claude"])
        .exits(6)
        .says("allowed_providers");
}

#[test]
fn the_users_keys_hold_the_authority_only_without_an_organisation() {
    let settle = |world: World| {
        world.configure("defaults.network_policy", "open");
        world.configure("security.safety_net.action", "warn");
        world.configure("defaults.enabled_plugins", r#"["mine@m", "shunned@m"]"#);
        world.configure("security.blocked_plugins", r#"["shunned"]"#);
        let effective = world.effective();
        json!([
            effective["network_policy"],
            effective["safety_net"]["action"],
            effective["plugins"]
        ])
    };
    assert_eq!(settle(World::new()), json!(["open", "warn", ["mine@m"]]));
    let governed =
        World::in_org(json!({ "defaults": { "network_policy": "web-egress-enforced" } }));
    assert_eq!(
        settle(governed),
        json!(["web-egress-enforced", "block", ["mine@m"]])
    );
}

#[test]
fn either_header_or_none_is_read_and_idle_keys_are_named() {
    let world = World::new();
    let manifest = json!({ "apiVersion": "scc.cli/v1", "kind": "OrganizationConfig", "metadata": { "name": "my-org" } });
    world.write("../org.json", manifest.to_string());
    world
        .scc(&["setup", "--org", "../org.json"])
        .exits(0)
        .says("my-org");

    world.write(
        "../org.json",
        r#"{"stats": {"enabled": true}, "governed_artifacts": {"bundles": {}}}"#,
    );
    let explained = world.scc(&["config", "explain"]).exits(0);
    explained
        .says("`stats` is read but has no effect")
        .says("`governed_artifacts` is read but has no effect");
}
