//! The hooks that git runs on the host run in a sandbox too, or the launch says why not.

use std::path::Path;

use crate::support::{Outcome, World, require_engine};

const COMMIT: &str = "git commit -q --allow-empty -m inside";
const REFUSE: &str = "#!/bin/sh\necho \"refused by ${0##*/}\"; exit 1\n";

fn install(world: &World, path: &str, script: &str) {
    world.write(path, script);
    world.sh(&format!("chmod +x {}", shell_words::quote(path)));
}

#[track_caller]
fn assert_refuses(world: &World, directory: &Path) {
    let mut commit = world.sandbox_command(COMMIT);
    let outcome = Outcome::of(commit.current_dir(directory))
        .exits(1)
        .says("refused by pre-commit");
    assert!(!outcome.stderr.contains("git hook"), "{outcome}");
}

#[test]
fn a_hook_runs_wherever_it_is_installed() {
    require_engine!();
    for (file, setup) in [
        (".git/hooks/pre-commit", ":"),
        (
            "../my hooks/pre-commit",
            r#"git config core.hooksPath "$(dirname "$PWD")/my hooks""#,
        ),
        ("../hooks/pre-commit", "git config core.hooksPath ../hooks"),
        (
            "../home/.hooks/pre-commit",
            "git config --global core.hooksPath '~/.hooks'",
        ),
        (
            ".githooks/pre-commit",
            "git config --global core.hooksPath .githooks",
        ),
        (
            "../shared/dispatch",
            "ln -s ../../../shared/dispatch .git/hooks/pre-commit",
        ),
        (
            "../shared/pre-commit",
            "rm -r .git/hooks; ln -s ../../shared .git/hooks",
        ),
        (
            "tools/check",
            "ln -s ../../tools/check .git/hooks/pre-commit",
        ),
    ] {
        let world = World::new();
        install(&world, file, REFUSE);
        world.sh(setup);
        let config = world.read(".git/config");
        assert_refuses(&world, &world.workspace);
        assert_eq!(world.read(".git/config"), config);
    }
}

#[test]
fn a_linked_worktree_runs_a_hook_of_the_main_checkout_or_says_what_it_lacks() {
    require_engine!();
    let world = World::new();
    let linked = world.root.join("linked");
    install(&world, "tools/check", REFUSE);
    world.sh("ln -s ../../tools/check .git/hooks/pre-commit; git worktree add -q ../linked");
    assert_refuses(&world, &linked);

    install(&world, ".husky/_/pre-commit", REFUSE);
    world.sh("git config core.hooksPath .husky/_");
    Outcome::of(world.sandbox_command(COMMIT).current_dir(&linked))
        .exits(0)
        .says("lacks `.husky/_`");
}

#[test]
fn a_hook_brings_its_scripts_and_nothing_else() {
    require_engine!();
    let world = World::new();
    let hook = "#!/bin/sh\nhere=$(dirname \"$0\")\n. \"$here/../lib/say.sh\"\ncat \"$here/token\"\n\
        for part in \"$0.d\"/*; do \"$part\"; done\n";
    install(&world, "../own/hooks/pre-commit", hook);
    install(
        &world,
        "../own/hooks/pre-commit.d/first",
        "#!/bin/sh\necho a part ran\n",
    );
    install(
        &world,
        "../own/hooks/commit-msg",
        "#!/bin/sh\nAPI_TOKEN=hunter2hunter2\n",
    );
    install(
        &world,
        "../own/hooks/unrelated",
        "#!/bin/sh\necho hunter2\n",
    );
    world.write("../own/lib/say.sh", "echo the library ran\n");
    world.write("../own/hooks/token", "hunter2\n");
    world.sh("git config core.hooksPath ../own/hooks");

    let script = format!(
        "{COMMIT}; grep -r hunter2 /etc/scc ../own || true
        if echo >>\"$(git rev-parse --git-path hooks)/pre-commit\"; then exit 1; fi
        git init -q /tmp/scratch; git -C /tmp/scratch commit -q --allow-empty -m own 2>&1 | wc -l"
    );
    let outcome = world
        .in_sandbox(&script)
        .exits(0)
        .says("the library ran")
        .says("a part ran");
    let outcome = outcome
        .says("token` stays on the host")
        .says("`commit-msg` will not run");
    assert_eq!(outcome.stdout, "0\n", "another repository has no hooks");
    assert!(!outcome.stderr.contains("hunter2"), "{outcome}");
}

