//! `environment.setup`, and the host's own virtual environment.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::{Outcome, World, eventually, require_engine};

fn world_with(setup: &[&str]) -> World {
    let world = World::with_files(&[
        ("web/package.json", "{}"),
        ("web/package-lock.json", "1"),
        ("go.mod", "go 1.24"),
    ]);
    world.trusting(json!({ "environment": { "setup": setup } }));
    world
}

#[test]
fn it_runs_again_only_when_what_it_installs_from_or_into_changes() {
    require_engine!();
    let world = world_with(&[
        "echo run >> runs; echo noise; mkdir -p ~/.local/bin; ln -sf /bin/true ~/.local/bin/mine",
    ]);
    let runs_after = |change: &str| {
        world.sh(change);
        assert_eq!(world.in_sandbox("mine").exits(0).stdout, "");
        world.read("runs").lines().count()
    };
    assert_eq!(runs_after(":"), 1);
    assert_eq!(
        runs_after("echo >> README.md; echo >> web/package.json; touch web/package-lock.json"),
        1
    );
    assert_eq!(runs_after("echo 2 > web/package-lock.json"), 2);
    assert_eq!(runs_after("echo >> go.mod"), 3);
    assert_eq!(runs_after("touch uv.lock"), 4);
    world.remove_kept_volumes();
    assert_eq!(runs_after(":"), 5);
    world.remove_kept_volumes();
}

#[test]
fn a_script_that_installs_git_hooks_prepares_them_and_succeeds() {
    require_engine!();
    let world = World::with_files(&[
        ("create.sh", "set -e\npre-commit install --install-hooks\n"),
        (".pre-commit-config.yaml", "repos: []"),
    ]);
    world.trusting(
        json!({ "environment": { "toolchains": ["pre-commit"], "setup": "bash create.sh" } }),
    );
    let outcome = world
        .in_sandbox("test -e ~/.cache/pre-commit/db.db")
        .exits(0);
    assert!(!outcome.stderr.contains("failed"), "{outcome}");
    world.remove_kept_volumes();
}

#[test]
fn it_is_guarded_and_gets_no_key_and_only_a_failed_command_is_repeated() {
    require_engine!();
    let world = world_with(&[
        "echo \"key=$ANTHROPIC_API_KEY\" >> seen; cat",
        "echo edited > README.md; git reset --hard",
    ]);
    world
        .scc(&[
            "config",
            "set",
            "defaults.environment.variables",
            r#"["ANTHROPIC_API_KEY"]"#,
        ])
        .exits(0);
    for _ in 0..2 {
        let mut scc = world.sandbox_command("cat");
        world.write("../input", "for the command\n");
        scc.env("ANTHROPIC_API_KEY", "sk-secret")
            .stdin(std::fs::File::open(world.root.join("input")).unwrap());
        let outcome = Outcome::of(&mut scc)
            .exits(0)
            .says("the set-up failed")
            .says("BLOCKED");
        assert_eq!(outcome.stdout, "for the command\n");
    }
    assert_eq!(
        [world.read("seen"), world.read("README.md")],
        ["key=\n", "edited\n"]
    );
    world.remove_kept_volumes();
}

#[test]
fn an_interrupted_one_starts_no_command_can_be_undone_and_runs_again() {
    require_engine!();
    let world = world_with(&["rm -f README.md; touch started; test -e go-on || sleep 600"]);
    let mut scc = world
        .sandbox_command("touch command-ran")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("the set-up runs", || {
        world.workspace.join("started").exists().then_some(())
    });
    kill(Pid::from_raw(scc.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(scc.wait().unwrap().code(), Some(130));
    assert!(!world.workspace.join("command-ran").exists());
    world.scc(&["undo", "--yes"]).exits(0);
    assert_eq!(world.read("README.md"), "hello\n");

    world.write("go-on", "");
    world.in_sandbox("test -e started").exits(0);
    world.remove_kept_volumes();
}

#[test]
fn a_virtual_environment_of_the_hosts_is_left_alone_and_one_from_a_sandbox_is_used() {
    require_engine!();
    let settings = "home = /home/dev/.pyenv/versions/3.11.7/bin\nversion = 3.11.7\n";
    let world = World::with_files(&[
        (".venv/pyvenv.cfg", settings),
        ("api/venv/pyvenv.cfg", settings),
    ]);
    let replace = "for it in .venv api/venv own/.venv; do python -m venv --clear --without-pip $it; done; command -v python";
    world
        .in_sandbox(replace)
        .exits(0)
        .says("your `api/venv` cannot work in a sandbox");
    assert_eq!(
        [
            world.read(".venv/pyvenv.cfg"),
            world.read("api/venv/pyvenv.cfg")
        ],
        [settings; 2]
    );
    let python = world
        .in_sandbox("own/.venv/bin/python -V >&2; command -v python")
        .exits(0)
        .stdout;
    assert_eq!(
        python.trim(),
        world.workspace.join(".venv/bin/python").to_str().unwrap()
    );
    world.remove_kept_volumes();
}
