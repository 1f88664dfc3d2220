//! A hand-off that goes wrong loses nothing, and never leaves two agents.

use std::fs;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use scc_config::Provider;
use serde_json::json;

use super::{SUMMARISE, filling, handoffs, opening_after, summary};
use crate::support::{NoContainerWorld, Outcome, World, eventually, require_engine};

#[test]
fn a_failed_summary_is_tried_again_and_a_half_written_line_is_passed_over() {
    require_engine!();
    let world = World::new();
    let tear = r#"printf '{"type":"assistant","message":{"usage":{"input_tok' >>"$(ls ~/.claude/projects/*/*.jsonl)""#;
    let script = json!({
        "Build the parser": [filling("echo first >>log"), filling(&format!("echo second >>log; touch mended; {tear}")), filling("false")],
        "from hand-off 1.": [{ "say": "The parser is built" }],
        SUMMARISE: [{ "fail": 400, "unless": world.workspace.join("mended") }, summary("Goal number one")],
    });
    let world = NoContainerWorld::around(world, Provider::Claude, script);
    Outcome::of(&mut world.start(&["--", "-p", "Build the parser"]))
        .exits(0)
        .says("The parser is built");

    assert_eq!(world.read("log"), "first\nsecond\n");
    let request = world.model.request_with(SUMMARISE);
    assert!(
        request.holds("Build the parser")
            && request.holds("echo first")
            && request.holds("echo second")
    );
    assert!(opening_after(&world.model, 1).holds("Goal number one"));
    assert_eq!(handoffs(&world).len(), 1);
}

/// The world's processes whose arguments start with these, after the program.
fn processes(world: &World, arguments: &str) -> Vec<Pid> {
    let is_wanted = |process: &Pid| {
        let line = fs::read_to_string(format!("/proc/{process}/cmdline")).unwrap_or_default();
        line.split_once('\0')
            .is_some_and(|(_, rest)| rest.starts_with(arguments))
            && line.contains(world.home.to_str().unwrap())
    };
    let all = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.map(Pid::from_raw).filter(is_wanted).collect()
}

const AGENT: &str = "--dangerously-skip-permissions";

/// Holds a session in its swap, with the document stored and the old agent slow to end, and kills
/// the process that `victim` chooses. Returns once nothing of the session runs.
fn kill_during_the_swap(victim: impl FnOnce(&World, Pid) -> Pid) -> NoContainerWorld {
    let world = World::new();
    let mut held = summary("Goal number one");
    held["until"] = json!(world.root.join("go"));
    let script = json!({
        "Build the parser": [filling("echo first >>log"), { "shell": "echo overran >>log" }],
        "from hand-off 1.": [{ "say": "The parser is built" }],
        SUMMARISE: [held],
    });
    let world = NoContainerWorld::around(world, Provider::Claude, script);
    let mut scc = world.start(&["--", "-p", "Build the parser"]);
    let mut scc = scc
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();

    world.model.request_with(SUMMARISE);
    let [old] = processes(&world, AGENT)[..] else {
        panic!("one agent runs")
    };
    kill(old, Signal::SIGSTOP).unwrap();
    let victim = victim(&world, Pid::from_raw(scc.id().cast_signed()));
    world.write(world.root.join("go"), "");
    eventually("the document is stored", || handoffs(&world).pop());
    // On a busy machine, the swap may be over.
    let _ = kill(victim, Signal::SIGKILL);

    eventually("the session is over", || {
        let agents = processes(&world, AGENT);
        assert!(
            agents.len() < 2 || !processes(&world, AGENT).contains(&old),
            "two agents run"
        );
        processes(&world, "").is_empty().then_some(())
    });
    scc.wait().unwrap();
    assert_eq!(world.read("log"), "first\n");
    world
        .scc(&["handoff", "show"])
        .exits(0)
        .says("Goal number one");
    world
}

#[test]
fn at_most_one_successor_starts_if_the_old_agent_is_killed() {
    require_engine!();
    let world = kill_during_the_swap(|world, _| processes(world, AGENT)[0]);
    // A kill that comes before the swap has begun ends the session, like any other.
    let successors = world
        .model
        .requests()
        .into_iter()
        .filter(|request| request.holds("from hand-off 1."));
    assert!(successors.count() <= 1);
}

#[test]
fn no_agent_outlives_its_runner_or_supervisor() {
    require_engine!();
    kill_during_the_swap(|world, _| processes(world, "attend")[0]);
    kill_during_the_swap(|world, _| processes(world, "run")[0]);
}

#[test]
fn the_conversation_resumes_after_scc_is_killed() {
    require_engine!();
    let world = kill_during_the_swap(|_, scc| scc);
    let sessions = world.scc(&["sessions", "--json"]).json()["data"]["sessions"].clone();
    let first = sessions.as_array().unwrap().last().unwrap()["id"]
        .as_str()
        .unwrap();
    Outcome::of(&mut world.start(&[
        "--no-auto-handoff",
        "--resume",
        "--session",
        first,
        "--",
        "-p",
        "Still there?",
    ]))
    .exits(0);
    assert!(world.model.request_with("Still there?").holds("echo first"));
    assert_eq!(
        fs::read_dir(world.scc_paths().state.join("no-container"))
            .unwrap()
            .count(),
        0
    );
}
