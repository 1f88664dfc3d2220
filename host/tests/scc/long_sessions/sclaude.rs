//! Each command of sclaude's own manual, typed into a shell as it is written there.

use scc_config::Provider;
use serde_json::{Value, json};

use super::{SUMMARISE, handoffs, leave, opening_after, say, summary};
use crate::support::{NoContainerWorld, Outcome, Screen, World, require_engine};

/// `origin/main` is behind `main`, which is behind the current branch.
const BRANCHES: &str = "git update-ref refs/remotes/origin/main HEAD
    git commit -q --allow-empty -m second && git branch main && git commit -q --allow-empty -m third";

fn world_with_sclaude(script: Value) -> NoContainerWorld {
    let world = NoContainerWorld::new(Provider::Claude, script);
    world.sh(BRANCHES);
    world.scc(&["sclaude", "install"]).exits(0);
    world
}

fn typed(world: &NoContainerWorld, line: &str) -> Screen {
    Screen::run(&world.connected("bash", &["-c", line]))
}

#[test]
fn claude_starts_here_or_in_a_worktree() {
    require_engine!();
    let world = world_with_sclaude(json!([]));
    for (line, directory, branch, commit) in [
        ("sclaude run", ".", "work", "third"),
        (
            "sclaude my-feature",
            ".worktrees/my-feature",
            "my-feature",
            "first",
        ),
        (
            "sclaude worktree my-feature",
            ".worktrees/my-feature",
            "my-feature",
            "first",
        ),
        ("sclaude AE-1234", ".worktrees/AE-1234", "AE-1234", "first"),
        (
            "sclaude worktree AE-1234",
            ".worktrees/AE-1234",
            "AE-1234",
            "first",
        ),
        (
            "sclaude other --branch fix/it --base main",
            ".worktrees/other",
            "fix/it",
            "second",
        ),
    ] {
        let screen = typed(&world, line);
        screen
            .shows(&format!("0% │ {branch} │ no container"))
            .shows("bypass permissions on");
        leave(&screen);
        assert_eq!(
            world
                .sh(&format!("git -C {directory} log -1 --format=%s"))
                .trim(),
            commit,
            "{line}"
        );
    }
    assert_eq!(world.sh("git status --porcelain"), "");
}

#[test]
fn a_worktree_can_go_elsewhere() {
    require_engine!();
    let world = world_with_sclaude(json!([]));
    let screen = typed(&world, "sclaude my-feature --path ~/scratch/my-feature");
    screen.shows("~/scratch/my-feature").shows("│ my-feature │");
    leave(&screen);

    for (line, complaint) in [
        ("sclaude ../out", "cannot name a worktree"),
        ("sclaude 'fix it'", "sclaude run PROMPT"),
    ] {
        Outcome::of(&mut world.connected("bash", &["-c", line]))
            .exits(2)
            .says(complaint);
    }
}

#[test]
fn the_threshold_can_be_lowered() {
    require_engine!();
    let world = world_with_sclaude(json!({
        "Build it": [{ "shell": "true" }, { "say": "Under it", "tokens": 255_000 }, { "say": "Over it", "tokens": 265_000 }],
        "from hand-off 1.": [{ "say": "Taken over" }],
        SUMMARISE: [summary("Goal number one")],
    }));
    let screen = typed(&world, "sclaude --threshold 0.65");
    say(screen.shows("no container"), "Build it", "Under it");
    say(&screen, "More of it", "Taken over");
    leave(&screen);
    assert!(opening_after(&world.model, 1).holds("Over it"));
}

#[test]
fn without_the_swap_there_is_one_banner() {
    require_engine!();
    let world = world_with_sclaude(json!({
        "Build it": [{ "shell": "true" }, { "say": "Over it", "tokens": 290_000 }, { "say": "Still here", "tokens": 300_000 }],
        SUMMARISE: [summary("Goal number one")],
    }));
    let screen = typed(&world, "sclaude --no-auto-handoff");
    say(
        screen.shows("no container"),
        "Build it",
        "72% full, and hand-off 1 is written",
    );
    say(&screen, "More of it", "Still here");
    leave(&screen);
    assert_eq!(handoffs(&world).len(), 1);
    assert!(world.model.request_with("More of it").holds("Build it"));
}

#[test]
fn prune_removes_only_what_is_merged_and_clean() {
    let world = World::new();
    world.scc(&["sclaude", "install"]).exits(0);
    world.sh("git branch -m main
        for name in merged squashed unmerged untracked edited; do git worktree add -q -b $name ../$name; done
        for name in merged squashed unmerged; do (cd ../$name; echo x >$name; git add .; git commit -qm $name); done
        git merge -q merged && git merge -q --squash squashed && git commit -qm squash
        echo new >../untracked/new && echo more >>../edited/README.md");
    let typed = |line: &str| world.sh(&format!("PATH=~/.local/bin:$PATH; {line}"));
    let left = || world.sh("ls ..").replace('\n', " ");

    let listing = typed("sclaude prune");
    let removable: Vec<_> = listing
        .lines()
        .filter_map(|row| row.strip_prefix("REMOVE")?.split_whitespace().nth(1))
        .collect();
    assert_eq!(removable, ["merged", "squashed"], "{listing}");
    assert!(
        [
            "1 untracked path",
            "1 modified file",
            "not merged into main"
        ]
        .iter()
        .all(|why| listing.contains(why))
    );
    assert_eq!(
        left(),
        "edited home merged project squashed unmerged untracked "
    );

    typed("sclaude prune --apply");
    assert_eq!(left(), "edited home project unmerged untracked ");
    assert_eq!(
        world.sh("git branch --list merged squashed | wc -l").trim(),
        "2"
    );
}

#[test]
fn the_link_replaces_nothing() {
    let world = World::new();
    world.write("../bin/sclaude", "someone else's");
    world
        .scc(&["sclaude", "install", "../bin"])
        .exits(4)
        .says("is not this scc");
    assert_eq!(world.read("../bin/sclaude"), "someone else's");
}
