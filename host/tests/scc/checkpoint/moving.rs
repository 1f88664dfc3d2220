//! Workspaces that are renamed, moved and copied.

use super::*;
use crate::support::Outcome;

fn scc_in(world: &World, directory: &str, args: &[&str]) -> Outcome {
    Outcome::of(
        world
            .scc_command(args)
            .current_dir(world.root.join(directory)),
    )
}

#[test]
fn checkpoints_follow_a_workspace_that_is_renamed_or_taken_to_another_disk() {
    for (damage, moving) in [
        ("rm -rf .git src", "mv project moved"),
        (
            "rm -rf src; git branch -qD spike",
            "cp -a project moved; rm -rf project",
        ),
    ] {
        let world = world_with_work();
        world.sh("git config core.editor mine");
        let before = Picture::of(&world.workspace);
        session(&world, damage);
        world.sh(&format!("cd ..; {moving}"));

        scc_in(&world, "moved", &["undo", "--yes"])
            .exits(0)
            .says("A src/a");
        fs::rename(world.root.join("moved"), &world.workspace).unwrap();
        before.assert_holds();
        assert_eq!(checkpoint_ids(&world).last(), Some(&1));
        world
            .scc(&["checkpoint", "prune", "--all", "--older-than", "0s"])
            .exits(0);
        assert_store_is_sound(&world);
    }
}

#[test]
fn neither_a_copy_nor_a_new_directory_takes_the_checkpoints_of_another() {
    let world = World::new();
    session(&world, "echo draft > draft");
    world.sh("cp -a . ../copy");
    scc_in(&world, "copy", &["undo", "--yes"])
        .exits(4)
        .says("no checkpoints");
    world.sh("cd ..; rm -rf project; git init -q new");
    scc_in(&world, "new", &["undo", "--yes"])
        .exits(4)
        .says("no checkpoints");
}

#[test]
fn a_moved_worktree_stays_tied_to_its_repository() {
    for (moving, there) in [
        ("git worktree move ../side ../moved", "moved"),
        (
            "cd ..; mv project main; git -C main worktree repair",
            "side",
        ),
    ] {
        let world = World::new();
        world.sh("git worktree add -q ../side; echo draft > ../side/draft");
        session_in(
            &world,
            &world.root.join("side"),
            "cd ../side; rm draft; git commit -q --allow-empty -m junk",
        );
        world.sh(moving);
        let git = |args: &[&str]| {
            Outcome::of(
                world
                    .command("git")
                    .args(args)
                    .current_dir(world.root.join(there)),
            )
        };
        let listed = || {
            git(&["worktree", "list"])
                .exits(0)
                .stdout
                .split(' ')
                .next()
                .unwrap()
                .to_owned()
        };
        let main = listed();

        scc_in(&world, there, &["undo", "--yes"]).exits(0);
        assert_eq!(
            git(&["status", "-s"]).stdout + &git(&["log", "--format=%s"]).stdout,
            "?? draft\nfirst\n"
        );
        assert!(listed() == main && !git(&["worktree", "list"]).stdout.contains("prunable"));
        assert_eq!(
            fs::read_dir(&world.root).unwrap().count(),
            3,
            "something came back under its old name"
        );
    }
}

#[test]
fn a_worktree_inside_a_moved_workspace_is_still_left_alone() {
    let world = World::new();
    world.sh("git worktree add -q inner");
    session(&world, "echo damaged > README.md");
    session_in(
        &world,
        &world.workspace.join("inner"),
        "echo theirs > inner/draft",
    );
    world.sh("cd ..; mv project moved; git -C moved worktree repair inner");
    scc_in(&world, "moved", &["undo", "--yes"])
        .exits(0)
        .says("has moved on");
    Outcome::of(
        world
            .command("git")
            .args(["status", "-s"])
            .current_dir(world.root.join("moved/inner")),
    )
    .says("draft");
}

#[test]
fn a_move_does_not_hide_a_running_session_from_undo() {
    let world = World::new();
    let session = Session::begin(&world);
    world.sh("rm README.md; cd ..; mv project moved");
    scc_in(&world, "moved", &["undo", "--yes"])
        .exits(5)
        .says("is running");
    session.end();
    scc_in(&world, "moved", &["undo", "--yes"]).exits(0);
    assert_eq!(world.read(world.root.join("moved/README.md")), "hello\n");
}

#[test]
fn state_from_before_moves_were_followed_opens() {
    let world = World::new();
    session(&world, "rm README.md");
    let state = paths(&world)
        .workspace_state(&world.workspace)
        .join("checkpoints");
    for (file, holder, field) in [
        ("home.json", "/data", "marks"),
        ("history.json", "/data/sessions/0", "exit"),
    ] {
        let mut json: Value = serde_json::from_str(&world.read(state.join(file))).unwrap();
        json.pointer_mut(holder)
            .unwrap()
            .as_object_mut()
            .unwrap()
            .remove(field)
            .unwrap();
        world.write(state.join(file), json.to_string());
    }
    assert_eq!(
        world
            .scc(&["undo", "--yes"])
            .exits(0)
            .says("A README.md")
            .stderr,
        ""
    );
}

#[test]
fn a_copy_does_not_take_the_checkpoints_of_a_workspace_whose_disk_is_away() {
    let world = World::new();
    world.sh("mkdir ../disk; cp -a . ../disk/app");
    session_in(
        &world,
        &world.root.join("disk/app"),
        "echo draft > ../disk/app/draft",
    );
    world.sh("cd ..; cp -a disk/app copy; mv disk away; mkdir disk");
    scc_in(&world, "copy", &["undo", "--yes"])
        .exits(4)
        .says("no checkpoints");
}
