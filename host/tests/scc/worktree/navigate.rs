use rexpect::session::spawn_command;

use super::{create, shell};
use crate::support::{Outcome, World};

const WT: &str = r#"wt() { cd "$(scc worktree switch "$@")" || return 1; }"#;

fn with_worktrees(names: &[&str]) -> World {
    let world = World::new();
    names.iter().for_each(|name| drop(create(&world, name)));
    world
}

#[test]
fn the_wt_function_moves_the_shell() {
    let world = with_worktrees(&["feature-auth", "feature-x"]);
    world.sh("git worktree add -q -b main ../trunk");
    let steps = [
        "wt feature-auth",
        "wt scc/feature-x",
        "wt -",
        "wt ^",
        "wt WORK",
        "wt aut",
    ];
    let script: String = steps
        .iter()
        .map(|step| format!("{step}; basename $PWD\n"))
        .collect();
    let visited = shell(&world, &format!("{WT}\n{script}")).exits(0).stdout;
    assert_eq!(
        visited,
        "feature-auth\nfeature-x\nfeature-auth\ntrunk\nproject\nfeature-auth\n"
    );
}

#[test]
fn a_failed_switch_leaves_the_shell_where_it_was() {
    let world = with_worktrees(&["feature-auth", "feature-x", "gone"]);
    world.sh("rm -r ../project-worktrees/gone");
    let outcome = shell(
        &world,
        &format!("{WT}\nwt -; wt nosuch; wt feature; wt gone; wt; basename $PWD"),
    );
    assert_eq!(outcome.stdout, "project\n");
    world
        .scc(&["worktree", "switch", "feature"])
        .exits(1)
        .says("scc/feature-auth")
        .says("scc/feature-x");
}

#[test]
fn a_registration_that_points_elsewhere_is_no_worktree() {
    let world = with_worktrees(&["task"]);
    world.sh("git init -q ../other; echo $PWD/../other/.git > .git/worktrees/task/gitdir");
    world.scc(&["worktree", "switch", "task"]).exits(1);
    world.sh("mkdir ../forged; echo \"gitdir: $PWD/.git\" > ../forged/.git");
    world
        .scc(&["worktree", "list", "../forged"])
        .exits(4)
        .says("does not name it back");
}

#[test]
fn select_picks_a_worktree_or_makes_one_for_a_branch() {
    let world = with_worktrees(&["alpha", "beta"]);
    world.sh("git branch gamma");
    for (args, typed) in [
        (&["worktree", "select"][..], "beta"),
        (&["worktree", "select", "--branches"], "gamma"),
    ] {
        let mut command = world.command("bash");
        command
            .args([
                "-c",
                "\"$@\" > ../picked </dev/tty; echo ended $?",
                "bash",
                env!("CARGO_BIN_EXE_scc"),
            ])
            .args(args);
        let mut terminal = spawn_command(command, Some(60_000)).unwrap();
        terminal.exp_string("alpha").unwrap();
        terminal
            .send(&format!("{typed}\r"))
            .and_then(|_| terminal.flush())
            .unwrap();
        terminal.exp_string("ended 0").unwrap();
        assert_eq!(
            world.read("../picked"),
            format!("{}/project-worktrees/{typed}\n", world.root.display())
        );
    }
    world.scc(&["worktree", "select"]).exits(2);
}

#[test]
fn enter_opens_the_shell_there_and_passes_its_exit_code_on() {
    let world = with_worktrees(&["task"]);
    world.write(
        "../shell",
        "#!/bin/sh\necho $SCC_WORKTREE $(git branch --show-current); exit 7\n",
    );
    world.sh("chmod +x ../shell");
    let mut enter = world.scc_command(&["worktree", "enter", "task"]);
    assert_eq!(
        Outcome::of(enter.env("SHELL", world.root.join("shell")))
            .exits(7)
            .stdout,
        "task scc/task\n"
    );
}

#[test]
fn list_shows_each_worktrees_status() {
    let world = with_worktrees(&["busy", "gone"]);
    world.sh(
        "git config status.showUntrackedFiles no; cd ../project-worktrees; rm -r gone; cd busy
         touch a b c 'new\nline' d; git add a b; echo more >> README.md",
    );
    world
        .scc(&["worktree", "list"])
        .exits(0)
        .says("scc/busy")
        .says("missing");
    world
        .scc(&["worktree", "list", "-v"])
        .exits(0)
        .says("+2!1?3");

    let listing = world
        .scc(&["worktree", "list", "-v", "--json"])
        .exits(0)
        .json();
    assert_eq!(
        (&listing["kind"], &listing["data"]["count"]),
        (&"WorktreeList".into(), &3.into())
    );
    let [main, busy, _] = &listing["data"]["worktrees"].as_array().unwrap()[..] else {
        panic!("{listing}")
    };
    assert_eq!(
        (&main["status"], &main["is_current"]),
        (&".".into(), &true.into())
    );
    assert_eq!(
        [
            &busy["staged_count"],
            &busy["modified_count"],
            &busy["untracked_count"]
        ],
        [2, 1, 3]
    );
}

#[test]
fn a_status_that_hangs_is_given_up() {
    let world = with_worktrees(&["stuck"]);
    world.sh("rm .git/worktrees/stuck/index; mkfifo .git/worktrees/stuck/index");
    let listing = world
        .scc(&["worktree", "list", "-v", "--json"])
        .exits(0)
        .json();
    let stuck = &listing["data"]["worktrees"][1];
    assert_eq!(
        (&stuck["status"], &stuck["status_timed_out"]),
        (&"…".into(), &true.into())
    );
}

#[test]
fn the_json_list_never_calls_a_changed_worktree_clean() {
    let world = World::new();
    world.write(create(&world, "task").join("notes"), "unsaved");
    let listed =
        world.scc(&["worktree", "list", "--json"]).exits(0).json()["data"]["worktrees"].take();
    assert_eq!(
        [&listed[0]["has_changes"], &listed[1]["has_changes"]],
        [false, true]
    );
    assert_eq!(listed[1]["untracked_count"], 1);
}
