use serde_json::json;

use super::org;
use crate::support::World;

#[test]
fn an_error_gives_the_file_the_line_the_key_and_the_nearest_name() {
    let world = World::new();
    for (section, place, advice) in [
        (
            r#""security": {"blocked_plugin": []}"#,
            "security.blocked_plugin",
            "did you mean `blocked_plugins`",
        ),
        (
            r#""security": {"safety_net": {"block_force_psuh": true}}"#,
            "security.safety_net",
            "`block_force_push`",
        ),
        (r#""secuirty": {}"#, "secuirty", "did you mean `security`"),
        (
            r#""defaults": {"network_policy": "locked-down"}"#,
            "defaults.network_policy",
            "`locked-down-web`",
        ),
        (
            r#""defaults": {"enabled_plugins": ["a@@b"]}"#,
            "defaults.enabled_plugins[0]",
            "name@marketplace",
        ),
        (
            r#""defaults": {"session": {"timeout_hours": 25}}"#,
            "defaults.session.timeout_hours",
            "at most 24",
        ),
        (
            r#""defaults": {"session": {"timeout_hours": "8"}}"#,
            "defaults.session.timeout_hours",
            "quoted text",
        ),
        (
            r#""profiles": {"a": {}, "a": {}}"#,
            "profiles",
            "defined twice",
        ),
        (
            r#""marketplaces": {"m": {"source": "git", "url": "ext::sh"}}"#,
            "marketplaces.m",
            "`https://`",
        ),
    ] {
        let header = "{\n\"schema_version\": \"1.0.0\",\n\"organization\": {\"name\": \"A\", \"id\": \"a\"},";
        world.write("org.json", format!("{header}\n{section}}}"));
        world
            .scc(&["org", "validate", "org.json"])
            .exits(4)
            .says(&format!("org.json, line 4, at `{place}"))
            .says(advice);
    }
    world.scc(&["org", "validate", "missing.json"]).exits(3);
}

#[test]
fn a_slip_in_a_project_file_is_never_silent() {
    let world = World::new();
    for (text, code, message) in [
        (
            "# note\nnetwork_polcy: locked-down-web",
            3,
            "line 2, at `network_polcy`",
        ),
        ("security: {blocked_plugins: [x]}", 3, "does not belong"),
        (
            "session:\n  timeout_hour: 4",
            3,
            "did you mean `timeout_hours`",
        ),
        (
            "network_policy: locked-down",
            3,
            "did you mean `locked-down-web`",
        ),
        (
            "network_policy: open\nnetwork_policy: isolated",
            3,
            "line 2",
        ),
        (
            "network_policy: open\n---\nnetwork_policy: isolated",
            3,
            ".scc.yaml",
        ),
        ("additional_plugins: lint@m", 3, "expected a list"),
        ("additional_plugins: [a", 3, "line 1"),
        (
            "notes: x\nadditional_plugin: [a@m]",
            0,
            "line 2: unknown key `additional_plugin` has no effect; did you mean",
        ),
        ("", 0, "SETTING"),
        ("# only a comment\n", 0, "SETTING"),
        (
            "additional_plugins:\nsession:\ndev_environment:\n",
            0,
            "SETTING",
        ),
    ] {
        world.write(".scc.yaml", text);
        world.scc(&["config", "explain"]).exits(code).says(message);
    }
}

#[test]
fn files_saved_on_windows_read_as_clean_ones() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let world = World::in_org(json!({}));
    let file = org(json!({ "profiles": { "dev": { "additional_plugins": ["team@m"] } } }));
    for encode in encodings {
        let saved = |text: &str| encode(&format!("\u{feff}{}", text.replace('\n', "\r\n")));
        world.write("../org.json", saved(&format!("{file:#}")));
        world.write(
            ".scc.yaml",
            saved("# på svenska\nadditional_plugins:\n  - own@m\n"),
        );
        assert_eq!(world.effective()["plugins"], json!(["own@m", "team@m"]));
    }
    world.write(".scc.yaml", b"\n# p\xe5 svenska\n");
    world
        .scc(&["config", "explain"])
        .exits(3)
        .says("line 2: not UTF-8");
}

#[test]
fn broken_settings_stop_a_launch_and_can_be_reset() {
    let world = World::in_org(json!({}));
    world.write(
        world.home.join(".config/scc/config.json"),
        "{\"organization_source\": {",
    );
    let failure = world.scc(&["start", "--dry-run", "--json"]).exits(3).json();
    assert_eq!(
        (&failure["kind"], &failure["status"]["ok"]),
        (&json!("Error"), &json!(false))
    );
    world.scc(&["setup", "--reset", "--standalone"]).exits(0);
    assert_eq!(
        world.sh("cat ~/.config/scc/config.json.bak-*"),
        "{\"organization_source\": {"
    );
}

