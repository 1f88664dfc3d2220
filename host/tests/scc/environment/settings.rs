//! Who may set what under `environment`.

use serde_json::{Value, json};

use crate::support::World;

fn in_force(world: &World) -> Value {
    world.scc(&["config", "explain", "--json"]).exits(0).json()["data"]["effective"]["environment"]
        .take()
}

fn everything() -> Value {
    json!({ "environment": {
        "image": "other/image", "packages": ["gcc", "nmap"], "variables": ["NPM_TOKEN", "AWS_SECRET"],
        "private_directories": ["target"], "ports": [3000], "masked_paths": [".env"], "package_caches": true,
    } })
}

#[test]
fn only_masks_apply_before_approval() {
    let world = World::new();
    let mut expected = in_force(&world);
    world.write(".scc.yaml", everything().to_string());
    expected["masked_paths"] = json!([".env"]);
    expected["package_caches"]["source"] = json!("project");
    assert_eq!(in_force(&world), expected);
    world
        .scc(&["trust", "--yes"])
        .exits(0)
        .says("environment.variables: AWS_SECRET");
    assert_eq!(
        in_force(&world)["ports"],
        json!([{ "host": 3000, "sandbox": 3000 }])
    );
}

#[test]
fn the_organisations_limits_hold_after_approval() {
    let world = World::new();
    let limits = json!({
        "allowed_images": ["acme/*"], "allowed_packages": ["gcc"], "blocked_variables": ["AWS_*"], "allow_ports": false,
    });
    let defaults = json!({ "environment": { "image": "acme/dev", "package_caches": false } });
    world.govern(json!({ "security": { "environment": limits }, "defaults": defaults }));
    let mut project = everything();
    project["environment"]["dockerfile"] = json!("README.md");
    world.trusting(project);
    let environment = in_force(&world);
    assert_eq!(environment["foundation"], json!({ "image": "acme/dev" }));
    assert_eq!(
        [&environment["packages"], &environment["variables"]],
        [&json!(["gcc"]), &json!(["NPM_TOKEN"])]
    );
    assert_eq!(
        [
            &environment["ports"],
            &environment["package_caches"]["value"]
        ],
        [&json!([]), &json!(false)]
    );
}

#[test]
fn bad_values_are_refused_by_name() {
    let world = World::new();
    let bad = [
        ("packages", json!(["gcc; reboot"])),
        ("packages", json!(["--allow-unauthenticated"])),
        ("image", json!("a\nRUN x")),
        ("ports", json!(["0.0.0.0:80:80"])),
        ("ports", json!([70000])),
        ("variables", json!(["SCC_POLICY_PATH"])),
        ("masked_paths", json!(["../x"])),
        ("private_directories", json!([".git/hooks"])),
        ("dockerfile", json!("/etc/passwd")),
    ];
    for (key, value) in bad {
        world.write(
            ".scc.yaml",
            json!({ "environment": { key: value } }).to_string(),
        );
        world.scc(&["config", "explain"]).exits(3).says(key);
    }
    world.write(
        "../org.json",
        json!({ "security": { "prebuilt_images": { "base": "acme/base:latest" } } }).to_string(),
    );
    world
        .scc(&["org", "validate", "../org.json"])
        .exits(4)
        .says("by digest");
}
