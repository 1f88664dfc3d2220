//! The files in `examples/` and `schemas/` stay true.

use serde_json::json;

use crate::support::World;

fn in_repository(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_schemas_are_current() {
    let world = World::new();
    for kind in ["org", "team", "project", "user"] {
        let generated = world.scc(&["org", "schema", kind]).exits(0).stdout;
        let committed = world.read(in_repository(&format!("schemas/{kind}.schema.json")));
        assert!(
            generated == committed,
            "run `scc org schema {kind} > schemas/{kind}.schema.json`"
        );
    }
}

#[test]
fn the_org_examples_are_valid_and_hold_nothing_that_is_refused() {
    let world = World::new();
    for name in ["minimal", "teams", "strict", "reference"] {
        let report = world.scc(&[
            "org",
            "validate",
            "--json",
            &in_repository(&format!("examples/org-{name}.json")),
        ]);
        let warnings = report.exits(0).json()["data"]["warnings"].take();
        assert!(
            warnings
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it.as_str().unwrap().contains("is enforced")),
            "{warnings}"
        );
    }
}

#[test]
fn the_team_and_project_examples_fit_their_organisation() {
    let world = World::new();
    world
        .scc(&[
            "setup",
            "--org",
            &in_repository("examples/org-teams.json"),
            "--team",
            "web",
        ])
        .exits(0);
    world
        .scc(&[
            "team",
            "validate",
            "data",
            "--file",
            &in_repository("examples/team-data.json"),
        ])
        .exits(0);

    world.write(
        ".scc.yaml",
        world.read(in_repository("examples/project.scc.yaml")),
    );
    world.approve();
    let explained = world.explained();
    assert_eq!(explained["denied_additions"], json!([]));
    assert_eq!(
        explained["effective"]["plugins"].as_array().unwrap().len(),
        4
    );
    assert_eq!(explained["effective"]["session"]["timeout_hours"], 6);
}

#[test]
fn the_standalone_example_takes_effect() {
    let world = World::new();
    world.write(
        world.home.join(".config/scc/config.json"),
        world.read(in_repository("examples/user-standalone.json")),
    );
    assert_eq!(
        world.scc(&["config", "policy"]).exits(0).json()["lease_branches"],
        json!(["scc/*"])
    );
}
