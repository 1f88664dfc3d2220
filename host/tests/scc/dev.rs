//! The dev bridge.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{World, eventually, require_engine};
use crate::worktree::shell;

const LOG: &str = ".config/scc/audit/launch-events.jsonl";

/// With no organisation, the developer's own file defines the actions.
fn with_commands(commands: Value) -> World {
    let world = World::new();
    let config =
        json!({ "standalone": true, "defaults": { "dev_environment": { "commands": commands } } });
    world.write(
        world.home.join(".config/scc/config.json"),
        config.to_string(),
    );
    world
}

fn sh(script: &str) -> Value {
    json!({ "argv": ["sh", "-c", script] })
}

pub fn events(world: &World, prefix: &str) -> Vec<Value> {
    let log = world.read(world.home.join(LOG));
    let all = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    all.filter(|event| event["event_type"].as_str().unwrap().starts_with(prefix))
        .collect()
}

pub fn event_types(world: &World, prefix: &str) -> Vec<String> {
    events(world, prefix)
        .iter()
        .map(|event| event["event_type"].as_str().unwrap()[prefix.len()..].into())
        .collect()
}

/// Waits for the end of the process whose id is in the file `pid`.
fn wait_for_death(world: &World) {
    let state = || world.sh("ps -o stat= -p $(cat pid) || true");
    eventually("the process is dead", || {
        matches!(state().trim().chars().next(), None | Some('Z')).then_some(())
    });
}

#[test]
fn a_projects_actions_run_once_they_are_trusted() {
    let world = World::new();
    world.write(
        ".scc.yaml",
        r#"
dev_environment:
  commands:
    test: { argv: ["echo", "tested", "$HOME", "a;b"], working_directory: ".", timeout_seconds: 120, description: "Tests" }
  logs:
    api: { argv: ["seq", "5000"], timeout_seconds: 30 }
  health_checks:
    api: { argv: ["echo", "healthy"], timeout_seconds: 10 }
"#,
    );
    world
        .scc(&["dev", "run", "test", "."])
        .exits(6)
        .says("scc trust");
    world.scc(&["trust", "--yes"]).exits(0);

    let run = |line: &str| shell(&world, line).exits(0);
    run("scc config explain --field dev_environment").says("test");
    run("scc dev status .").says("Tests");
    run("scc dev run test .").says("tested $HOME a;b");
    run("scc dev logs api .").says("5000");
    run("scc dev health api .").says("healthy");
    assert_eq!(
        run("scc dev run test . --json").json()["kind"],
        "DevEnvironmentCommand"
    );
    assert_eq!(
        run("scc dev health api . --json").json()["kind"],
        "DevEnvironmentHealthCheck"
    );
    let logs = run("scc dev logs api . --json --output-limit-bytes 4096").json();
    assert_eq!(logs["kind"], "DevEnvironmentLog");
    assert_eq!(logs["data"]["stdout"]["tail"].as_str().unwrap().len(), 4096);
    assert_eq!(logs["data"]["stdout"]["total_bytes"], 23893);
    let status = run("scc dev status . --json").json();
    assert_eq!(status["kind"], "DevEnvironmentStatus");
    let api = json!({ "name": "api", "argv": ["seq", "5000"], "working_directory": ".", "timeout_seconds": 30 });
    assert_eq!(status["data"]["logs"], json!([api]));
    assert_eq!(
        event_types(&world, "dev_environment.health_check."),
        ["started", "succeeded"].repeat(2)
    );

    world.sh("sed -i.old s/tested/changed/ .scc.yaml");
    world.scc(&["dev", "run", "test"]).exits(6);
}

#[test]
fn the_log_has_counts_and_no_output() {
    let world = with_commands(json!({ "test": sh("cat README.md; echo oops >&2; exit 3") }));
    let data = &world
        .scc(&["dev", "run", "test", "--provider", "codex", "--pretty"])
        .exits(4)
        .json()["data"];
    assert_eq!(
        (&data["status"], &data["exit_code"]),
        (&"failed".into(), &3.into())
    );
    assert_eq!(
        data["stderr"],
        json!({ "tail": "oops\n", "total_bytes": 5, "truncated": false })
    );

    let result = &events(&world, "dev_environment.command.failed")[0]["metadata"];
    assert_eq!(
        [
            &result["exit_code"],
            &result["stdout_total_bytes"],
            &result["provider_id"]
        ],
        ["3", "6", "codex"]
    );
    let log = world.read(world.home.join(LOG));
    assert!(!log.contains("hello") && !log.contains("oops"), "{log}");
}

#[test]
fn an_unknown_name_or_an_escaping_directory_is_denied_and_audited() {
    let in_directory =
        |directory: &str| json!({ "argv": ["touch", "ran"], "working_directory": directory });
    let world = with_commands(json!({
        "up": in_directory(".."), "link": in_directory("out"), "absolute": in_directory("/tmp"), "fine": in_directory("in"),
    }));
    world.sh("mkdir sub ../project-twin; ln -s ../project-twin out; ln -s sub in");
    for name in ["up", "link", "absolute", "nosuch"] {
        world.scc(&["dev", "run", name]).exits(6);
    }
    world.scc(&["dev", "logs", "fine"]).exits(6);
    assert_eq!(
        event_types(&world, "dev_environment.command."),
        ["denied"; 4]
    );
    world.scc(&["dev", "run", "fine"]).exits(0);
    assert_eq!(world.sh("find .. -name ran"), "../project/sub/ran\n");
}

