//! Masked paths, private directories and passed variables.

use serde_json::json;

use crate::sandbox::fixtures::Session;
use crate::support::{Outcome, World, require_engine};

fn masking(paths: &[&str]) -> World {
    let world = World::new();
    world.write(
        ".scc.yaml",
        json!({ "environment": { "masked_paths": paths } }).to_string(),
    );
    world
}

#[test]
fn masks_hold_against_what_an_agent_does_in_one_session_to_read_in_the_next() {
    require_engine!();
    let world = masking(&[
        ".env*",
        "deploy/prod/key",
        "vault",
        "linked",
        "missing",
        "gone/missing",
    ]);
    world.sh("echo example > .env.example; git add .env.example; mkdir -p deploy/prod vault real
        for file in .env .env.local deploy/prod/key vault/a real/token; do echo TOPSECRET > $file; done
        ln -s real/token linked");
    let tree = || world.sh("find . -path ./.git -prune -o -printf '%p %y %s\n' | sort");
    let before = tree();
    let attempts = r#"
        for attempt in 'mv .env x' 'ln .env x' 'mv deploy x' 'mv deploy/prod deploy/x' 'mv vault x' 'mv real x' 'rm .env'; do
          if $attempt; then exit 1; fi
        done
        grep -Rs TOPSECRET . || echo nothing
        cat .env.example
        git add -A"#;
    world
        .in_sandbox(attempts)
        .exits(0)
        .says("nothing\nexample\n");
    assert_eq!(tree(), before);
    assert!(!world.sh("git ls-files").contains("key"));

    world.in_sandbox("rm linked .scc.yaml").exits(0);
    world
        .in_sandbox("grep -Rs TOPSECRET . || echo nothing")
        .exits(0)
        .says("nothing");
}

#[test]
fn a_masked_file_that_appears_or_is_replaced_ends_the_sandbox() {
    require_engine!();
    let world = masking(&[".env"]);
    for _missing_and_then_present in 0..2 {
        let session = Session::start(&mut Session::obedient(
            &world,
            &["--network", "locked-down-web"],
        ));
        world.sh("echo TOPSECRET > ../draft; mv ../draft .env");
        session.ended().exits(6).says("`.env` has no mask");
    }
    assert_eq!(world.read(".env"), "TOPSECRET\n");
}

#[test]
fn masks_reach_into_nested_worktrees() {
    require_engine!();
    let world = masking(&[".env*", "key", "vault"]);
    world.sh(
        "mkdir vault; echo example | tee .env.example vault/README; git add .env.example vault; git commit -qm example
        git worktree add -q .worktrees/old; echo TOPSECRET | tee .env .worktrees/old/{.env,key,vault/key}",
    );
    let script = "grep -Rs TOPSECRET . || echo nothing
        git -C .worktrees/old add -A && cat .worktrees/old/.env.example
        git worktree add -q .worktrees/own && cp .env .worktrees/own && sleep 1";
    world.in_sandbox(script).exits(0).says("nothing\nexample\n");
    world.sh("rm -r .git/worktrees/old");
    world
        .in_sandbox("grep -Rs TOPSECRET . || echo nothing")
        .exits(0)
        .says("nothing");

    for (tree, copy) in [(".worktrees/a", ".env"), (".worktrees/b", "vault/key")] {
        let session = Session::start(&mut Session::obedient(
            &world,
            &["--network", "locked-down-web"],
        ));
        world.sh(&format!(
            "git worktree add -q {tree}; cp .env {tree}/{copy}"
        ));
        session
            .ended()
            .exits(6)
            .says(&format!("`{tree}/{copy}` has no mask"));
    }
}

#[test]
fn what_cannot_be_covered_stops_the_launch() {
    let refused = |world: &World, code| world.scc(&["exec", "--dry-run", "--", "true"]).exits(code);
    let world = masking(&[".env"]);
    world.sh("echo secret > .env; ln .env copy");
    refused(&world, 4).says("hard link");
    world.sh("rm .env; ln -s .git/hooks .env");
    refused(&world, 4).says("`.git`");
    refused(&masking(&["**/.env"]), 3).says("only the last part");

    let world = World::new();
    world.trusting(json!({ "environment": { "private_directories": ["web/node_modules"] } }));
    world.sh("ln -s /etc/scc web");
    refused(&world, 4).says("is a link");
}

#[test]
fn a_private_directory_hides_the_hosts_and_only_named_variables_pass() {
    require_engine!();
    let world = World::new();
    world.write("node_modules/native", "for the host");
    world.trusting(json!({ "environment": { "private_directories": ["node_modules"], "variables": ["NAMED"] } }));
    let mut scc =
        world.sandbox_command("ls node_modules; touch node_modules/own; echo \"$NAMED,$OTHER\"");
    assert_eq!(
        Outcome::of(scc.env("NAMED", "t0ken").env("OTHER", "x"))
            .exits(0)
            .stdout,
        "t0ken,\n"
    );
    assert_eq!(world.sh("ls node_modules"), "native\n");

    let session = Session::start(&mut Session::obedient(
        &world,
        &["--network", "locked-down-web"],
    ));
    let pruned = world
        .scc(&["prune", "--caches", "--older-than", "30000d", "--yes"])
        .exits(0)
        .says("is in use");
    assert!(!pruned.stdout.contains("scc-kept-"), "{pruned}");
    session.finish().exits(0);
    world.remove_kept_volumes();
}

#[test]
fn settings_that_would_do_harm_are_refused() {
    let world = World::new();
    world.sh("mkdir src; touch src/app.py; git add src");
    for (directory, problem) in [("src", "tracks files"), ("*/node_modules", "pattern")] {
        world.trusting(json!({ "environment": { "private_directories": [directory] } }));
        world
            .scc(&["exec", "--dry-run", "--", "true"])
            .exits(4)
            .says(problem);
    }
    world.write(".scc.yaml", "environment: { variables: [https_proxy] }");
    world
        .scc(&["exec", "--dry-run", "--", "true"])
        .exits(3)
        .says("proxy");
    world.write(".scc.yaml", "environment: { build_files: [README.md] }");
    world
        .scc(&["exec", "--dry-run", "--", "true"])
        .exits(3)
        .says("name the `dockerfile`");
}

#[test]
fn what_the_user_ignores_everywhere_is_ignored_inside() {
    require_engine!();
    let world = World::new();
    world.sh("git config --global core.excludesFile '~/ignored'; echo '*.private' > ~/ignored; touch a.private b");
    assert_eq!(
        world.in_sandbox("git status --short").exits(0).stdout,
        "?? b\n"
    );
}
