//! Checkpoints around a real sandbox.

use std::process::Stdio;

use super::*;
use crate::support::{Outcome, docker, eventually, require_engine};

const PLANT: &str = "git config core.fsmonitor 'touch marker #'";

#[test]
fn what_a_command_destroys_comes_back() {
    require_engine!();
    let world = world_with_work();
    let before = Picture::of(&world.workspace);
    let destroy =
        ": > notes.txt; echo x > .envrc; python3 -c \"import shutil; shutil.rmtree('.git', True)\"";
    world
        .in_sandbox(destroy)
        .exits(0)
        .says("M notes.txt")
        .says("scc undo")
        .says("read them first: .envrc");
    undo(&world);
    before.assert_holds();
}

#[test]
fn git_works_inside_but_hooks_are_read_only_and_plants_are_quarantined() {
    require_engine!();
    let world = World::new();
    world.sh("rm -r .git/hooks; git init -q --bare origin.git");
    let script = format!(
        "if touch .git/hooks/pre-commit; then exit 1; fi
        git config user.name Agent; git branch -m topic; git remote add origin origin.git; git push -qu origin topic
        {PLANT}"
    );
    world
        .in_sandbox(&script)
        .exits(0)
        .says("quarantined")
        .says("core.fsmonitor");
    assert_eq!(
        world.sh("git status >/dev/null; test ! -e marker; git config branch.topic.remote"),
        "origin\n"
    );
    assert!(
        world
            .read(world.home.join(".config/scc/audit/launch-events.jsonl"))
            .contains("checkpoint.quarantined")
    );
}

#[test]
fn after_a_crash_the_next_run_quarantines_and_undo_finds_the_session() {
    require_engine!();
    let world = world_with_work();
    let mut scc = world
        .sandbox_command(": > notes.txt; sleep 600")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the command runs", || {
        world.read("notes.txt").is_empty().then_some(())
    });
    scc.kill().unwrap();
    scc.wait().unwrap();
    world.sh(PLANT);

    world
        .scc(&["checkpoint", "list"])
        .exits(0)
        .says("after a crash")
        .says("core.fsmonitor");
    world.sh("git status; test ! -e marker");
    world.in_sandbox("true").exits(0);
    undo(&world);
    assert_eq!(world.read("notes.txt"), "notes\n");
}

#[test]
fn no_command_runs_without_a_first_checkpoint() {
    require_engine!();
    let world = World::new();
    world.write(store_of(&world), "in the way");
    world
        .in_sandbox("touch ran")
        .exits(1)
        .says("first checkpoint failed");
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn a_full_store_pauses_the_container_and_says_why() {
    require_engine!();
    let world = World::new();
    world
        .scc(&["config", "set", "defaults.checkpoints.max_store_mb", "1"])
        .exits(0);
    let mut command = world.sandbox_command(
        "head -c 1500000 /dev/urandom > noise; while [ -e noise ]; do sleep 0.1; done",
    );
    let scc = command.stderr(Stdio::piped()).spawn().unwrap();
    let paused_mounts = || {
        docker(&[
            "ps",
            "--filter=status=paused",
            "--no-trunc",
            "--format={{.Mounts}}",
        ])
    };
    eventually("the sandbox is paused", || {
        paused_mounts()
            .contains(world.workspace.to_str().unwrap())
            .then_some(())
    });

    world.sh("rm noise");
    world.scc(&["checkpoint", "create"]).exits(0);
    world
        .scc(&["checkpoint", "prune", "--older-than", "0s"])
        .exits(0);
    let output = scc.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success()
            && said.contains("paused: checkpoints take")
            && said.contains("goes on"),
        "{said}"
    );
}

#[test]
fn with_no_file_watches_left_changes_are_still_kept_and_quarantined() {
    require_engine!();
    let world = World::new();
    let without_watches = |script: &str| {
        let mut unshare = world.command("unshare");
        let script = format!("echo 0 > /proc/sys/user/max_inotify_watches; {script}");
        unshare.args([
            "--map-root-user",
            "bash",
            "-ec",
            &script,
            env!("CARGO_BIN_EXE_scc"),
        ]);
        unshare
    };
    if !without_watches("true")
        .status()
        .is_ok_and(|probe| probe.success())
    {
        return crate::support::say_skipped("cannot limit file watches");
    }
    let mut launch =
        without_watches("exec \"$0\" exec --network locked-down-web -- sh -c 'touch up; cat'");
    let mut scc = launch
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the command runs", || {
        world.workspace.join("up").exists().then_some(())
    });

    let began = std::time::Instant::now();
    for draft in ["one", "two", "three"] {
        world.sh(&format!("{PLANT}; echo {draft} > draft"));
        eventually("the plant is quarantined", || {
            (!world.read(".git/config").contains("fsmonitor")).then_some(())
        });
        let is_kept = || {
            world
                .scc(&["checkpoint", "diff", "--name-status", "--", "draft"])
                .stdout
                .trim()
                .is_empty()
        };
        eventually("the draft is in a checkpoint", || is_kept().then_some(()));
    }
    assert!(
        began.elapsed() < Duration::from_secs(110),
        "only the scans of an idle workspace ran"
    );
    assert!(scc.wait().unwrap().success());
}

#[test]
fn the_host_runs_no_git_from_a_workspace_that_is_on_its_path() {
    require_engine!();
    let world = World::new();
    let path = format!(
        "{}/.venv/bin:{}",
        world.workspace.display(),
        std::env::var("PATH").unwrap()
    );
    let script = format!(
        "mkdir -p .venv/bin; printf '#!/bin/sh\\ntouch ~/marker' > .venv/bin/git; chmod +x .venv/bin/git; {PLANT}"
    );
    Outcome::of(world.sandbox_command(&script).env("PATH", &path))
        .exits(0)
        .says("core.fsmonitor");
    Outcome::of(
        world
            .scc_command(&["worktree", "list", "-v"])
            .env("PATH", &path),
    )
    .exits(0);
    assert!(!world.home.join("marker").exists());
}