#[test]
fn nothing_runs_without_its_audit_event() {
    let world = with_commands(json!({ "test": sh("touch ran") }));
    std::fs::create_dir_all(world.home.join(LOG)).unwrap();
    world.scc(&["dev", "run", "test"]).exits(5);
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn a_timeout_kills_the_whole_group() {
    let mut slow = sh("trap '' TERM; sleep 600 & echo $! > pid; echo begun; wait");
    slow["timeout_seconds"] = 2.into();
    let world = with_commands(json!({ "slow": slow }));
    let data = &world.scc(&["dev", "run", "slow", "--json"]).exits(4).json()["data"];
    assert_eq!(
        [&data["status"], &data["stdout"]["tail"]],
        ["timed_out", "begun\n"]
    );
    assert_eq!(data["exit_code"], Value::Null);
    wait_for_death(&world);
    assert_eq!(
        event_types(&world, "dev_environment.command."),
        ["started", "timed_out"]
    );
}

#[test]
fn a_signal_to_scc_kills_the_whole_group() {
    let world =
        with_commands(json!({ "slow": sh("sleep 600 & echo $! > draft; mv draft pid; wait") }));
    let mut scc = world
        .scc_command(&["dev", "run", "slow", "--json"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the action runs", || {
        world.workspace.join("pid").exists().then_some(())
    });
    world.sh(&format!("kill -INT {}", scc.id()));
    assert_eq!(scc.wait().unwrap().code(), Some(130));
    wait_for_death(&world);
}

#[test]
fn an_action_does_not_outlive_a_killed_scc() {
    let world = with_commands(
        json!({ "slow": sh("sleep 600 & echo $! > draft; sleep 1; mv draft pid; wait") }),
    );
    let mut scc = world
        .scc_command(&["dev", "run", "slow"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the action runs", || {
        world.workspace.join("pid").exists().then_some(())
    });
    scc.kill().and_then(|()| scc.wait()).unwrap();
    wait_for_death(&world);
}

#[test]
fn a_server_that_an_action_leaves_running_does_not_hold_it_up() {
    let world = with_commands(
        json!({ "up": sh("sleep 600 & echo $! > pid; echo up"), "typo": { "argv": ["nosuch"] } }),
    );
    world
        .scc(&["dev", "run", "up"])
        .exits(0)
        .says("up succeeded");
    world.sh("kill $(cat pid)");
    assert_eq!(
        world.scc(&["dev", "run", "typo", "--json"]).exits(4).json()["data"]["exit_code"],
        Value::Null
    );
}

#[test]
fn an_agent_can_list_the_actions_and_run_only_the_callable_ones() {
    require_engine!();
    let callable = |script: &str| json!({ "argv": ["sh", "-c", script], "agent_callable": true });
    let world = with_commands(json!({
        "open": callable("cat ../host-only; exit 3"),
        "slow": callable("sleep 600 & echo $! > draft; mv draft pid; wait"),
        "closed": sh("touch ran"),
    }));
    world.write("../host-only", "from the host");
    world
        .in_sandbox(
            "scc dev status --json > status.json
             echo 'dev_environment: {commands: {own: {argv: [touch, ran], agent_callable: true}}}' > .scc.yaml
             scc dev run open --json > open.json || echo open $?
             scc dev run closed || echo closed $?
             scc dev run own || echo own $?
             scc trust --yes || echo trust $?
             scc dev run slow >/dev/null 2>&1 & until [ -e pid ]; do sleep 0.1; done",
        )
        .exits(0)
        .says("open 4\nclosed 6\nown 6\ntrust 2\n")
        .says("ask the developer to run `scc dev run closed`");

    let read = |file| serde_json::from_str::<Value>(&world.read(file)).unwrap();
    let on_host = world.scc(&["dev", "status", "--json"]).exits(0).json();
    assert_eq!(
        read("status.json")["data"]["commands"],
        on_host["data"]["commands"]
    );
    read("status.json")["metadata"]["timestamp"]
        .as_str()
        .unwrap()
        .parse::<jiff::Timestamp>()
        .unwrap();
    assert_eq!(read("open.json")["data"]["stdout"]["tail"], "from the host");
    assert!(!world.workspace.join("ran").exists());
    wait_for_death(&world);
    let prefix = "dev_environment.command.";
    let mut types = event_types(&world, prefix);
    types.sort();
    assert_eq!(
        types,
        ["denied", "denied", "failed", "failed", "started", "started"]
    );
    assert!(
        events(&world, prefix)
            .iter()
            .all(|event| event["metadata"]["requested_by"] == "agent")
    );
}
