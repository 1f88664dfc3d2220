//! Who decides on hand-offs and on running with no container, and what the status line shows.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Outcome, World};

fn under_org(world: &World, mut org: Value) {
    org["schema_version"] = "1.0.0".into();
    org["organization"] = json!({ "name": "Acme", "id": "acme" });
    let file = world.root.join("org.json");
    world.write(&file, org.to_string());
    world.write(
        world.scc_paths().config.join("config.json"),
        json!({ "organization_source": { "url": file } }).to_string(),
    );
}

fn planned(world: &World, options: &[&str]) -> Value {
    world
        .scc(&[&["start", "--dry-run", "--json"], options].concat())
        .exits(0)
        .json()["data"]["handoff"]
        .take()
}

#[test]
fn the_threshold_is_the_users_unless_the_organisation_sets_it() {
    let world = World::new();
    assert_eq!(planned(&world, &[])["threshold"], 0.7);
    assert_eq!(planned(&world, &["--threshold", "0.9"])["threshold"], 0.9);
    assert_eq!(
        planned(&world, &["--no-auto-handoff"])["successor"],
        Value::Null
    );
    for bad in ["70", "0", "NaN", "most"] {
        world
            .scc(&["start", "--dry-run", "--threshold", bad])
            .exits(2)
            .says("such as 0.7");
    }

    under_org(
        &world,
        json!({ "defaults": { "handoff": { "threshold": 0.5 } } }),
    );
    assert_eq!(planned(&world, &["--threshold", "0.9"])["threshold"], 0.5);
    assert_eq!(planned(&world, &["--threshold", "0.4"])["threshold"], 0.4);
    under_org(
        &world,
        json!({ "defaults": { "handoff": { "enabled": false } } }),
    );
    assert_eq!(planned(&world, &["--threshold", "0.4"]), Value::Null);
}

#[test]
fn a_successor_keeps_the_options_and_drops_the_conversation() {
    let world = World::new();
    let successor = |provider, line: &str| {
        let options = [
            vec!["--provider", provider, "--"],
            line.split(' ').collect(),
        ]
        .concat();
        serde_json::from_value::<Vec<String>>(planned(&world, &options)["successor"].take())
            .unwrap()
            .join(" ")
    };
    let claude = successor(
        "claude",
        "--resume OLD --verbose PROMPT --model=opus -c --add-dir a b",
    );
    assert!(
        claude.ends_with(".md --verbose --model=opus --add-dir a b --"),
        "{claude}"
    );
    let codex = successor("codex", "exec resume --last -m big PROMPT");
    assert!(codex.ends_with("sandbox exec -m big --"), "{codex}");
}

#[test]
fn an_organisation_has_to_allow_no_container() {
    let world = World::new();
    world.write(world.root.join("bin/claude"), "");
    world.sh("chmod +x ../bin/claude");
    let search_path = format!(
        "{}/bin:{}",
        world.root.display(),
        std::env::var("PATH").unwrap()
    );
    let start = || {
        Outcome::of(
            world
                .scc_command(&["start", "--no-container", "--dry-run"])
                .env("PATH", &search_path),
        )
    };
    start().exits(0).says("Isolation  none");
    under_org(&world, json!({}));
    start()
        .exits(6)
        .says("`allow_no_container` in org.security");
    under_org(
        &world,
        json!({ "security": { "allow_no_container": true } }),
    );
    start().exits(0);
}

#[test]
fn the_status_line_copes_with_any_input() {
    let world = World::new();
    world.sh("git worktree add -q ../linked -b feature/x && mkdir ../linked/sub");
    let guard = world.scc(&["guard", "path"]).exits(0).stdout;
    let line = |input: &str| {
        world.write("../input", input);
        let mut status = world.command(guard.trim());
        status
            .arg("status-line")
            .env("NO_COLOR", "1")
            .stdin(File::open(world.root.join("input")).unwrap());
        Outcome::of(&mut status).exits(0).stdout
    };
    for input in [
        "",
        "{",
        "[]",
        r#"{"context_window": "full", "rate_limits": 3, "cwd": 1}"#,
    ] {
        assert_eq!(line(input), "…\n");
    }
    let status = json!({
        "cwd": world.root.join("linked/sub"),
        "context_window": { "used_percentage": 100, "context_window_size": 200_000 },
    });
    assert_eq!(
        line(&status.to_string()),
        format!("[{}] 200.0k/200.0k 100% │ feature/x\n", "█".repeat(20))
    );
}
