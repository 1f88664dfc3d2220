//! The installer, `scc reset`, `scc support bundle` and `scc manual`.

use serde_json::json;

use crate::support::{Outcome, World};

const LOGIN: &str = ".local/state/scc/logins/claude.json";

fn world_with_state() -> World {
    let world = World::new();
    world
        .scc(&[
            "config",
            "set",
            "defaults.network_policy",
            "locked-down-web",
        ])
        .exits(0);
    world
        .scc(&[
            "exception",
            "add",
            "local-override",
            "--allow-plugin",
            "a@b",
            "--reason",
            "trial",
        ])
        .exits(0);
    world.scc(&["checkpoint", "create"]).exits(0);
    world.write(world.home.join(".cache/scc/org_config.json"), "{}");
    world.write(world.home.join(LOGIN), "{}");
    world
}

/// With no engine, so that it removes nothing of the tests beside it.
fn reset(world: &World, flags: &[&str]) -> Outcome {
    Outcome::of(
        world
            .scc_command(&["reset"])
            .args(flags)
            .env("DOCKER_HOST", "unix:///nonexistent"),
    )
}

#[test]
fn resetting_all_spares_checkpoints_logins_and_the_audit_log() {
    let world = world_with_state();
    reset(&world, &["--all", "--yes"])
        .exits(0)
        .says("config.json.bak-");

    assert!(
        !world.home.join(".cache/scc").exists()
            && !world.home.join(".config/scc/config.json").exists()
    );
    assert_eq!(
        world.scc(&["exception", "list", "--json"]).exits(0).json()["data"]["exceptions"],
        json!([])
    );
    assert!(world.home.join(LOGIN).exists());
    world.scc(&["audit", "log"]).exits(0).says("exception");
    world.write("README.md", "damaged");
    world.scc(&["undo", "1", "--yes"]).exits(0);
    assert_eq!(world.read("README.md"), "hello\n");
}

#[test]
fn resetting_all_takes_back_what_was_allowed_and_keeps_what_was_restricted() {
    let world = World::new();
    world.write(
        ".scc.yaml",
        "{ allowed_hosts: [project.test], blocked_hosts: [blocked.test] }",
    );
    world.scc(&["trust", "--yes"]).exits(0);
    world.scc(&["network", "allow", "mine.test"]).exits(0);
    let release = world.home.join(".local/state/scc/allow-once/unused.json");
    world.write(&release, "{}");
    let effective = |key: &str| {
        world.scc(&["config", "explain", "--json"]).json()["data"]["effective"][key].take()
    };
    assert_eq!(
        effective("allowed_hosts"),
        json!(["mine.test", "project.test"])
    );

    reset(&world, &["--all", "--yes"]).exits(0);
    assert_eq!(effective("allowed_hosts"), json!([]));
    assert!(!release.exists());
    world.sh("rm .scc.yaml");
    assert_eq!(effective("blocked_hosts"), json!(["blocked.test"]));
}

#[test]
fn checkpoints_and_logins_go_when_named_and_agreed_to() {
    let world = world_with_state();
    reset(&world, &[]).exits(2);
    reset(&world, &["--checkpoints", "--logins"])
        .exits(2)
        .says("--yes");
    reset(&world, &["--checkpoints", "--logins", "--dry-run"])
        .exits(0)
        .says("Would remove");
    world.scc(&["checkpoint", "show", "1"]).exits(0);

    reset(&world, &["--checkpoints", "--logins", "--yes"]).exits(0);
    world.scc(&["checkpoint", "show", "1"]).exits(4);
    assert_eq!(world.sh("find ~/.local/state -name '*.pack'"), "");
    assert!(
        !world.home.join(LOGIN).exists() && world.home.join(".config/scc/config.json").exists()
    );
    world.scc(&["checkpoint", "create"]).exits(0);
}

