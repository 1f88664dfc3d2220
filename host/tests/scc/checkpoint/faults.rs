//! Kills, a full disk, a damaged store, and sessions that share a repository.

use std::process::Stdio;

use super::*;

/// Runs `scc` and kills it after `delay`. Returns whether it was still running.
fn kill_after(world: &World, args: &[&str], delay: Duration) -> bool {
    let mut scc = world
        .scc_command(args)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    std::thread::sleep(delay);
    scc.kill().unwrap();
    scc.wait().unwrap().code().is_none()
}

#[test]
fn two_hundred_kills_of_checkpoint_and_undo_lose_nothing() {
    let world = world_with_work();
    let before = Picture::of(&world.workspace);
    world.scc(&["checkpoint", "create"]).exits(0);
    let commands: [&[&str]; 2] = [&["checkpoint", "create"], &["undo", "1", "--yes"]];
    let mut dice = Dice(6);
    let mut kills = 0;
    let mut drafts = Vec::new();
    // Each command's kills spread over the time it takes, which is learnt along the way.
    let mut spans = [Duration::from_millis(40); 2];

    while kills < 200 {
        let draft = format!("draft {} ends", drafts.len());
        world.write(format!("drafts/{}", drafts.len()), &draft);
        drafts.push(draft);
        for damaged in [".git/objects", ".git/refs", "src"] {
            let _ = fs::remove_dir_all(world.workspace.join(damaged));
        }
        for (command, span) in commands.iter().zip(&mut spans) {
            let was_killed = kill_after(&world, command, *span * dice.below(1000) as u32 / 1000);
            *span = span.mul_f64(if was_killed { 1.05 } else { 0.8 });
            kills += usize::from(was_killed);
        }
    }

    world.scc(commands[1]).exits(0);
    before.assert_holds();
    assert_store_is_sound(&world);
    let history = world.sh(&format!(
        "git -C '{}' log --all -p --format= -- workspace/drafts",
        store_of(&world).display()
    ));
    drafts.retain(|draft| !history.contains(draft));
    assert_eq!(
        drafts,
        Vec::<String>::new(),
        "undo deleted these without saving them"
    );
}

#[test]
fn a_full_disk_loses_nothing_and_leaves_a_store_that_opens() {
    let world = world_with_work();
    let unshare = |script: &str| {
        let mut unshare = world.command("unshare");
        unshare
            .args(["--map-root-user", "--mount", "bash", "-ec", script])
            .env("SCC", env!("CARGO_BIN_EXE_scc"))
            .output()
    };
    if !unshare("mount -t tmpfs none ~").is_ok_and(|probe| probe.status.success()) {
        return crate::support::say_skipped("cannot mount a small file system");
    }
    let script = r#"
        mkdir ../disk; mount -t tmpfs -o size=3m none ../disk; cp -a . ../disk/project; cd ../disk/project
        export XDG_STATE_HOME=$PWD/../state; fill() { cat /dev/zero > ../filler || truncate -s -$1 ../filler; }
        head -c 300000 /dev/urandom > work; saved=$(cksum work); $SCC checkpoint create
        rm -r work src; head -c 100000 /dev/urandom > new; unsaved=$(cksum new)
        for room in 0 4096 65536; do
            fill $room
            if $SCC checkpoint create || $SCC undo 1 --yes; then exit 1; fi
            test "$(cksum new)" = "$unsaved"
        done
        fill 200000; if $SCC undo 1 --yes; then exit 1; fi
        rm ../filler; $SCC undo 1 --yes; test "$(cksum work)" = "$saved"; git fsck
        $SCC undo 2 --yes; test "$(cksum new)" = "$unsaved"; git -C ../state/scc/workspaces/*/checkpoints.git fsck"#;
    let output = unshare(script).unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    for said in [
        "No space left",
        "nothing was undone",
        "run `scc undo 1` to finish",
    ] {
        assert!(stderr.contains(said), "no `{said}` in {stderr}");
    }
}

#[test]
fn two_sessions_in_one_workspace_lose_nothing() {
    let world = world_with_work();
    let before = Picture::of(&world.workspace);
    let sessions = [Session::begin(&world), Session::begin(&world)];
    std::thread::scope(|scope| {
        for (number, session) in sessions.into_iter().enumerate() {
            let world = &world;
            scope.spawn(move || {
                // Enough packs that they are merged along the way.
                for step in 0..20 {
                    world.write(format!("{number}-{step}"), format!("{number} {step}"));
                    scc_checkpoints::create(&paths(world), &world.workspace, LIMITS, None).unwrap();
                }
                session.end();
            });
        }
    });
    let after = Picture::of(&world.workspace);
    let saved_as = undo(&world)["saved_as"].to_string();
    before.assert_holds();
    world.scc(&["undo", &saved_as, "--yes"]).exits(0);
    after.assert_holds();
    assert_store_is_sound(&world);
}

#[test]
fn a_failure_stops_the_start_and_later_is_reported_until_it_is_over() {
    let world = World::new();
    let session = Session::begin(&world);
    let packs = store_of(&world).join("objects/pack");
    world.sh(&format!(
        "mv '{0}' ../packs; touch '{0}'; echo work > work",
        packs.display()
    ));
    assert!(matches!(session.next_notice(), Notice::Failed(_)));
    let refusal = Session::start(&world, &world.workspace, LIMITS)
        .err()
        .unwrap();
    assert!(
        refusal.message.contains("first checkpoint failed"),
        "{refusal}"
    );

    world.sh(&format!("rm '{0}'; mv ../packs '{0}'", packs.display()));
    assert!(matches!(session.next_notice(), Notice::Recovered));
    world.scc(&["checkpoint", "show"]).exits(0).says("A work");
    session.end();
}

#[test]
fn the_next_checkpoint_is_whole_whichever_state_file_is_damaged() {
    let world = world_with_work();
    session(&world, "echo more >> notes.txt");
    for (round, name) in [
        "cache",
        "home.json",
        "history.json",
        "ledger.json",
        "config",
        "*.idx",
        "*.pack",
    ]
    .iter()
    .enumerate()
    {
        let damage = format!(
            "find ~/.local/state -name '{name}' -print -exec truncate -s 20 {{}} +; echo {round} > round"
        );
        assert_ne!(world.sh(&damage), "", "{name}");
        let before = Picture::of(&world.workspace);
        session(&world, "rm -r src .git");
        undo(&world);
        before.assert_holds();
    }
}

#[test]
fn content_that_rotted_in_the_store_is_never_restored() {
    let world = World::new();
    world.write(".git/objects/marked", "0123456789 stored as it is");
    session(&world, "echo newer > .git/objects/marked");
    world.sh(&format!(
        "LC_ALL=C sed -i s/0123456789/9876543210/ '{}'/objects/pack/*.pack",
        store_of(&world).display()
    ));
    world.scc(&["undo", "--yes"]).exits(1).says("damaged");
    assert_eq!(world.read(".git/objects/marked"), "newer\n");
}
