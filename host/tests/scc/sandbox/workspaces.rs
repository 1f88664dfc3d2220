//! Which directory a launch gets, and what a dry run says. None of this needs an engine.

use std::os::unix::fs::symlink;

use crate::support::{Outcome, World};

fn without_engine(world: &World, args: &[&str]) -> std::process::Command {
    let mut scc = world.scc_command(args);
    scc.env(
        "DOCKER_HOST",
        format!("unix://{}/no-engine.sock", world.root.display()),
    );
    scc
}

#[test]
fn a_subdirectory_gets_the_whole_repository_and_its_project_file() {
    let world = World::new();
    world.write(".scc.yaml", "network_policy: locked-down-web\n");
    world.write("src/deep/file", "");
    let inside = world.workspace.join("src/deep");
    for args in [
        &["start", ".", "--dry-run", "--json"][..],
        &["--json", "--dry-run"],
    ] {
        let envelope = Outcome::of(without_engine(&world, args).current_dir(&inside))
            .exits(0)
            .json();
        assert_eq!(envelope["kind"], "StartDryRun");
        assert_eq!(
            envelope["data"]["mount_root"],
            world.workspace.to_str().unwrap()
        );
        assert_eq!(
            envelope["data"]["container_workdir"],
            inside.to_str().unwrap()
        );
        assert_eq!(envelope["data"]["network_policy"], "locked-down-web");
    }
}

#[test]
fn the_repository_cannot_choose_what_is_mounted() {
    let world = World::new();
    world.sh(&format!(
        "git config core.worktree {}",
        world.root.display()
    ));
    let plan = world
        .scc(&["exec", "--dry-run", "--json", "--", "true"])
        .exits(0)
        .json();
    assert_eq!(
        plan["data"]["mount_root"],
        world.workspace.to_str().unwrap()
    );
}

#[test]
fn a_repository_of_dotfiles_does_not_widen_a_project_to_the_home() {
    let world = World::new();
    world.sh("git init -q ~ && mkdir ~/notes");
    let notes = world.home.join("notes");
    let plan = world
        .scc(&[
            "exec",
            notes.to_str().unwrap(),
            "--dry-run",
            "--json",
            "--",
            "true",
        ])
        .exits(0)
        .json();
    assert_eq!(plan["data"]["mount_root"], notes.to_str().unwrap());
}

#[test]
fn the_home_system_roots_and_sccs_own_directories_are_refused() {
    let world = World::new();
    world.sh(
        "mkdir -p ~/.config/scc/audit ~/.local/state ~/.ssh ~/.claude/skills ~/.codex ~/Documents",
    );
    symlink(&world.home, world.root.join("link")).unwrap();
    let preview = |directory: &str, flags: &[&str]| {
        let directory = world.home.join(directory);
        world.scc(
            &[
                &["exec", directory.to_str().unwrap(), "--dry-run"],
                flags,
                &["--", "true"],
            ]
            .concat(),
        )
    };
    let own = [".config", ".config/scc/audit", ".local"];
    for directory in [
        ".", "..", "../link", ".ssh", ".claude", ".codex", "/", "/etc", "/tmp", "/usr/bin",
    ]
    .into_iter()
    .chain(own)
    {
        preview(directory, &["--allow-suspicious-workspace"])
            .exits(2)
            .says("refusing to give an agent");
    }
    preview(".claude/skills", &[]).exits(0);
    preview("Documents", &[])
        .exits(2)
        .says("--allow-suspicious-workspace");
    preview("Documents", &["--allow-suspicious-workspace"]).exits(0);
    preview("missing", &[]).exits(4).says("missing");
}

#[test]
fn the_path_map_changes_only_the_source_of_the_mount() {
    let world = World::new();
    let workspace = world.workspace.to_str().unwrap();
    let preview = |map: &str| {
        Outcome::of(
            world
                .scc_command(&["start", ".", "--dry-run", "--json"])
                .env("SCC_WORKSPACE_PATH_MAP", map),
        )
        .json()
    };
    let mapped = preview(&format!("{}:/Users/name", world.root.display()));
    assert_eq!(
        mapped["data"]["runtime_mount_source"],
        "/Users/name/project"
    );
    assert_eq!(mapped["data"]["mount_root"], workspace);
    assert_eq!(mapped["data"]["container_workdir"], workspace);

    let invalid = preview("relative:/Users/name");
    assert_eq!(invalid["data"]["runtime_mount_source"], workspace);
    assert!(
        invalid["status"]["warnings"]
            .to_string()
            .contains("SCC_WORKSPACE_PATH_MAP")
    );
}

#[test]
fn no_engine_is_exit_5_with_the_fix() {
    let world = World::new();
    for args in [
        &["exec", "--", "true"][..],
        &["list"],
        &["stop"],
        &["shell"],
    ] {
        Outcome::of(&mut without_engine(&world, args))
            .exits(5)
            .says("start Docker");
    }
    let envelope = Outcome::of(&mut without_engine(
        &world,
        &["exec", "--json", "--", "true"],
    ))
    .exits(5)
    .json();
    assert_eq!(envelope["kind"], "Error");
}