#[test]
fn a_bundle_holds_the_settings_but_no_secret_or_private_path() {
    let world = World::new();
    let headers = json!({ "X-Key": "SECRET-header" });
    let defaults = json!({
        "additional_mcp_servers": [
            { "name": "tickets", "type": "http", "url": "https://t.example/?k=SECRET-query", "headers": headers },
            { "name": "hooks", "type": "http", "url": "https://h.example/SECRET-path#SECRET-fragment" },
        ],
        "environment": { "variables": ["LICENCE"] },
        "dev_environment": { "commands": { "deploy": {
            "argv": ["deploy", "--token", "SECRET-option", "-kSECRET-short", "--dsn=SECRET-value", "SECRET-bare"],
            "description": "uses SECRET-variable, SECRET-passed and SECRET-header",
        } } },
    });
    world
        .scc(&["config", "set", "defaults", &defaults.to_string()])
        .exits(0);
    let reason =
        "try https://dev:SECRET-login@git.example/x or https://chat.example/SECRET-webhook";
    world
        .scc(&[
            "exception",
            "add",
            "local-override",
            "--allow-plugin",
            "a@b",
            "--reason",
            reason,
        ])
        .exits(0);

    let mut bundle = world.scc_command(&["support", "bundle", "-o", "bundle.tar.gz"]);
    bundle.envs([
        ("DEPLOY_TOKEN", "SECRET-variable"),
        ("LICENCE", "SECRET-passed"),
    ]);
    Outcome::of(bundle.env("DOCKER_HOST", "unix:///nonexistent")).exits(0);
    let content = world.sh("tar -xzOf bundle.tar.gz");
    for expected in [
        "tickets",
        "deploy --token",
        "git.example",
        "<workspace>",
        env!("CARGO_PKG_VERSION"),
    ] {
        assert!(content.contains(expected), "no `{expected}` in {content}");
    }
    assert!(
        !content.contains("SECRET") && !content.contains(world.home.to_str().unwrap()),
        "{content}"
    );
}

#[test]
fn a_bundle_reports_a_broken_config_instead_of_failing() {
    let world = World::new();
    world.write(".scc.yaml", "network_policy: [");
    world
        .scc(&["support", "bundle", "-o", "bundle.tar.gz"])
        .exits(0);
    assert!(
        world
            .sh("tar -xzOf bundle.tar.gz scc-support/config.json")
            .contains(".scc.yaml")
    );
}

#[test]
fn a_bundle_is_about_the_chosen_team_throughout() {
    let world = World::new();
    world.write(
        "../org.json",
        json!({ "profiles": { "web": {}, "data": {} } }).to_string(),
    );
    world
        .scc(&["setup", "--org", "../org.json", "--team", "web"])
        .exits(0);
    world
        .scc(&["support", "bundle", "--team", "data", "-o", "bundle.tar.gz"])
        .exits(0);
    assert!(
        world
            .sh("tar -xzOf bundle.tar.gz scc-support/doctor.json")
            .contains("team data")
    );
}

#[test]
fn completions_offer_every_command_but_the_hidden_one() {
    let script = World::new()
        .scc(&["completion", "fish"])
        .exits(0)
        .says("-l older-than")
        .says("-l json")
        .stdout;
    assert!(!script.contains("janitor"));
}

#[test]
fn each_command_has_a_man_page() {
    let world = World::new();
    world.scc(&["manual", "man1"]).exits(0);
    assert!(world.read("man1/scc.1").starts_with(".ie"));
    assert!(world.read("man1/scc-worktree-create.1").contains("base"));
}

#[test]
fn the_installer_leaves_the_prefixs_own_directories_as_they_are() {
    let world = World::new();
    world.write("install.sh", include_str!("../../../scripts/install.sh"));
    world.sh(r#"mkdir -p scc/bin scc/share/man ~/dotfiles ~/.local/share
        chmod 700 ~/.local/share; ln -s ../dotfiles ~/.local/bin
        echo 'echo scc 9' > scc/bin/scc; chmod +x scc/bin/scc; touch scc/share/man/scc.1
        archive=$(sh install.sh --archive-name); tar -czf "$archive" scc; sha256sum "$archive" > "$archive.sha256""#);
    let install = "SCC_RELEASE_URL=file://$PWD sh install.sh";
    assert!(
        world
            .sh(&format!("{install} && {install}"))
            .contains("installed scc 9")
    );
    assert_eq!(
        world.sh("cd; stat -c %a .local/share; ls dotfiles; ls .local/share/man"),
        "700\nscc\nscc.1\n"
    );
    assert!(
        world
            .sh(&format!("echo >> scc-*.tar.gz; ! {install} 2>&1"))
            .contains("does not match its checksum")
    );
}
