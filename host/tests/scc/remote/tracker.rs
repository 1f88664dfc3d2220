//! Whose remote is it? The "agent" here is a host script that runs while a session is open.

use scc::remote::Session;
use scc_base::store::Paths;

use crate::support::{Outcome, World, require_engine};

const OURS: &str = "https://git.example/app.git";
const THEIRS: &str = "https://elsewhere.example/loot.git";

pub fn paths(world: &World) -> Paths {
    let home = world.home.clone();
    Paths {
        config: home.join(".config/scc"),
        cache: home.join(".cache/scc"),
        state: home.join(".local/state/scc"),
        home,
    }
}

fn with_origin(url: &str) -> World {
    let world = World::new();
    world.sh(&format!("git remote add origin {url}"));
    world
}

fn agent(world: &World, script: &str) {
    let _session = Session::begin(&paths(world), &world.workspace).unwrap();
    world.sh(script);
}

/// `key=value` for each setting that the host would use.
fn trusted(world: &World, workspace: &str) -> Vec<String> {
    let listing = world
        .scc(&["remote", "list", workspace, "--json"])
        .exits(0)
        .json();
    let used = |entry: &serde_json::Value| {
        Some(format!(
            "{}={}",
            entry["key"].as_str()?,
            entry["trusted"][0].as_str()?
        ))
    };
    listing["data"]["settings"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(used)
        .collect()
}

#[test]
fn what_an_agent_adds_or_rewrites_never_counts() {
    let world = with_origin(OURS);
    world.sh("git remote set-url --push origin nowhere");
    let expected = [
        format!("remote.origin.url={OURS}"),
        "remote.origin.pushurl=nowhere".into(),
    ];
    let rewrite = format!(
        "git remote add loot {THEIRS}; git remote set-url origin {THEIRS}; git config --unset remote.origin.pushurl
         git config core.sshCommand ./evil; git config url.{THEIRS}.insteadOf {OURS}"
    );
    agent(&world, &rewrite);
    assert_eq!(trusted(&world, "."), expected);
    agent(&world, "true");
    assert_eq!(trusted(&world, "."), expected);

    world.sh("cp -r . ../copy");
    assert_eq!(trusted(&world, "../copy"), [""; 0]);
}

#[test]
fn the_developers_changes_between_sessions_count() {
    let world = with_origin(OURS);
    agent(&world, &format!("git remote add loot {THEIRS}"));
    world.sh("git remote rename origin upstream; git remote add fork git@git.example:fork.git");
    assert_eq!(
        trusted(&world, "."),
        [
            format!("remote.upstream.url={OURS}"),
            "remote.fork.url=git@git.example:fork.git".into()
        ]
    );
}

#[test]
fn a_second_session_does_not_launder_the_first_ones_changes() {
    let world = with_origin(OURS);
    world.sh("git worktree add -q ../linked");
    let _first = Session::begin(&paths(&world), &world.root.join("linked")).unwrap();
    world.sh(&format!("git -C ../linked remote add loot {THEIRS}"));
    agent(&world, "true");
    assert_eq!(trusted(&world, "."), [format!("remote.origin.url={OURS}")]);
}

#[test]
fn a_repository_that_an_agent_made_has_no_remotes() {
    let world = World::new();
    agent(
        &world,
        &format!("git init -q nested; git -C nested remote add origin {THEIRS}"),
    );
    assert_eq!(trusted(&world, "nested"), [""; 0]);
}

#[test]
fn a_lost_record_trusts_nothing() {
    let world = with_origin(OURS);
    agent(&world, &format!("git remote set-url origin {THEIRS}"));
    world.sh("for record in $(find ~/.local/state/scc/remotes -name '*.json'); do echo '{' > $record; done");
    assert_eq!(trusted(&world, "."), [""; 0]);
}

#[test]
fn the_developer_can_accept_one_remote() {
    let world = World::new();
    agent(
        &world,
        &format!("git remote add origin {OURS}; git remote add loot {THEIRS}"),
    );
    world
        .scc(&["remote", "trust", "origin"])
        .exits(2)
        .says(OURS);
    world.scc(&["remote", "trust", "nosuch", "--yes"]).exits(2);
    assert_eq!(trusted(&world, "."), [""; 0]);
    world.scc(&["remote", "trust", "origin", "--yes"]).exits(0);
    assert_eq!(trusted(&world, "."), [format!("remote.origin.url={OURS}")]);
}

#[test]
fn tokens_leave_the_repository_until_the_last_session_ends() {
    let url = "https://dev:hunter2@git.example/app.git";
    let world = with_origin(url);
    world.sh("git config http.https://git.example/.extraheader 'AUTHORIZATION: basic hunter2'");
    let before = world.sh("git config --local --list | sort");
    let host_view = "git remote get-url origin; git config http.https://git.example/.extraheader";
    let host_view_before = world.sh(host_view);

    let outer = Session::begin(&paths(&world), &world.workspace).unwrap();
    agent(&world, "true");
    world.sh("! grep -r hunter2 .");
    assert_eq!(world.sh(host_view), host_view_before);
    assert!(
        !world
            .scc(&["remote", "list", "--json"])
            .exits(0)
            .stdout
            .contains("hunter2")
    );
    drop(outer);
    assert_eq!(world.sh("git config --local --list | sort"), before);
}

#[test]
fn a_token_is_not_put_back_through_a_link_or_onto_another_url() {
    let world = with_origin("https://dev:hunter2@git.example/app.git");
    agent(&world, "mv .git/config stolen; ln -s ../stolen .git/config");
    world.sh("! grep -r hunter2 .");
    world.sh("mv stolen .git/config");
    agent(&world, &format!("git remote set-url origin {THEIRS}"));
    world.sh("! grep -r hunter2 .");
}

#[test]
fn an_undo_does_not_launder_a_remote_that_only_a_checkpoint_holds() {
    let url = "https://dev:hunter2@git.example/app.git";
    let world = with_origin(url);
    let session = Session::begin(&paths(&world), &world.workspace).unwrap();
    world.sh(&format!("git remote add loot {THEIRS}"));
    let id = world
        .scc(&["checkpoint", "create", "--json"])
        .exits(0)
        .json()["data"]["id"]
        .to_string();
    world.sh("git remote remove loot");
    drop(session);

    world.scc(&["undo", &id, "--yes"]).exits(0);
    assert_eq!(
        world.sh("git remote; git config remote.origin.url"),
        format!("loot\norigin\n{url}\n")
    );
    assert_eq!(
        trusted(&world, "."),
        [format!("remote.origin.url={OURS} (with a login)")]
    );
}

#[test]
fn a_token_is_moved_without_being_an_argument_of_git() {
    require_engine!();
    let world = with_origin("https://dev:hunter2@git.example/app.git");
    world.sh(
        "git config http.extraheader 'Authorization: basic hunter2'; echo '# mine' >> .git/config",
    );
    let before = world.read(".git/config");
    let spy = format!(
        "#!/bin/sh\necho \"$@\" >> ~/arguments\nexec {} \"$@\"\n",
        world.sh("command -v git").trim()
    );
    world.write("../spy/git", spy);
    world.sh("chmod +x ../spy/git");
    let path = format!(
        "{}:{}",
        world.root.join("spy").display(),
        std::env::var("PATH").unwrap()
    );
    Outcome::of(
        world
            .sandbox_command("! grep 'hunter[2]' .git/config")
            .env("PATH", path),
    )
    .exits(0);

    let arguments = world.read(world.home.join("arguments"));
    assert!(
        arguments.contains(" config ") && !arguments.contains("hunter2"),
        "{arguments}"
    );
    let after = world.read(".git/config");
    assert_eq!(after.lines().count(), before.lines().count(), "{after}");
    assert!(
        after.contains("# mine") && after.matches("hunter2").count() == 2,
        "{after}"
    );
}