#[test]
fn a_link_that_an_agent_could_have_made_brings_nothing_in() {
    require_engine!();
    let world = World::new();
    install(
        &world,
        "../home/bin/pre-commit",
        "#!/bin/sh\necho private words\n",
    );
    for setup in [
        "mkdir own; ln -s ~/bin/pre-commit own/",
        "rm -r own; ln -s ~/bin own",
    ] {
        world.sh(&format!("{setup}; git config core.hooksPath own"));
        let outcome = world
            .in_sandbox(&format!(
                "{COMMIT}; grep -r 'private words' /etc/scc || true"
            ))
            .exits(0);
        assert!(!outcome.to_string().contains("private words"), "{outcome}");
        outcome.says("an agent can change that link");
    }
}

#[test]
fn a_hook_that_names_the_hosts_interpreter_gets_the_sandboxes() {
    require_engine!();
    let world = World::new();
    install(
        &world,
        ".git/hooks/pre-commit",
        "#!/opt/own/bin/python3.99 -u\nraise SystemExit('refused by pre-commit')\n",
    );
    assert_refuses(&world, &world.workspace);
}

/// The shape of the hook that `pre-commit install` writes.
const PRE_COMMIT: &str = r#"#!/usr/bin/env bash
INSTALL_PYTHON=/usr/bin/python3
ARGS=(hook-impl --hook-dir "$(dirname "$0")")
if [ -x "$INSTALL_PYTHON" ]; then exec "$INSTALL_PYTHON" -mpre_commit "${ARGS[@]}"; else exec pre-commit "${ARGS[@]}"; fi
"#;

#[test]
fn pre_commit_is_found_in_the_projects_environment() {
    require_engine!();
    let world = World::new();
    install(&world, ".git/hooks/pre-commit", PRE_COMMIT);
    let prepare = "python3 -m venv --without-pip venv
        cd venv/lib/*/site-packages; mkdir pre_commit; touch pre_commit/__init__.py
        echo 'import sys; sys.exit(sys.argv[-1].endswith(\".git/hooks\") and \"refused by pre-commit\")' >pre_commit/__main__.py";
    world
        .in_sandbox("true")
        .exits(0)
        .says("the git hook `pre-commit` needs `pre-commit`");
    world.in_sandbox(prepare).exits(0);
    assert_refuses(&world, &world.workspace);
}

#[test]
fn lefthook_is_found_in_the_projects_environment() {
    require_engine!();
    let world = World::new();
    install(
        &world,
        ".git/hooks/pre-commit",
        "#!/bin/sh\ncall_lefthook() { lefthook \"$@\"; }\ncall_lefthook pre-commit\n",
    );
    install(
        &world,
        "venv/bin/lefthook",
        "#!/bin/sh\necho \"refused by $1\"; exit 1\n",
    );
    assert_refuses(&world, &world.workspace);
}

#[test]
fn a_program_that_only_the_host_has_is_named() {
    require_engine!();
    let world = World::new();
    install(&world, "../bin/own-linter", "#!/bin/sh\n");
    install(
        &world,
        ".husky/_/pre-commit",
        "#!/usr/bin/env sh\nsh -e .husky/pre-commit\n",
    );
    world.write(".husky/pre-commit", "own-linter --staged\n");
    install(
        &world,
        ".husky/_/pre-push",
        "#!/bin/sh\ncall_lefthook() { lefthook \"$@\" || true; }\ncall_lefthook run\n",
    );
    world.sh("git config core.hooksPath .husky/_");
    let path = format!(
        "{}:{}",
        world.root.join("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let launch = || Outcome::of(world.sandbox_command("true").env("PATH", &path)).exits(0);
    launch()
        .says("`pre-commit` needs `own-linter`")
        .says("`pre-push` needs `lefthook`");

    install(&world, "node_modules/.bin/own-linter", "#!/bin/sh\n");
    assert!(!launch().stderr.contains("own-linter"));

    install(
        &world,
        ".git/hooks/commit-msg",
        "#!/bin/sh\nexec ~/check \"$1\"\n",
    );
    install(&world, "../home/check", "#!/bin/sh\n");
    world.sh("git config --unset core.hooksPath");
    launch().says("home/check`, which the sandbox lacks");
}

#[test]
fn a_program_that_the_set_up_installs_is_not_missed() {
    require_engine!();
    let world = World::new();
    install(
        &world,
        ".git/hooks/pre-commit",
        "#!/bin/sh\ncall_lefthook() { lefthook \"$@\"; }\ncall_lefthook run\n",
    );
    world.write(
        ".scc.yaml",
        "environment:\n  setup: ['sleep 1; install -D /bin/true venv/bin/lefthook']\n",
    );
    world.scc(&["trust", "--yes"]).exits(0);
    let outcome = world.in_sandbox(COMMIT).exits(0).says("setting up");
    assert!(!outcome.stderr.contains("git hook"), "{outcome}");
}
