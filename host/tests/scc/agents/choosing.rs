//! The choices before a launch. There is no engine, so a launch that goes ahead exits with 5.

use std::path::Path;
use std::process::Command;

use scc::session::{History, Launched};
use scc_config::Provider;
use serde_json::{Value, json};

use super::configure;
use crate::support::{Outcome, Screen, World};

const NO_ENGINE: u8 = 5;

fn scc(world: &World, args: &[&str]) -> Command {
    let mut scc = world.scc_command(args);
    scc.env(
        "DOCKER_HOST",
        format!("unix://{}/no-engine.sock", world.root.display()),
    );
    scc.env("ANTHROPIC_API_KEY", "key")
        .env("OPENAI_API_KEY", "key");
    scc
}

fn id(number: u32) -> String {
    format!("00000000-0000-0000-0000-{number:012}")
}

fn record(world: &World, number: u32, workspace: &Path, provider: Provider, prompt: &str) {
    let launched = Launched {
        workspace: workspace.to_owned(),
        provider,
        name: None,
        team: None,
        branch: Some("work".into()),
        no_container: false,
    };
    History::new(&world.scc_paths())
        .record(&launched, &id(number), prompt)
        .unwrap();
}

/// Two sessions here, and a later one in `~/projects/shop`.
fn world_with_sessions() -> World {
    let world = World::new();
    world.sh("git init -q -b work ~/projects/shop; git init -q -b work ~/projects/blog");
    record(
        &world,
        1,
        &world.workspace,
        Provider::Codex,
        "Write the parser",
    );
    record(
        &world,
        2,
        &world.workspace,
        Provider::Claude,
        "Fix the \x1b[2J login",
    );
    record(
        &world,
        3,
        &world.home.join("projects/shop"),
        Provider::Claude,
        "Add a basket",
    );
    world
}

fn plan(scc: &mut Command) -> Value {
    Outcome::of(scc.args(["--dry-run", "--json"]))
        .exits(0)
        .json()["data"]
        .take()
}

#[test]
fn quick_resume_has_its_keys() {
    let world = world_with_sessions();
    let press = |keys: &[&str]| {
        let screen = Screen::run(&scc(&world, &[]));
        screen
            .shows("Enter resume · n new session · Esc back · q quit")
            .shows(r"Fix the \u{1b}[2J login");
        assert!(!screen.text().contains("basket"));
        screen.press(keys);
        screen
    };
    press(&["Enter"])
        .shows("project · work · Claude Code · web-egress-enforced · resuming \"Fix the")
        .exits(NO_ENGINE);
    press(&["Down", "Enter"])
        .shows("Codex · web-egress-enforced · resuming \"Write the parser\"")
        .exits(NO_ENGINE);
    press(&["n"])
        .shows("Claude Code · web-egress-enforced\n")
        .exits(NO_ENGINE);
    for key in ["q", "Escape", "C-c"] {
        press(&[key]).exits(130);
    }

    Screen::run(&scc(&world, &["start", "--fresh"]))
        .shows("web-egress-enforced\n")
        .exits(NO_ENGINE);
    configure(
        &world,
        &json!({ "defaults": { "session": { "auto_resume": true } } }),
    );
    Screen::run(&scc(&world, &["start"]))
        .shows("resuming \"Fix the")
        .exits(NO_ENGINE);
}

#[test]
fn the_workspace_picker_leads_to_quick_resume_and_back() {
    let world = world_with_sessions();
    let screen = Screen::run(&scc(&world, &["start", "-i"]));
    screen
        .shows("~/projects/blog")
        .press(&["Enter"])
        .shows("Quick Resume: shop")
        .press(&["Escape"]);
    screen
        .shows("Another directory")
        .press(&["blog"])
        .shows("? blog")
        .press(&["Enter"]);
    screen.shows("blog · work · Claude Code").exits(NO_ENGINE);

    Screen::run(scc(&world, &[]).current_dir(&world.home))
        .shows("Another directory")
        .press(&["Escape"])
        .exits(130);
}

#[test]
fn select_offers_every_workspace_from_outside_one() {
    let world = world_with_sessions();
    for args in [["start", "--select"], ["sessions", "--select"]] {
        let screen = Screen::run(scc(&world, &args).current_dir(&world.home));
        screen
            .shows("shop work  Add a basket")
            .press(&["Up", "Enter"]);
        screen.shows("project · work · Codex").exits(NO_ENGINE);
    }
}

