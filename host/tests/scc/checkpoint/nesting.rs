//! Repositories inside a workspace.

use super::*;
use crate::support::Outcome;

#[test]
fn a_repository_among_ignored_dependencies_or_build_output_is_kept() {
    let world = World::new();
    world.sh("printf 'vendor/\\nbuild/\\n' > .gitignore; mkdir -p vendor/plain; echo fetched > vendor/plain/file");
    session(&world, "true");
    world.sh("for top in vendor/example.com/team/lib .venv/src/tool build; do
            git init -q $top; git -C $top commit -q --allow-empty -m unpushed; echo draft > $top/draft
        done");
    let before = Picture::of(&world.workspace);
    session(&world, "rm -rf vendor/example.com .venv build");
    undo(&world);
    before.assert_holds();
    world
        .scc(&["checkpoint", "show", "2"])
        .exits(0)
        .says("vendor/plain (build output");
}

#[test]
fn a_new_repository_is_work_among_dependencies_but_not_in_build_output() {
    let world = World::new();
    world.write(".gitignore", "vendor/\nbuild/\n");
    assert!(
        session(&world, "git clone -q . build/_deps/lib")
            .changes
            .is_empty()
    );
    let summary = session(
        &world,
        "git clone -q . vendor/lib; echo draft > vendor/lib/draft",
    );
    assert!(
        summary
            .changes
            .lines(9)
            .contains(&"A vendor/lib/draft".to_owned()),
        "{summary:?}"
    );
}

fn world_with_inner(making: &str) -> (World, PathBuf) {
    let world = World::new();
    world.sh(&format!("{making}; echo first > inner/draft"));
    let inner = world.workspace.join("inner");
    session_in(&world, &inner, "echo second > inner/draft");
    (world, inner)
}

#[test]
fn undo_in_a_nested_workspace_takes_back_what_a_later_session_around_it_did_there() {
    for making in ["git clone -q . inner", "git worktree add -q inner"] {
        let (world, inner) = world_with_inner(making);
        let scc = |args: &[&str]| Outcome::of(world.scc_command(args).current_dir(&inner)).exits(0);
        session(
            &world,
            "echo third > inner/draft; git -C inner add draft; echo outer > README.md",
        );
        session(&world, "echo elsewhere > other");

        let diff = scc(&["diff"]).says("-second").says("+third");
        assert!(!diff.stdout.contains("README"), "{diff}");
        scc(&["undo", "--yes", "--", "."]);
        assert_eq!(
            world.sh("cat inner/draft; git -C inner status -s"),
            "second\nAM draft\n"
        );
        scc(&["undo", "--yes"]).says(&format!("-C {}`", world.workspace.display()));
        assert_eq!(
            world.sh("git -C inner status -s; cat README.md other"),
            "?? draft\nouter\nelsewhere\n"
        );
    }
}

#[test]
fn undo_in_a_nested_workspace_passes_over_sessions_that_only_saw_its_own() {
    let (world, inner) = world_with_inner("git clone -q . inner");
    let own = Session::start(&world, &inner, LIMITS).unwrap();
    world.write("inner/draft", "third\n");
    let overlapping = Session::begin(&world);
    world.write("inner/draft", "fourth\n");
    own.end();
    overlapping.end();
    session(&world, "echo elsewhere > other");
    world.scc(&["undo", "--yes", "-C", "inner"]).exits(0);
    assert_eq!(world.read("inner/draft"), "second\n");
}

#[test]
fn undo_in_a_nested_workspace_does_not_remove_it() {
    let world = World::new();
    session(&world, "git clone -q . inner");
    world.scc(&["checkpoint", "create", "-C", "inner"]).exits(0);
    world
        .scc(&["undo", "--yes", "-C", "inner"])
        .exits(0)
        .says("Nothing to undo");
}

#[test]
fn undo_in_a_nested_workspace_spares_its_other_worktrees() {
    let (world, _) =
        world_with_inner("git clone -q . inner; git -C inner worktree add -q ../../feature");
    session(&world, "echo third > inner/draft");
    world.sh("git -C ../feature commit -q --allow-empty -m mine");
    world.scc(&["undo", "--yes", "-C", "inner"]).exits(0);
    assert_eq!(world.sh("git -C ../feature log -1 --format=%s"), "mine\n");
}

#[test]
fn a_session_with_no_recorded_end_is_not_blamed_for_a_nested_workspace() {
    let (world, _) = world_with_inner("git clone -q . inner");
    session(&world, "echo elsewhere > other");
    let history = world
        .scc_paths()
        .workspace_state(&world.workspace)
        .join("checkpoints/history.json");
    let mut stored: Value = serde_json::from_str(&world.read(&history)).unwrap();
    stored["data"]["sessions"][0]
        .as_object_mut()
        .unwrap()
        .remove("exit")
        .unwrap();
    world.write(&history, stored.to_string());

    world.write("inner/notes", "by hand\n");
    world.scc(&["undo", "--yes", "-C", "inner"]).exits(0);
    assert_eq!(world.read("inner/draft"), "first\n");
}
