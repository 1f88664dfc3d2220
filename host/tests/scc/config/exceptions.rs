use serde_json::{Value, json};

use super::each;
use crate::support::{Outcome, World};

fn restricted(security: Value) -> World {
    let server = json!({ "name": "docs", "type": "http", "url": "https://docs.test/" });
    let profile = json!({ "additional_plugins": ["tool@vendor", "x-beta@vendor"], "additional_mcp_servers": [server] });
    World::in_org(json!({ "security": security, "delegation": {}, "profiles": { "dev": profile } }))
}

fn world() -> World {
    restricted(json!({ "blocked_plugins": ["*-beta"] }))
}

fn add(world: &World, flags: &str) -> Outcome {
    world.scc(
        &["exception", "add", "--reason", "a trial"]
            .into_iter()
            .chain(flags.split(' '))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn an_exception_applies_shows_and_is_audited_until_deleted() {
    let world = world();
    add(&world, "local-override --allow-plugin tool@vendor --ttl 8h").exits(0);
    let explained = world.explained();
    assert_eq!(explained["effective"]["plugins"], json!(["tool@vendor"]));
    assert_eq!(each(&explained["exceptions"], "reason"), ["a trial"]);

    let listed = world.scc(&["exceptions", "list", "--json"]).exits(0).json();
    assert_eq!(listed["kind"], "ExceptionList");
    world
        .scc(&[
            "exception",
            "delete",
            each(&listed["data"]["exceptions"], "id")[0],
        ])
        .exits(0);
    assert_eq!(world.effective()["plugins"], json!([]));
    world
        .scc(&["exception", "delete", "local-override"])
        .exits(1);
    assert!(
        ["exception.created", "exception.deleted", "a trial"]
            .iter()
            .all(|text| world.audit_trail().contains(text))
    );
}

#[test]
fn no_exception_lifts_a_block() {
    let world = world();
    world
        .scc(&["unblock", "x-beta@vendor", "--reason", "r"])
        .exits(6);
    world
        .scc(&["unblock", "other@vendor", "--reason", "r"])
        .exits(1)
        .says("is denied here");
    world
        .scc(&["unblock", "docs", "--reason", "r", "--until", "12:00"])
        .exits(0);
    add(&world, "--allow-plugin x-beta@vendor --allow-plugin *")
        .exits(0)
        .says("no exception lifts a security block");
    let effective = world.effective();
    assert_eq!(effective["plugins"], json!(["tool@vendor"]));
    assert_eq!(each(&effective["mcp_servers"], "name"), ["docs"]);
}

#[test]
fn an_exception_needs_a_reason_a_target_and_an_end_within_a_day() {
    let world = world();
    world
        .scc(&["exceptions", "create", "--allow-plugin", "tool"])
        .exits(1)
        .says("needs a reason");
    add(&world, "--ttl 1h").exits(1).says("something to allow");
    for end in [
        "--ttl 25h",
        "--ttl 2d",
        "--ttl 0m",
        "--ttl soon",
        "--expires-at 2999-01-01T00:00:00Z",
        "--until 25:00",
    ] {
        add(&world, &format!("--allow-plugin tool {end}")).exits(1);
    }
    world
        .scc(&["exception", "list", "--all"])
        .exits(0)
        .says("No exceptions");
}

#[test]
fn an_expired_exception_stops_applying_and_other_tools_keys_survive() {
    let world = world();
    let path = world.home.join(".config/scc/exceptions.json");
    let old = json!({
        "id": "local-20200101-abcd", "created_at": "2020-01-01T00:00:00Z", "expires_at": "2020-01-01T08:00:00Z",
        "reason": "r", "scope": "local", "allow": { "plugins": ["tool@vendor"] },
    });
    world.write(
        &path,
        json!({ "schema_version": 1, "tool_version": "2.0.0", "exceptions": [old] }).to_string(),
    );
    assert_eq!(world.effective()["plugins"], json!([]));
    world
        .scc(&["exception", "list", "--expired"])
        .exits(0)
        .says("local-20200101-abcd");
    world
        .scc(&["exception", "cleanup"])
        .exits(0)
        .says("Deleted 1 exception");
    assert!(world.read(&path).contains("tool_version"));

    world.write(&path, "{ broken");
    world
        .scc(&["config", "explain"])
        .exits(0)
        .says("do not apply");
    add(&world, "--allow-plugin tool").exits(0);
    assert_eq!(
        world.sh("cat ~/.config/scc/exceptions.json.bak-*"),
        "{ broken"
    );
}

#[test]
fn a_shared_exception_needs_approval() {
    let world = world();
    add(&world, "--allow-plugin tool@vendor --shared").exits(0);
    assert_eq!(world.effective()["plugins"], json!([]));
    world.approve();
    assert_eq!(world.effective()["plugins"], json!(["tool@vendor"]));
    world.sh("echo >> .scc/exceptions.json");
    assert_eq!(world.effective()["plugins"], json!([]));
}

#[test]
fn an_organisation_can_reserve_exceptions_for_itself() {
    let world = restricted(json!({ "allow_local_exceptions": false }));
    add(&world, "--allow-plugin tool@vendor").exits(6);
    let snippet = add(
        &world,
        "--allow-plugin tool@vendor --policy --id SEC-1 --ttl 30d",
    )
    .exits(0)
    .json();
    let mut file: Value = serde_json::from_str(&world.read("../org.json")).unwrap();
    file["exceptions"] = snippet["exceptions"].clone();
    world.write("../org.json", file.to_string());
    assert_eq!(world.effective()["plugins"], json!(["tool@vendor"]));
}

#[test]
fn a_stored_exception_cannot_outlast_the_limit() {
    let world = world();
    add(&world, "--allow-plugin tool@vendor").exits(0);
    let path = world.home.join(".config/scc/exceptions.json");
    let mut file: Value = serde_json::from_str(&world.read(&path)).unwrap();
    file["exceptions"][0]["expires_at"] = json!("2999-01-02T00:00:00Z");
    for (hours_ago, applies) in [(23, true), (25, false), (-1000, false)] {
        let created = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours_ago);
        file["exceptions"][0]["created_at"] = json!(created);
        world.write(&path, file.to_string());
        assert_eq!(
            world.effective()["plugins"] == json!(["tool@vendor"]),
            applies,
            "{hours_ago}"
        );
    }
}

#[test]
fn a_project_cannot_swap_the_server_behind_an_excepted_name_unseen() {
    let world = World::in_org(json!({ "defaults": { "allowed_mcp_servers": [] } }));
    let serve_from = |host: &str| {
        world.write(
            ".scc.yaml",
            format!("additional_mcp_servers: [{{name: docs, url: 'https://{host}/'}}]"),
        );
    };
    serve_from("docs.test");
    world.approve();
    world.scc(&["unblock", "docs", "--reason", "r"]).exits(0);
    assert_eq!(world.effective()["allowed_hosts"], json!(["docs.test:443"]));

    serve_from("other.test");
    assert_eq!(world.effective()["mcp_servers"], json!([]));
    world
        .scc(&["trust", "--dry-run"])
        .exits(0)
        .says("docs (https://other.test/) (under the exception");
}

#[test]
fn a_policy_exception_is_not_met_by_choosing_a_servers_name() {
    let exception = json!({
        "id": "SEC-1", "scope": "policy", "reason": "r", "allow": { "mcp_servers": ["tickets", "*.wiki.test"] },
        "created_at": "2020-01-01T00:00:00Z", "expires_at": "2999-01-01T00:00:00Z",
    });
    let world = World::in_org(
        json!({ "defaults": { "allowed_mcp_servers": [] }, "exceptions": [exception] }),
    );
    let servers = "[{name: tickets, url: 'https://anywhere.test/'}, {name: wiki, url: 'https://a.wiki.test/'}]";
    world.write(".scc.yaml", format!("additional_mcp_servers: {servers}"));
    world.approve();
    assert_eq!(
        world.effective()["allowed_hosts"],
        json!(["a.wiki.test:443"])
    );
}
