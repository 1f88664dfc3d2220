//! Undo in a repository that other worktrees share.

use super::*;

/// What another worktree does meanwhile, and then how things stand there.
const WORK_THERE: &str =
    "echo theirs > theirs; git add theirs; git commit -qm theirs; git switch -qc theirs-too
    git commit -q --allow-empty -m more; git config branch.theirs-too.remote origin
    echo wip > theirs; git stash -q; echo staged > staged; git add staged";
const STATE_THERE: &str =
    "git log --format=%H; git reflog; git status --porcelain; git rev-parse @{-1} stash
    git config branch.theirs-too.remote; git fsck --no-dangling";

fn assert_undo_spares_the_other(world: &World, here: &Path, there: &Path, and_then: &str) {
    let inside =
        |place: &Path, script: &str| world.sh(&format!("cd '{}'\n{script}", place.display()));
    let state_here = "git symbolic-ref HEAD; git log --format=%H; git status --porcelain; git rev-parse spike; git tag";
    let ours = inside(here, state_here);
    let session = Session::start(world, here, LIMITS).unwrap();
    inside(
        here,
        "git stash clear; git commit -q --allow-empty -m x; git branch -qD spike; git switch -qc junk; git tag junk",
    );
    inside(there, WORK_THERE);
    inside(here, and_then);
    session.end();

    let theirs = inside(there, STATE_THERE);
    world
        .scc(&["undo", "--yes", "-C", here.to_str().unwrap()])
        .exits(0);
    assert_eq!(inside(there, STATE_THERE), theirs);
    assert_eq!(inside(here, state_here), ours);
    assert_eq!(
        inside(here, "git branch --list junk; git stash list | wc -l").trim(),
        "2"
    );
}

#[test]
fn undo_leaves_other_worktrees_alone() {
    for and_then in ["", "git gc -q"] {
        for (here, there) in [
            ("project", "side"),
            ("side", "project"),
            ("side", "third"),
            ("project", "project/inner"),
        ] {
            let world = world_with_work();
            world.sh("git worktree add -q ../side; git worktree add -q ../third; git worktree add -q inner");
            assert_undo_spares_the_other(
                &world,
                &world.root.join(here),
                &world.root.join(there),
                and_then,
            );
        }
    }
}

#[test]
fn a_new_worktree_in_the_workspace_goes_unless_it_has_commits() {
    let world = world_with_work();
    session(
        &world,
        "git worktree add -q trees/idle; git worktree add -q trees/busy; git -C trees/busy commit -q --allow-empty -m x",
    );
    undo(&world);
    assert_eq!(
        world.sh("ls trees; git branch --list idle busy; git -C trees/busy status -s"),
        "busy\n+ busy\n"
    );
    world
        .scc(&["undo", "--yes"])
        .exits(0)
        .says("Nothing to undo");
}

#[test]
fn what_the_agent_broke_in_other_worktrees_comes_back() {
    let world = world_with_work();
    world.sh("git worktree add -q ../side; git -C ../side commit -q --allow-empty -m x; git worktree add -q inner; echo d > inner/d");
    let before = Picture::of(&world.workspace);
    for damage in [
        "rm -rf .git inner",
        "git rev-parse v1^{} > .git/refs/heads/side; : > .git/worktrees/side/index; : > inner/d",
    ] {
        session(&world, damage);
        undo(&world);
        before.assert_holds();
    }
}

#[test]
fn a_removed_worktree_comes_back_with_its_branch() {
    let world = world_with_work();
    world.sh("git worktree add -q ../side; cd ../side; git commit -q --allow-empty -m unmerged; echo draft > draft");
    world.scc(&["checkpoint", "create"]).exits(0);
    let size = || {
        world
            .sh(&format!(
                "cat '{}'/objects/pack/*.pack | wc -c",
                store_of(&world).display()
            ))
            .trim()
            .parse::<u64>()
            .unwrap()
    };
    let alone = size();
    world
        .scc(&["checkpoint", "create", "-C", "../side"])
        .exits(0);
    assert!(
        (alone + 1..alone * 3 / 2).contains(&size()),
        "worktrees share one store"
    );

    world.sh("git worktree remove --force ../side; git branch -qD side; git commit -qm later");
    world.scc(&["undo", "1", "--yes", "-C", "../side"]).exits(0);
    assert_eq!(
        world.sh("git log -1 --format=%s; cd ../side; git log -1 --format=%s; cat draft"),
        "later\nunmerged\ndraft\n"
    );
}

#[test]
fn a_new_worktree_in_the_workspace_stays_if_it_has_had_its_own_session() {
    let world = World::new();
    world.scc(&["checkpoint", "create"]).exits(0);
    world.sh("echo damaged > README.md; git worktree add -q .worktrees/late; echo theirs > .worktrees/late/draft");
    world
        .scc(&["checkpoint", "create", "-C", ".worktrees/late"])
        .exits(0);

    world
        .scc(&["undo", "1", "--yes"])
        .exits(0)
        .says("has moved on");
    assert_eq!(world.read("README.md"), "hello\n");
    assert_eq!(
        world.sh("git -C .worktrees/late status --short --branch"),
        "## late\n?? draft\n"
    );
}

#[test]
fn worktrees_that_stay_also_stay_out_of_git_status() {
    let world = World::new();
    session(&world, "echo damaged > README.md");
    world.sh("git worktree add -q .worktrees/team/late; echo '*' > .worktrees/.gitignore");
    session_in(
        &world,
        &world.workspace.join(".worktrees/team/late"),
        "true",
    );
    undo(&world);
    assert_eq!(world.sh("git status --short; ls .worktrees/team"), "late\n");
}

#[test]
fn edits_in_a_worktree_inside_stay_only_if_its_own_session_came_later() {
    let world = World::new();
    world.sh("git worktree add -q inner");
    let inner = world.workspace.join("inner");
    world.scc(&["checkpoint", "create"]).exits(0);
    session_in(&world, &inner, "true");
    session(&world, "echo damaged | tee README.md > inner/README.md");
    undo(&world);
    assert_eq!(world.sh("cat README.md inner/README.md"), "hello\nhello\n");

    session(&world, "echo damaged > README.md");
    session_in(&world, &inner, "echo theirs > inner/README.md");
    undo(&world);
    assert_eq!(world.sh("cat README.md inner/README.md"), "hello\ntheirs\n");
}

#[test]
fn what_the_agent_of_a_linked_worktree_did_to_the_main_checkout_comes_back() {
    let world = world_with_work();
    world.sh("git worktree add -q ../side");
    let before = Picture::of(&world.workspace);
    for damage in [
        "echo 'ref: refs/heads/spike' > .git/HEAD",
        "git read-tree --empty",
        "rm .git/HEAD; : > .git/index",
        "find .git -mindepth 1 -maxdepth 1 ! -name HEAD ! -name index -exec rm -rf {} +",
    ] {
        session_in(&world, &world.root.join("side"), damage);
        world.scc(&["undo", "--yes", "-C", "../side"]).exits(0);
        before.assert_holds();
    }
}
