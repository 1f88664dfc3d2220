use std::process::Stdio;

use super::{create, shell};
use crate::support::{World, eventually, require_engine};

const BRANCHES: &str = "git branch --format='%(refname:short)'";

#[test]
fn a_clean_worktree_goes_and_its_merged_branch_only_if_asked() {
    let world = World::new();
    let trees = ["feature-auth", "second", "third"].map(|name| create(&world, name));
    world.scc(&["worktree", "remove", "feature"]).exits(1);
    world
        .scc(&["worktree", "remove", "work", "--force"])
        .exits(4)
        .says("main checkout");
    world
        .scc(&["worktree", "remove", "feature-auth", "--dry-run", "-y"])
        .exits(0)
        .says("Would remove");
    assert!(trees.iter().all(|tree| tree.exists()));

    shell(&world, "scc worktree remove feature-auth").exits(0);
    world
        .scc(&["worktree", "remove", ".", "scc/second", "-y"])
        .exits(0);
    shell(
        &world,
        "cd ../project-worktrees/third; scc worktree remove . -y",
    )
    .exits(0);
    assert!(!trees.iter().any(|tree| tree.exists()));
    assert_eq!(world.sh(BRANCHES), "scc/feature-auth\nwork\n");
}

#[test]
fn every_kind_of_work_stops_a_removal() {
    let world = World::new();
    world.sh("git config status.showUntrackedFiles no");
    for (index, (work, objection)) in [
        ("echo more >> README.md", "1 modified file"),
        ("touch new", "1 untracked path"),
        ("touch new; git add new", "1 staged file"),
        (
            "git update-index --assume-unchanged README.md; echo more >> README.md",
            "assume-unchanged",
        ),
        (
            "git switch -q --detach; git commit -q --allow-empty -m loose",
            "1 detached commit",
        ),
        (
            "git rebase -q --root --exec false || true",
            "unfinished rebase",
        ),
        (
            "git clone -q . inner; git add inner; git commit -qm inner",
            "submodule",
        ),
        ("git worktree lock .", "a lock"),
        ("git worktree add -q inner", "another worktree"),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("task{index}");
        let tree = create(&world, &name);
        world.sh(&format!("cd {}; {work}", tree.display()));
        world
            .scc(&["worktree", "remove", &name, "--yes"])
            .exits(4)
            .says(objection);
        assert!(tree.exists());
    }
}

#[test]
fn an_unmerged_branch_stays_unless_forced() {
    let world = World::new();
    world.sh(&format!(
        "git -C {} commit -q --allow-empty -m unmerged",
        create(&world, "task").display()
    ));
    world
        .scc(&["worktree", "remove", "task", "-y"])
        .exits(0)
        .says("Kept the branch scc/task (1 unmerged commit)");
    assert_eq!(
        world.sh(&format!(
            "git -C {} log -1 --format=%s",
            create(&world, "task").display()
        )),
        "unmerged\n"
    );
    world.scc(&["worktree", "remove", "task", "-yf"]).exits(0);
    assert_eq!(world.sh(BRANCHES), "work\n");
}

#[test]
fn a_forced_removal_can_be_undone() {
    let world = World::new();
    let tree = create(&world, "task");
    let in_tree = |script: &str| world.sh(&format!("cd {}; {script}", tree.display()));
    in_tree(
        "echo .env > .gitignore; git add .; git commit -qm unmerged; echo key > .env; echo draft > notes",
    );
    let state = "git log --format=%s; git status -sb; cat .env notes";
    let before = in_tree(state);

    let removed = world
        .scc(&["worktree", "remove", "task", "--force", "--yes"])
        .exits(0)
        .stdout;
    assert!(!tree.exists());
    shell(
        &world,
        &format!("{} --yes", removed.rsplit_once("back: ").unwrap().1.trim()),
    )
    .exits(0);
    assert_eq!(in_tree(state), before);
}

#[test]
fn a_worktree_with_a_running_sandbox_stays() {
    require_engine!();
    let world = World::new();
    let tree = create(&world, "task");
    let mut scc = world
        .sandbox_command("touch up; cat")
        .current_dir(&tree)
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the sandbox runs", || {
        tree.join("up").exists().then_some(())
    });
    let outcome = world
        .scc(&["worktree", "remove", "task", "--force"])
        .says("refusing to remove");
    assert!(outcome.code != Some(0) && tree.exists());
    assert!(scc.wait().unwrap().success());
}

#[test]
fn prune_forgets_only_what_is_gone_and_holds_nothing() {
    let world = World::new();
    ["gone", "present", "locked", "staged", "detached"]
        .iter()
        .for_each(|name| drop(create(&world, name)));
    world.sh("cd ../project-worktrees; git -C locked worktree lock .; touch staged/new; git -C staged add new
         git -C detached switch -q --detach; git -C detached commit -q --allow-empty -m loose
         rm -r gone locked staged detached");
    let registered = || world.sh("echo $(ls .git/worktrees)");
    shell(&world, "scc worktree prune -n")
        .exits(0)
        .says("Would prune")
        .says("gone");
    assert_eq!(registered(), "detached gone locked present staged\n");
    shell(&world, "scc worktree prune")
        .exits(0)
        .says("staged changes")
        .says("1 detached commit");
    assert_eq!(registered(), "detached locked present staged\n");
    world
        .scc(&["checkpoint", "list"])
        .exits(0)
        .says("before worktree prune");
    world.scc(&["worktree", "prune", "--force"]).exits(0);
    assert_eq!(registered(), "locked present\n");
}

#[test]
fn a_broken_project_file_stops_no_checkpoint() {
    let world = World::new();
    let tree = create(&world, "task");
    world.write(tree.join(".scc.yaml"), "{ broken");
    world
        .scc(&["worktree", "remove", "task", "--force"])
        .exits(0)
        .says(".scc.yaml");
    world
        .scc(&["undo", "1", "--yes", "-C", tree.to_str().unwrap()])
        .exits(0);
    assert_eq!(world.read(tree.join(".scc.yaml")), "{ broken");

    world.sh("mkfifo .scc.yaml");
    world.scc(&["checkpoint", "create"]).exits(0);
}
