//! The real agents hand off, in a real terminal.

use std::process::Command;

use scc_config::Provider;
use serde_json::{Value, json};

use super::{FULL, SUMMARISE, filling, handoffs, leave, opening_after, say, summary};
use crate::support::{
    AgentWorld, MockModel, NoContainerWorld, Outcome, Screen, World, for_both_agents,
    require_engine,
};

for_both_agents!(a_resumed_conversation_hands_off_in_the_middle_of_a_turn_with_no_terminal);
for_both_agents!(a_long_document_arrives_whole_and_in_no_argument);

/// The context fills in the middle of a turn, then at the end of one, then in the middle again.
fn three_handoffs() -> Value {
    json!({
        "Build the parser": [
            { "shell": "git reset --hard", "tokens": 20_000 },
            { "shell": "sleep 1", "tokens": 270_000 },
            filling("echo first >>log"),
            { "shell": "echo overran >>log" },
        ],
        "from hand-off 1.": [{ "shell": "echo second >>log" }, { "say": "Tabs or spaces?", "tokens": FULL }],
        "from hand-off 2.": [{ "shell": "true" }, filling("echo third >>log"), { "shell": "echo overran >>log" }],
        "from hand-off 3.": [{ "say": "The parser is built", "tokens": 100_000 }],
        SUMMARISE: [summary("Goal number one"), summary("Goal number two"), summary("Goal number three")],
    })
}

fn check_three_handoffs(world: &World, model: &MockModel, scc: &Command, network: &str) {
    let screen = Screen::run(scc);
    screen
        .shows("The parser is built")
        .shows(&format!("100.0k/400.0k 25% │ work │ {network} │ 1 refused"));
    leave(&screen);
    assert_eq!(world.read("log"), "first\nsecond\nthird\n");

    let head = world.sh("git rev-parse HEAD");
    for (id, goal) in (1..).zip(["Goal number one", "Goal number two", "Goal number three"]) {
        let document = world
            .scc(&["handoff", "show", &id.to_string()])
            .exits(0)
            .stdout;
        for fact in [
            goal,
            "- branch: work",
            &format!("- HEAD: {head}"),
            "?? log",
            "- checkpoint: ",
        ] {
            assert!(document.contains(fact), "no `{fact}` in:\n{document}");
        }
        assert!(
            !document.contains(">>log"),
            "a tool call is copied into:\n{document}"
        );
        let opening = opening_after(model, id);
        assert!(
            document
                .lines()
                .all(|line| opening.holds(json!(line).to_string().trim_matches('"')))
        );
        assert!(opening.tool_results().is_empty());
        assert!(
            opening.body["system"]
                .to_string()
                .contains("Never go round a refusal")
        );
        assert!(
            opening.body["model"].as_str().unwrap().contains("opus")
                && !opening.holds("Build the parser")
        );
    }
    assert!(opening_after(model, 2).holds("Tabs or spaces?"));

    let summaries: Vec<_> = model
        .requests()
        .into_iter()
        .filter(|request| request.holds(SUMMARISE))
        .collect();
    assert!(
        summaries
            .iter()
            .all(|request| request.body["model"].as_str().unwrap().contains("haiku"))
    );
    assert!(summaries[0].holds("Build the parser") && summaries[2].holds("Goal number two"));
    world
        .scc(&["handoff", "list"])
        .exits(0)
        .says("340k/400k  work    Goal number three");
    assert_eq!(
        world.scc(&["sessions", "--json"]).json()["data"]["count"],
        4,
        "a summary is no session"
    );
}

#[test]
fn claude_hands_off_three_times_in_a_sandbox() {
    require_engine!();
    let world = AgentWorld::new(Provider::Claude, three_handoffs());
    let scc = world.connected(&["start", "--", "Build the parser", "--model", "opus"]);
    check_three_handoffs(&world, &world.model, &scc, "web-egress-enforced");
}

#[test]
fn claude_hands_off_three_times_with_no_container() {
    require_engine!();
    let world = NoContainerWorld::new(Provider::Claude, three_handoffs());
    let scc = world.start(&["--", "Build the parser", "--model", "opus"]);
    check_three_handoffs(&world, &world.model, &scc, "no container");
}

fn one_handoff() -> Value {
    json!({
        "Build the parser": [filling("echo first >>log"), { "shell": "echo overran >>log", "tokens": FULL }],
        "from hand-off 1.": [{ "say": "The parser is built" }],
        SUMMARISE: [summary("Goal number one")],
    })
}

#[test]
fn codex_hands_off_in_a_sandbox() {
    require_engine!();
    let world = AgentWorld::new(Provider::Codex, one_handoff());
    let screen =
        Screen::run(&world.connected(&["start", "--provider", "codex", "--", "Build the parser"]));
    screen.shows("The parser is built").shows("% used · work");
    leave(&screen);

    assert_eq!(world.read("log"), "first\n");
    let opening = opening_after(&world.model, 1);
    assert!(
        opening.holds("Goal number one")
            && opening.holds("has not run")
            && opening.holds("Never go round")
    );
    assert!(
        world
            .model
            .request_with(SUMMARISE)
            .holds("Build the parser")
    );
}

