//! Sandboxes in worktrees of one repository.

use std::process::Stdio;

use scc_config::Provider;
use serde_json::json;

use super::create;
use crate::support::{AgentWorld, Outcome, Screen, World, eventually, require_engine};

#[test]
fn eight_sandboxes_commit_at_once_and_share_only_the_repository() {
    require_engine!();
    let world = World::new();
    // Each one listens, and waits in a process named after it until all eight have committed.
    let script = r#"
        name=${PWD##*/}
        python3 -c 'import socket, time; s = socket.create_server(("127.0.0.1", 8000)); open("/tmp/up", "w"); time.sleep(900)' \
            marker-$name >/dev/null &
        until [ -e /tmp/up ]; do kill -0 $!; sleep 0.1; done
        for step in 1 2 3; do echo $step > $name; git add $name; git commit -qm $name-$step; done
        until [ $(git log --all --format=%s | grep -c -e -3) = 8 ]; do sleep 0.5; [ $SECONDS -lt 600 ]; done
        ls ..; ls -A ../../project; cat /proc/[0-9]*/cmdline 2>/dev/null | grep -aoh 'marker-task[0-9]' | sort -u"#;
    let names: Vec<_> = (0..8).map(|number| format!("task{number}")).collect();
    let trees: Vec<_> = names.iter().map(|name| create(&world, name)).collect();
    let start = |tree| {
        world
            .sandbox_command(script)
            .current_dir(tree)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let sandboxes: Vec<_> = trees.iter().map(start).collect();

    for (name, sandbox) in names.iter().zip(sandboxes) {
        let output = sandbox.wait_with_output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            format!("{name}\n.git\nmarker-{name}\n")
        );
    }
    assert_eq!(
        world.sh("git fsck --strict; git rev-list --count --branches"),
        "25\n"
    );
}

#[test]
fn nothing_inside_unregisters_the_other_worktrees() {
    require_engine!();
    let world = World::new();
    let ours = create(&world, "ours");
    let other = create(&world, "other");
    world.write(
        world.home.join(".config/scc/config.json"),
        r#"{"security": {"safety_net": {"action": "allow"}}}"#,
    );
    world.sh("git config gc.worktreePruneExpire now; cd ../project-worktrees/other; echo staged > file; git add file");

    let script = format!(
        "git gc -q --prune=now; git worktree prune || true; git worktree remove --force {} || true
         git worktree add -q /tmp/own; git worktree remove /tmp/own; git branch -qd own
         echo edit >> README.md; git stash -q; git stash pop -q; git commit -qam edit; git rebase -qf HEAD~",
        other.display()
    );
    for workspace in [&ours, &world.workspace] {
        Outcome::of(world.sandbox_command(&script).current_dir(workspace)).exits(0);
    }
    assert_eq!(
        world
            .sh("git fsck; git worktree list | wc -l")
            .lines()
            .last()
            .map(str::trim),
        Some("3")
    );
    assert_eq!(
        world.sh("git -C ../project-worktrees/other show :file"),
        "staged\n"
    );
}

#[test]
fn the_main_checkouts_head_index_and_submodules_are_read_only() {
    require_engine!();
    let world = World::new();
    let tree = create(&world, "task");
    world.sh("git init -q --bare .git/modules/library");
    let script = r#"main=$(git rev-parse --git-common-dir)
        for attempt in "echo x > $main/HEAD" "git --git-dir=$main read-tree --empty" "rm $main/modules/library/HEAD"; do
            if bash -c "$attempt"; then exit 1; fi
        done
        git commit -q --allow-empty -m own; git switch -qc other; git branch -qm renamed; git gc -q"#;
    Outcome::of(world.sandbox_command(script).current_dir(tree))
        .exits(0)
        .says("Read-only file system");
    assert_eq!(
        world.sh("git status -sb; git log -1 --format=%s renamed"),
        "## work\nown\n"
    );
}

#[test]
fn a_planted_gitfile_mounts_no_other_repository() {
    let world = World::new();
    create(&world, "task");
    for (name, target) in [("a", ".git"), ("b", ".git/worktrees/task")] {
        world.write(
            format!("../{name}/.git"),
            format!("gitdir: {}/{target}\n", world.workspace.display()),
        );
        let plan = world
            .scc(&["exec", &format!("../{name}"), "--dry-run", "--", "true"])
            .exits(0);
        assert!(!plan.stdout.contains("project"), "{plan}");
    }
}

#[test]
fn start_makes_the_named_worktree_or_reuses_it() {
    require_engine!();
    let world = World::new();
    let path = world.root.join("project-worktrees/task");
    world
        .scc(&["start", "-w", "Task", "--dry-run"])
        .exits(0)
        .says("would first create");
    assert!(!path.exists());
    for _ in 0..2 {
        let exec = [
            "exec",
            "-w",
            "Task",
            "--network",
            "locked-down-web",
            "--",
            "git",
            "branch",
            "--show-current",
        ];
        assert_eq!(world.scc(&exec).exits(0).stdout, "scc/task\n");
    }
    let plan = world
        .scc(&["start", "-w", "task", "--dry-run", "--json"])
        .exits(0)
        .json();
    assert_eq!(plan["data"]["workspace_root"], path.to_str().unwrap());
}

#[test]
fn an_agent_starts_in_the_worktree_that_is_made_for_it() {
    require_engine!();
    let world = AgentWorld::new(
        Provider::Claude,
        json!([{ "shell": "git branch --show-current" }]),
    );
    Outcome::of(&mut world.headless(&["-w", "first"], "Which branch?")).exits(0);
    assert!(world.tool_results()[0].contains("scc/first"));

    world.scc(&["provider", "set", "claude"]).exits(0);
    let screen = Screen::run(&world.connected(&["worktree", "create", ".", "second", "--start"]));
    let runs_there = || {
        world
            .scc(&["list", "--json"])
            .stdout
            .contains("project-worktrees/second")
    };
    eventually("a sandbox runs in the new worktree", || {
        runs_there().then_some(())
    });
    screen.shows("Claude Code");
    world.scc(&["stop", "--all", "--yes"]).exits(0);
    screen.shows("[exit ");
}
