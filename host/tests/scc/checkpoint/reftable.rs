//! Repositories that keep their refs in tables, as git can since 2.45.

use super::*;
use crate::support::Outcome;

const REFS: &str =
    "git for-each-ref; git symbolic-ref HEAD; git stash list; git reflog; git fsck --no-dangling";
const DAMAGE: &str =
    "git stash clear; git branch -qD spike; git switch -qc junk; git commit -qam junk; git gc -q";

fn world() -> Option<World> {
    let world = World::new();
    world.sh("rm -rf .git");
    if Outcome::of(
        world
            .command("git")
            .args(["init", "-q", "-b", "work", "--ref-format=reftable"]),
    )
    .code
        != Some(0)
    {
        crate::support::say_skipped("this git has no reftable");
        return None;
    }
    world.sh(&format!("git add .; git commit -qm first; {WORK}"));
    Some(world)
}

#[test]
fn refs_come_back_exactly() {
    let Some(world) = world() else { return };
    let before = Picture::of(&world.workspace);
    assert!(session(&world, "git status; git log").changes.is_empty());
    for damage in [DAMAGE, "rm -r .git/reftable"] {
        assert!(session(&world, damage).quarantined.is_empty());
        undo(&world);
        before.assert_holds();
    }
}

#[test]
fn refs_come_back_beside_a_worktree_that_has_not_moved() {
    let Some(world) = world() else { return };
    world.sh("git worktree add -q ../side");
    // As in a sandbox, where `git gc` leaves the other worktrees' tables alone.
    world.sh("git config gc.reflogExpire never; git config gc.reflogExpireUnreachable never");
    let before = world.sh(REFS);
    session(
        &world,
        &format!("{DAMAGE}; cd ../side; echo staged > staged; git add staged"),
    );
    undo(&world);
    assert_eq!(world.sh(REFS), before);
    assert_eq!(
        world.sh("git -C ../side status -sb"),
        "## side\nA  staged\n"
    );
    world
        .scc(&["worktree", "list"])
        .exits(0)
        .says("work ")
        .says("side ");
}

#[test]
fn the_commits_of_other_worktrees_stay_until_the_refs_are_named() {
    for (before, during) in [
        ("git worktree add -q ../side", "cd ../side"),
        ("git worktree add -q side", "cd side"),
        ("", "git worktree add -q side; cd side"),
    ] {
        let Some(world) = world() else { return };
        world.sh(before);
        session(
            &world,
            &format!(
                "{DAMAGE}; {during}; echo theirs > theirs; git add theirs; git commit -qm theirs"
            ),
        );
        world
            .scc(&["undo", "--yes"])
            .exits(0)
            .says("name it to restore refs");
        let there = during.rsplit("; ").next().unwrap();
        assert_eq!(
            world.sh(&format!(
                "{there}; git log -1 --format=%s; git status -s; cat theirs"
            )),
            "theirs\ntheirs\n"
        );
        world
            .scc(&["undo", "--yes", "--", ".git/reftable"])
            .exits(0);
        assert_eq!(
            world.sh("git branch --show-current; git log -1 --format=%s spike"),
            "work\nspike\n"
        );
    }
}

#[test]
fn a_checkpoint_that_races_with_git_has_every_table_that_it_lists() {
    let Some(world) = world() else { return };
    std::thread::scope(|scope| {
        let writing =
            scope.spawn(|| world.sh("for number in $(seq 150); do git branch b$number; done"));
        while !writing.is_finished() {
            scc_checkpoints::create(&paths(&world), &world.workspace, LIMITS, None).unwrap();
        }
    });
    world.sh(&format!(
        "cd '{}'; for commit in $(git rev-list --all); do
            tables=$commit:workspace/.scc~=.git/reftable
            listed=$(git show $tables/tables.list)
            for table in $listed; do git cat-file -e $tables/$table; done
        done",
        store_of(&world).display()
    ));
}
