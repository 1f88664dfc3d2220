//! Snapshots of what a user sees: the exit code and both streams. `INSTA_UPDATE=always` rewrites
//! them.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Outcome, World};

/// What each command line prints, without the paths of this run.
fn transcript(world: &World, command_lines: &[&str]) -> String {
    let run = |line: &&str| {
        let words = shell_words::split(line).unwrap();
        let outcome = Outcome::of(
            world
                .scc_command(&[])
                .args(words)
                .env("COLUMNS", "120")
                .env_remove("PIP_INDEX_URL"),
        );
        format!("$ scc {line}\n{outcome}\n")
    };
    command_lines
        .iter()
        .map(run)
        .collect::<String>()
        .replace(world.root.to_str().unwrap(), "")
}

#[test]
fn help_and_mistakes() {
    let lines = [
        "--help",
        "strat",
        "exec",
        "exec /nowhere -- true",
        "exec /usr -- true",
        "undo",
        "config get colour",
    ];
    assert_snapshot!(transcript(&World::new(), &lines));
}

#[test]
fn a_project_is_proposed_and_approved() {
    let world = World::new();
    world.write(
        "pyproject.toml",
        "[project]\nname = 'app'\nrequires-python = '>=3.10'\n",
    );
    world.write(
        "uv.lock",
        "source = { registry = \"https://mirror.test/simple\" }\n",
    );
    world.write("web/.nvmrc", "22\n");
    world.write(".tool-versions", "frobnicator 1.0\n");
    assert_snapshot!(transcript(
        &world,
        &[
            "init",
            "init",
            "config explain --field network",
            "trust",
            "trust --yes"
        ]
    ));
}

#[test]
fn a_broken_project_file_names_its_line_and_the_fix() {
    let world = World::new();
    let broken = [
        "network_polcy: open",
        "environment:\n  toolchain: [uv]",
        "environment:\n  toolchains: ['node@>=18']",
        "a: [",
    ];
    let validate = |text: &str| {
        world.write(".scc.yaml", text);
        format!("{text}\n{}", transcript(&world, &["config validate"]))
    };
    assert_snapshot!(broken.map(validate).concat());
}

#[test]
fn an_organisation_refuses_and_says_why() {
    let world = World::new();
    let org = json!({
        "schema_version": "1.0.0",
        "organization": { "name": "Acme", "id": "acme" },
        "defaults": { "network_policy": "web-egress-enforced", "allowed_providers": ["claude"] },
        "security": { "blocked_hosts": ["bad.test"], "environment": { "allowed_toolchains": ["uv"] } },
    });
    world.write("../org.json", org.to_string());
    world.scc(&["setup", "--org", "../org.json"]).exits(0);
    world.write(".scc.yaml", "environment:\n  toolchains: [uv, go]\n");
    let lines = [
        "trust --yes",
        "network allow bad.test",
        "exec --network open -- true",
        "start --provider codex --dry-run",
    ];
    assert_snapshot!(transcript(&world, &lines));
}

#[test]
fn an_undo_is_previewed() {
    let world = World::new();
    world.scc(&["checkpoint", "create"]).exits(0);
    world.sh("echo edited > README.md; touch new.txt");
    let preview = transcript(&world, &["undo 1 --dry-run"]);
    let time = preview
        .split(", of ")
        .nth(1)
        .and_then(|rest| rest.lines().next())
        .unwrap();
    assert_snapshot!(preview.replace(time, "TIME:"));
}