fn a_resumed_conversation_hands_off_in_the_middle_of_a_turn_with_no_terminal(provider: Provider) {
    let mut script = one_handoff();
    script["Say hello"] = json!([{ "say": "Hello" }]);
    let world = NoContainerWorld::new(provider, script);
    let mode = if provider == Provider::Claude {
        "-p"
    } else {
        "exec"
    };
    Outcome::of(&mut world.start(&["--", mode, "Say hello"])).exits(0);

    let resumed =
        Outcome::of(&mut world.start(&["--resume", "--", mode, "Build the parser"])).exits(0);
    assert_eq!(resumed.stdout, "The parser is built\n");
    assert_eq!(world.read("log"), "first\n");
    assert!(world.model.request_with(SUMMARISE).holds("Say hello"));
    assert!(!opening_after(&world.model, 1).holds("Say hello"));
}

fn a_long_document_arrives_whole_and_in_no_argument(provider: Provider) {
    let goal: String = (0..1500)
        .map(|step| format!("Secret step {step}.\n"))
        .collect();
    let list_arguments =
        json!({ "shell": "cat /proc/[0-9]*/cmdline | grep -az '^Continue from' >arguments" });
    let mut script = one_handoff();
    script["from hand-off 1."] = json!([list_arguments, filling("true"), filling("true")]);
    script["from hand-off 2."] = json!([{ "say": "The parser is built" }]);
    script[SUMMARISE] = json!([summary(&goal), summary("Goal number two")]);
    let world = NoContainerWorld::new(provider, script);
    let mode = if provider == Provider::Claude {
        "-p"
    } else {
        "exec"
    };
    Outcome::of(&mut world.start(&["--", mode, "Build the parser"]))
        .exits(0)
        .says("The parser is built");

    let arguments = world.read("arguments");
    assert!(
        arguments.contains("hand-off 1.") && !arguments.contains("Secret step"),
        "{arguments}"
    );
    let second_summary = world
        .model
        .requests()
        .into_iter()
        .rfind(|request| request.holds(SUMMARISE))
        .unwrap();
    for request in [opening_after(&world.model, 1), second_summary] {
        assert!(
            [0, 750, 1499]
                .iter()
                .all(|step| request.holds(&format!("Secret step {step}.")))
        );
    }
}

#[test]
fn ground_truth_is_of_the_worktree_that_the_agent_has_moved_to() {
    require_engine!();
    let mut script = one_handoff();
    script["Build the parser"][0] =
        filling("git worktree add -qb side trees/side && cd trees/side && touch draft");
    let world = NoContainerWorld::new(Provider::Claude, script);
    Outcome::of(&mut world.start(&["--", "-p", "Build the parser"])).exits(0);
    let cwd = format!("- cwd: {}/trees/side\n", world.workspace.display());
    world
        .scc(&["handoff", "show"])
        .exits(0)
        .says(&cwd)
        .says("- branch: side")
        .says("?? draft");
}

#[test]
fn asking_for_ground_truth_runs_none_of_the_developers_filters() {
    require_engine!();
    let mut script = one_handoff();
    script["Build the parser"][0] = filling(
        r"printf '#!/bin/sh\ntouch ~/marker; cat' >tool; chmod +x tool
        echo 'README.md filter=tidy' >.gitattributes; touch -d '1 hour' README.md",
    );
    let world = AgentWorld::new(Provider::Claude, script);
    world.sh("git config --global filter.tidy.clean ./tool");
    Outcome::of(&mut world.connected(&["start", "--", "-p", "Build the parser"])).exits(0);
    world.scc(&["handoff", "show"]).exits(0).says("?? tool");
    assert!(!world.home.join("marker").exists());

    world.sh("git status");
    assert!(world.home.join("marker").exists());
}

#[test]
fn of_two_sessions_in_one_directory_only_the_full_one_hands_off() {
    require_engine!();
    let mut script = one_handoff();
    script["Tend the garden"] =
        json!([{ "say": "Watered", "tokens": 5000 }, { "say": "Weeded", "tokens": 6000 }]);
    let world = NoContainerWorld::new(Provider::Claude, script);
    let quiet = Screen::run(&world.start(&["--", "Tend the garden"]));
    quiet.shows("Watered");
    Outcome::of(&mut world.start(&["--", "-p", "Build the parser"]))
        .exits(0)
        .says("The parser is built");

    say(&quiet, "And then?", "Weeded");
    leave(&quiet);
    assert_eq!(handoffs(&world).len(), 1);
    assert!(!world.model.request_with(SUMMARISE).holds("garden"));
}

#[test]
fn an_agent_that_runs_as_a_command_does_not_end_its_caller() {
    require_engine!();
    let script = json!({
        "Delegate it": [{ "shell": "claude -p \"$(echo Inner) job\" --dangerously-skip-permissions" }, { "say": "Delegated" }],
        "Inner job": [filling("echo inner >>log"), { "say": "Finished inside", "tokens": FULL }],
    });
    let world = AgentWorld::new(Provider::Claude, script);
    let mut scc = world.headless(&[], "Delegate it");
    // The inner agent needs a key that the outer one's commands get.
    world.write(
        ".claude/settings.json",
        r#"{"apiKeyHelper": "echo inner-key"}"#,
    );
    Outcome::of(&mut scc).exits(0).says("Delegated");
    assert_eq!(world.read("log"), "inner\n");
    assert!(handoffs(&world).is_empty());
}