#[test]
fn no_output_holds_a_secret() {
    const SECRET: &str = "hunter2-hunter2";
    let headers = json!({ "X-Key": SECRET });
    let servers = |name: &str| json!([{ "name": name, "type": "http", "url": "https://mcp.test/", "headers": headers }]);
    let in_url =
        json!([{ "name": "url", "url": format!("https://me:{SECRET}@mcp.test/?key={SECRET}") }]);
    let world = World::in_org(json!({
        "defaults": { "additional_mcp_servers": in_url },
        "profiles": { "dev": { "additional_mcp_servers": servers("team") } },
    }));
    world.write(
        ".scc.yaml",
        json!({ "additional_mcp_servers": servers("project") }).to_string(),
    );
    let misplaced = json!({ "marketplaces": { "m": { "source": "url", "url": "https://m.test/", "headers": SECRET } } });
    world.write("../bad.json", org(misplaced).to_string());

    let set = format!(
        "config set defaults.additional_mcp_servers {}",
        servers("user")
    );
    let auth = format!("setup --org ../org.json --auth {SECRET}");
    let reading = "trust -n;trust -y;config show;config get defaults;config explain;config validate;config policy;\
        team info dev;start --dry-run;org validate;org validate ../bad.json;org status;audit plugins";
    for line in [&*set, &auth].into_iter().chain(reading.split(';')) {
        for format in ["--json", "--non-interactive"] {
            let outcome = world.scc(&line.split(' ').chain([format]).collect::<Vec<_>>());
            assert!(!outcome.to_string().contains(SECRET), "{line}: {outcome}");
        }
    }
    assert_eq!(
        world.effective()["mcp_servers"].as_array().unwrap().len(),
        4
    );
}

#[test]
fn a_restriction_at_the_wrong_depth_is_refused() {
    let world = World::new();
    for (text, hint) in [
        ("masked_paths: [.env]", "`masked_paths` under `environment`"),
        (
            "session:\ntimeout-hours: 1",
            "`timeout_hours` under `session`",
        ),
        (
            "session.timeout_hours: 1",
            "`timeout_hours` under `session`",
        ),
        ("safety_net:\naction: block", "`action` under `safety_net`"),
        ("block_force_push: true", "under `safety_net`"),
        ("blocked_plugins: [a]", "under `security`"),
        (
            "settings:\n  networkPolicy: locked-down-web",
            "line 2, at `settings.networkPolicy`",
        ),
        ("enviroment:\n  masked_paths: [.env]", "under `environment`"),
        (
            "additional_mcp_servers:\n- name: a\n  url: https://a.test\n  blocked_hosts: [b.test]",
            "at the top of",
        ),
        (
            "session: {}\n---\nnetwork_policy: locked-down-web",
            ".scc.yaml",
        ),
    ] {
        world.write(".scc.yaml", text);
        world
            .scc(&["exec", "--dry-run", "--", "true"])
            .exits(3)
            .says(hint);
    }
    world.write(
        ".scc.yaml",
        "notes: { rules: none }\nx-strict: &strict { timeout_hours: 1 }\nsession: *strict",
    );
    assert_eq!(world.effective()["session"]["timeout_hours"], 1);

    let header = r#""schema_version": "1.0.0", "organization": { "name": "A", "id": "a", "blocked_hosts": ["b.test"] }"#;
    world.write("../org.json", format!("{{ {header} }}"));
    world
        .scc(&["org", "validate", "../org.json"])
        .exits(4)
        .says("organization.blocked_hosts");
    world.write(
        "../home/.config/scc/config.json",
        r#"{ "overrides": { "network_policy": "locked-down-web" } }"#,
    );
    world
        .scc(&["config", "explain"])
        .exits(3)
        .says("overrides.network_policy");
}

#[test]
fn a_project_file_that_would_not_be_read_is_refused() {
    let world = World::new();
    world.write(".scc.yml", "network_policy: locked-down-web");
    world
        .scc(&["exec", "--dry-run", "--", "true"])
        .exits(3)
        .says("rename it to `.scc.yaml`");
    world.sh("mv .scc.yml .scc.yaml; mkdir -p packages/api/src packages/web");
    assert_eq!(world.effective()["network_policy"], "locked-down-web");

    world.write("packages/api/.scc.yaml", "blocked_hosts: [a.test]");
    for command in [
        &["start", "--dry-run"][..],
        &["config", "explain", "-w"],
        &["config", "validate", "-w"],
        &["trust", "-n"],
    ] {
        world
            .scc(&[command, &["packages/api/src"]].concat())
            .exits(3)
            .says("packages/api/.scc.yaml` would not apply");
        world.scc(&[command, &["packages/web"]].concat()).exits(0);
    }
}
