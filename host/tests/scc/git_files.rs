//! An agent can put a named pipe or a huge file in place of any of git's files.

use std::thread;

use crate::support::{Outcome, World};

/// What `timeout` exits with when it has had to stop its command.
const STILL_RUNNING: i32 = 124;

/// With no engine, a launch does all that comes before its container and then fails.
fn scc(world: &World, args: &[&str]) -> Outcome {
    let mut command = world.command("timeout");
    command.env(
        "DOCKER_HOST",
        format!("unix://{}/no-engine.sock", world.root.display()),
    );
    Outcome::of(command.args(["90", env!("CARGO_BIN_EXE_scc")]).args(args))
}

/// A launch here asks git which files of `build` it tracks.
fn damaged(script: &str) -> World {
    let world = World::new();
    world.write(
        ".scc.yaml",
        "environment:\n  private_directories: [build]\n",
    );
    world.scc(&["trust", "--yes"]).exits(0);
    world.sh(script);
    world
}

#[test]
fn a_launch_refuses_when_git_waits_on_a_pipe() {
    let scripts = [
        "rm .git/HEAD; mkfifo .git/HEAD",
        "rm .git/config; mkfifo .git/config",
        "rm .git/index; mkfifo .git/index",
        "mkfifo .git/commondir",
        "mkfifo .git/more; git config include.path more",
    ];
    thread::scope(|scope| {
        for script in scripts {
            scope.spawn(move || {
                let outcome = scc(&damaged(script), &["exec", "--", "true"]);
                assert!(
                    outcome.stderr.contains("git does not answer"),
                    "after `{script}`: {outcome}"
                );
                outcome.exits(4);
            });
        }
    });
}

#[test]
fn no_pipe_or_huge_file_holds_a_command_up() {
    let files = [
        ".git",
        ".git/HEAD",
        ".git/config",
        ".git/commondir",
        ".git/index",
        ".git/hooks/pre-commit",
        ".gitignore",
    ];
    let commands: [&[&str]; 3] = [
        &["exec", "--", "true"],
        &["worktree", "list"],
        &["checkpoint", "create"],
    ];
    thread::scope(|scope| {
        for file in files {
            for make in ["mkfifo", "truncate -s 3G"] {
                scope.spawn(move || {
                    let world = damaged(&format!(
                        "mkdir -p .git/hooks; rm -rf {file}; {make} {file}"
                    ));
                    for command in commands {
                        let outcome = scc(&world, command);
                        let has_ended = outcome.code.is_some_and(|code| code != STILL_RUNNING);
                        assert!(
                            has_ended && !outcome.stderr.contains("panicked"),
                            "`{make} {file}`, {command:?}: {outcome}"
                        );
                    }
                });
            }
        }
    });
}
