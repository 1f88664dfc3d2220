use serde_json::json;

use crate::support::World;

const WIDENS_AND_TIGHTENS: &str = "\
allowed_hosts: [mirror.test]
blocked_hosts: [paste.test]
session: {timeout_hours: 2}
additional_mcp_servers: [{name: docs, url: 'https://docs.test/', headers: {X-Key: 'k${DOCS_KEY}'}}]
dev_environment: {commands: {test: {argv: [make, test]}}}
";

#[test]
fn an_unapproved_file_tightens_and_widens_nothing() {
    let world = World::new();
    world.write(
        ".scc.yaml",
        format!("{WIDENS_AND_TIGHTENS}network_policy: open\n"),
    );
    let before = world.effective();
    assert_eq!(
        (
            &before["blocked_hosts"],
            &before["session"]["timeout_hours"]
        ),
        (&json!(["paste.test"]), &json!(2))
    );
    assert_eq!(before["network_policy"], "web-egress-enforced");
    for widened in ["allowed_hosts", "mcp_servers", "dev_environment_commands"] {
        assert_eq!(before[widened], json!([]));
    }

    world.scc(&["trust"]).exits(2).says("--yes");
    world
        .scc(&["trust", "--dry-run"])
        .exits(0)
        .says("+allowed_hosts")
        .says("make test")
        .says("your $DOCS_KEY");
    assert_eq!(world.effective(), before);

    world.approve();
    let after = world.effective();
    assert_eq!(
        (&after["allowed_hosts"], &after["network_policy"]),
        (&json!(["mirror.test", "docs.test:443"]), &json!("open"))
    );
    assert!(world.audit_trail().contains("trust.approved"));

    world.scc(&["trust", "--revoke"]).exits(0);
    assert_eq!(world.effective(), before);
}

#[test]
fn any_edit_ends_the_approval_and_the_review_shows_it() {
    let world = World::new();
    world.write(".scc.yaml", WIDENS_AND_TIGHTENS);
    world.approve();
    world.write(
        ".scc.yaml",
        WIDENS_AND_TIGHTENS.replace("[make, test]", "[make, deploy]"),
    );
    assert_eq!(world.effective()["dev_environment_commands"], json!([]));

    let mut terminal = world.on_terminal(&["trust"]);
    terminal
        .exp_string("+dev_environment: {commands: {test: {argv: [make, deploy]}}}")
        .unwrap();
    terminal.exp_string("Approve this content?").unwrap();
    terminal.send("y\r").and_then(|_| terminal.flush()).unwrap();
    terminal.exp_string("Approved.").unwrap();
    assert_eq!(
        world.effective()["dev_environment_commands"][0]["argv"],
        json!(["make", "deploy"])
    );
}

#[test]
fn approved_restrictions_outlast_the_file_until_its_change_is_approved() {
    for change in [
        "rm .scc.yaml",
        ": > .scc.yaml",
        "echo 'network_policy: open' > .scc.yaml",
    ] {
        let world = World::new();
        world.write(".scc.yaml", "network_policy: locked-down-web\n");
        world.approve();
        world.sh(change);
        world
            .scc(&["start", "--dry-run"])
            .exits(0)
            .says("earlier restrictions still hold")
            .says("locked-down-web");
        world
            .scc(&["trust", "--yes"])
            .exits(0)
            .says("No longer holds:\n  network_policy: locked-down-web");
        assert_ne!(world.effective()["network_policy"], "locked-down-web");
    }
}

#[test]
fn a_subdirectory_made_into_a_repository_keeps_the_restrictions() {
    let world = World::new();
    world.write(".scc.yaml", "network_policy: locked-down-web\n");
    world.approve();
    world.sh("git init -q sub");
    world
        .scc(&["config", "explain", "--workspace", "sub"])
        .exits(0)
        .says("locked-down-web");
}

#[test]
fn a_worktree_that_plain_git_made_keeps_the_restrictions_and_not_the_approval() {
    let world = World::new();
    world.write(".scc.yaml", WIDENS_AND_TIGHTENS);
    world.approve();
    world.sh("git worktree add -q ../plain");
    let explained = world
        .scc(&["config", "explain", "--workspace", "../plain", "--json"])
        .exits(0)
        .json();
    let effective = &explained["data"]["effective"];
    assert_eq!(
        (&effective["blocked_hosts"], &effective["allowed_hosts"]),
        (&json!(["paste.test"]), &json!([]))
    );
}

#[test]
fn a_project_file_that_is_a_trap_is_refused() {
    let world = World::new();
    for (trap, why) in [
        ("mkfifo .scc.yaml", "not a regular file"),
        ("ln -s ~/.gitconfig .scc.yaml", "outside the workspace"),
        (
            "dd if=/dev/null of=.scc.yaml bs=1048576 seek=4096",
            "larger than 1 MiB",
        ),
    ] {
        world.sh(&format!("rm -f .scc.yaml; {trap}"));
        world.scc(&["config", "explain"]).exits(3).says(why);
    }
}