#[test]
fn resume_takes_the_latest_session_that_fits() {
    let world = world_with_sessions();
    let resumed = |args: &[&str], directory: &Path| {
        let command = plan(scc(&world, args).current_dir(directory))["command"].take();
        command.as_array().unwrap().last().unwrap().clone()
    };
    assert_eq!(resumed(&["start", "--resume"], &world.workspace), id(2));
    assert_eq!(resumed(&["start", "--resume"], &world.home), id(3));
    assert_eq!(
        resumed(
            &["start", "--resume", "--provider", "codex"],
            &world.workspace
        ),
        id(1)
    );
    assert_eq!(
        resumed(
            &["start", "--resume", "--session", "00000001"],
            &world.workspace
        ),
        id(1)
    );
    Outcome::of(&mut scc(
        &world,
        &["start", "--resume", "../home/projects/blog"],
    ))
    .exits(1)
    .says("no session to resume");
}

#[test]
fn nothing_is_asked_when_non_interactive() {
    let world = world_with_sessions();
    world.sh("git switch -qc main");
    configure(&world, &json!({ "selected_provider": "ask" }));
    Screen::run(&scc(&world, &["start", "--non-interactive"]))
        .shows("project · main · Claude Code")
        .exits(NO_ENGINE);
    for flag in ["-i", "--select"] {
        Screen::run(&scc(&world, &["start", "--non-interactive", flag])).exits(2);
    }
    Outcome::of(scc(&world, &["start", "--non-interactive"]).current_dir(&world.home))
        .exits(2)
        .says("scc start PATH");
}

#[test]
fn a_protected_branch_can_be_left_with_the_work_intact() {
    let world = World::new();
    world.sh("git switch -qc main; echo edit >>README.md");
    let start = || {
        let screen = Screen::run(&scc(&world, &[]));
        screen.shows("`main` is a protected branch").shows("Cancel");
        screen
    };
    start().press(&["Down", "Down", "Enter"]).exits(130);
    start()
        .press(&["Down", "Enter"])
        .shows("project · main")
        .exits(NO_ENGINE);

    let screen = start();
    screen
        .press(&["Enter"])
        .shows("Name of the new branch")
        .press(&["work", "Enter"])
        .shows("already exists");
    screen
        .press(&["topic", "Enter"])
        .shows("project · topic")
        .exits(NO_ENGINE);
    assert_eq!(
        world.sh("git status --short --branch"),
        "## topic\n M README.md\n"
    );
}

#[test]
fn the_provider_is_the_flag_then_the_last_used_then_the_preference() {
    let world = World::new();
    let provider = |args: &[&str]| plan(&mut scc(&world, args))["provider_id"].take();
    assert_eq!(provider(&["start"]), "claude");
    History::new(&world.scc_paths())
        .remember_provider(&world.workspace, Provider::Codex)
        .unwrap();
    assert_eq!(provider(&["start"]), "codex");
    assert_eq!(provider(&["start", "--provider", "claude"]), "claude");
    world.scc(&["provider", "set", "claude"]).exits(0);
    assert_eq!(provider(&["start"]), "claude");
    world.scc(&["provider", "set", "codex"]).exits(0);
    world
        .scc(&["provider", "show"])
        .exits(0)
        .says("Provider: codex")
        .says("not logged in");

    world.scc(&["provider", "set", "ask"]).exits(0);
    Screen::run(&scc(&world, &[]))
        .shows("Codex")
        .press(&["Down", "Enter"])
        .shows("work · Codex")
        .exits(NO_ENGINE);

    configure(
        &world,
        &json!({ "security": { "allowed_providers": ["codex"] } }),
    );
    assert_eq!(provider(&["start"]), "codex");
    for args in [
        &["start", "--provider", "claude"][..],
        &["provider", "set", "claude"],
        &["login", "claude"],
    ] {
        Outcome::of(&mut scc(&world, args)).exits(6);
    }
}

#[test]
fn sessions_are_listed_and_forgotten() {
    let world = world_with_sessions();
    let history = History::new(&world.scc_paths());
    let launched = &history.sessions().unwrap()[0].launched;
    assert!(
        history
            .record(launched, "--dangerous-flag", "An id that is an option")
            .is_err()
    );
    history
        .record(launched, &id(4), "Use API_TOKEN=hunter2hunter2 to deploy")
        .unwrap();
    assert!(
        !world
            .scc(&["sessions"])
            .exits(0)
            .says("to deploy")
            .stdout
            .contains("hunter2")
    );
    assert_eq!(
        world.scc(&["session", "list", "-n", "3", "--json"]).json()["data"]["count"],
        3
    );

    world
        .scc(&["sessions", "prune"])
        .exits(0)
        .says("Nothing to forget");
    let prune = ["sessions", "prune", "--older-than", "0s", "--keep", "1"];
    world.scc(&prune).exits(2).says("--yes");
    world
        .scc(&[&prune[..], &["--dry-run"]].concat())
        .exits(0)
        .says("Would forget 2 sessions");
    world.scc(&[&prune[..], &["--yes"]].concat()).exits(0);
    let left: Vec<_> = history
        .sessions()
        .unwrap()
        .into_iter()
        .map(|session| session.id)
        .collect();
    assert_eq!(left, [id(4), id(2)]);
}
