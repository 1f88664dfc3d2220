//! What is kept, and how it comes back.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use super::*;
use crate::support::{Outcome, eventually};

#[test]
fn everything_comes_back_after_the_workspace_itself_is_deleted() {
    let world = world_with_work();
    world.sh(r#"
        git init -q ../library && git -C ../library commit -q --allow-empty -m library
        git -c protocol.file.allow=always submodule add -q ../library library && echo draft > library/draft
        git init -q nested && echo unborn > nested/file && git -C nested add file
        mkdir -p .git/lfs/objects/ab empty/er && head -c 3000000 /dev/urandom > .git/lfs/objects/ab/cd
        touch $'new\nline' $'\xff\xfe' ./-rf '.scc~notes' '.scc~=.git' 'a b' .GIT; chmod 2750 empty; ln -s /nowhere link
        git config core.autocrlf true; git config filter.x.clean 'tr a b'; git config filter.x.smudge 'tr a c'
        echo '* text eol=crlf filter=x ident' > .gitattributes; printf 'a\r\n$Id$\n' > mixed"#);
    let before = Picture::of(&world.workspace);
    session(&world, r#"rm -rf "$PWD""#);

    Outcome::of(
        world
            .scc_command(&["undo", "--yes"])
            .current_dir(&world.root),
    )
    .exits(0);
    before.assert_holds();
    assert_store_is_sound(&world);
}

#[test]
fn a_directory_that_is_no_repository_is_restored_from_a_subdirectory() {
    let world = World::new();
    world.sh("rm -rf .git; mkdir -p build deep; echo mine > build/script");
    let before = Picture::of(&world.workspace);
    session(&world, "rm -r build; git init -q; git init -q deep");
    Outcome::of(
        world
            .scc_command(&["undo", "--yes"])
            .current_dir(world.workspace.join("deep")),
    )
    .exits(0);
    before.assert_holds();
}

#[test]
fn a_checkpoint_touches_nothing_and_shares_no_inode() {
    let world = world_with_work();
    let before = Picture::of(&world.workspace);
    let index = world.workspace.join(".git/index");
    let changed = index.metadata().unwrap().ctime_nsec();
    world
        .scc(&["checkpoint", "create", "-m", "mine"])
        .exits(0)
        .says("Took checkpoint 1");
    world
        .scc(&["checkpoint", "create"])
        .exits(0)
        .says("Nothing has changed");
    session(&world, "touch notes.txt");

    before.assert_holds();
    assert_eq!(index.metadata().unwrap().ctime_nsec(), changed);
    assert_eq!(checkpoint_ids(&world), [1]);
    world.scc(&["checkpoint", "list"]).exits(0).says("mine");
    assert_eq!(
        world.sh("find ~/.local/state/scc -perm /077 -o -type f -links +1"),
        ""
    );
}

#[test]
fn an_undo_is_previewed_asked_for_and_can_be_undone() {
    let world = world_with_work();
    session(
        &world,
        "rm src/a; echo new > new.txt; : > .env; git branch -qD spike",
    );
    let damaged = Picture::of(&world.workspace);

    world
        .scc(&["undo", "--dry-run"])
        .exits(0)
        .says("A src/a")
        .says("D new.txt")
        .says("M .env")
        .says("branch spike");
    world.scc(&["undo"]).exits(2).says("--yes");
    world
        .scc(&["undo", "99", "--yes"])
        .exits(4)
        .says("no checkpoint 99");
    damaged.assert_holds();

    world.write("later.txt", "written after the session");
    let latest = Picture::of(&world.workspace);
    let saved_as = undo(&world)["saved_as"].to_string();
    assert_eq!(world.read(".env"), "secret\n");
    world
        .scc(&["undo", "--yes"])
        .exits(0)
        .says("Nothing to undo");
    world.scc(&["undo", &saved_as, "--yes"]).exits(0);
    latest.assert_holds();
}

#[test]
fn undo_passes_over_sessions_that_only_looked_or_built() {
    let world = world_with_work();
    session(&world, "echo first > notes.txt");
    session(&world, "echo second > notes.txt");
    let idle = session(
        &world,
        "touch -d 2001-01-01 README.md; git status; mkdir build; echo o > build/o",
    );
    assert!(idle.changes.is_empty(), "{idle:?}");
    undo(&world);
    assert_eq!(world.read("notes.txt"), "first\n");
}

#[test]
fn undo_by_path_restores_only_that() {
    let world = world_with_work();
    session(&world, "rm -r src; : > notes.txt; git branch -qD spike");
    world
        .scc(&["undo", "--yes", "--", "typo"])
        .exits(4)
        .says("typo");
    world.scc(&["undo", "--yes", "--", "src/a"]).exits(0);
    assert_eq!(world.sh("ls src; cat notes.txt"), "a\n");
    world.scc(&["undo", "--yes", "--", "."]).exits(0);
    assert_eq!(
        world.sh("cat notes.txt; git branch --list spike"),
        "notes\n"
    );
}

#[test]
fn the_diff_is_a_patch_of_all_that_the_session_did() {
    let world = world_with_work();
    let summary = session(
        &world,
        "echo more >> notes.txt; rm src/b; echo x > .envrc; mkdir -p .github/workflows
        echo x > .github/workflows/ci.yml; echo token > .env; git commit -qam done",
    );
    assert_eq!(
        summary.run_by_host_tools,
        [".envrc", ".github/workflows/ci.yml"]
    );

    let diff = world
        .scc(&["diff"])
        .exits(0)
        .says("+more")
        .says("-secret")
        .says("# git: branch work");
    world
        .scc(&["diff", "--name-status", "--", "src"])
        .exits(0)
        .says("D src/b");
    world
        .scc(&[
            "checkpoint",
            "diff",
            "1",
            &checkpoint_ids(&world)[0].to_string(),
        ])
        .exits(0)
        .says("+more");
    world.write("../session.patch", diff.stdout);
    undo(&world);
    assert_eq!(
        world.sh("git apply ../session.patch 2>/dev/null; cat notes.txt"),
        "notes\nmore\n"
    );
}

#[test]
fn a_patch_applies_byte_for_byte_yet_cannot_drive_a_terminal() {
    let world = World::new();
    world.sh(r"printf 'a\r\n' > dos; printf 'caf\xe9\n' > latin");
    session(
        &world,
        r"printf 'b\r\n' >> dos; printf '\xe5\n' >> latin; printf '\033[2J\rx\n' > controls",
    );
    let after = Picture::of(&world.workspace);
    let scc = env!("CARGO_BIN_EXE_scc");

    let piped = world.scc(&["diff"]).exits(0).says("redirect the output");
    assert!(!piped.stdout.contains(['\x1b', '\r']), "{piped}");
    world.sh(&format!(
        "'{scc}' diff > ../whole; '{scc}' diff -- dos latin | cat > ../piped"
    ));
    undo(&world);
    world.sh("git apply ../piped; git apply --include=controls ../whole");
    after.assert_holds();
}

#[test]
fn an_undo_names_a_build_directory_that_it_cannot_bring_back_and_is_audited() {
    let world = world_with_work();
    world.write("build/results.csv", "1\n");
    session(&world, "rm -r build notes.txt");
    world
        .scc(&["undo", "--yes"])
        .exits(0)
        .says("cannot be restored: build");
    world
        .scc(&["audit", "log", "--workspace", "."])
        .exits(0)
        .says("checkpoint.undone");
}

#[test]
fn what_is_not_kept_is_shown_and_never_deleted() {
    let world = world_with_work();
    world.sh("mkdir -p build node_modules/x .git/refs/heads/build; echo o > build/out; echo j > node_modules/x/j
        echo tracked > build/kept; git add -f build/kept; git update-index --index-version 4
        head -c 100000 /dev/zero | tee ignored.bin > untracked.dat");
    let summary = session(
        &world,
        "rm -r build ignored.bin untracked.dat; head -c 100000 /dev/zero > new.bin
        rm notes.txt; mkdir -p notes.txt/node_modules; echo unsaved > notes.txt/node_modules/x",
    );
    assert_eq!(
        summary
            .changes
            .lost
            .iter()
            .map(|lost| &lost.path)
            .collect::<Vec<_>>(),
        ["build/out", "ignored.bin"]
    );
    let shown = world
        .scc(&["checkpoint", "show", "1"])
        .exits(0)
        .says("64.00 KiB")
        .says("ignored.bin (too large)");
    shown
        .says("build/out (build output")
        .says("node_modules (build output");

    let undone = undo(&world);
    assert_eq!(
        world.sh("cat build/* notes.txt; wc -c < untracked.dat; wc -c < new.bin"),
        "tracked\nnotes\n100000\n100000\n"
    );
    assert_eq!(
        world.read(format!(
            "{}/node_modules/x",
            undone["set_aside"][0].as_str().unwrap()
        )),
        "unsaved\n"
    );
}

#[test]
fn new_ignore_rules_and_forged_times_hide_nothing() {
    let world = World::new();
    world.sh("mkdir dist; echo mine > dist/page; head -c 100000 /dev/zero > data; echo aaaa > same; sleep 0.1");
    let summary = session(
        &world,
        "echo '*' > .gitignore; cp -p same ../same; echo bbbb > same; touch -r ../same same",
    );
    assert_eq!(summary.changes.lines(9), ["A .gitignore", "M same"]);

    world.sh("echo newer > dist/page; echo newer >> data");
    let before = Picture::of(&world.workspace);
    session(&world, "rm -r dist data; mkdir objects refs; touch HEAD");
    undo(&world);
    before.assert_holds();
}

#[test]
fn nothing_is_read_or_written_through_what_the_agent_planted() {
    let world = world_with_work();
    world.sh("mkdir ../outside; echo outside-secret > ../outside/a; mkfifo ../pipe");
    let before = Picture::of(&world.workspace);
    let outside = Picture::of(&world.root.join("outside"));
    let plant = "rm -r src notes.txt .env .gitignore .git/index; ln -s ../outside src; ln -s ../outside/a notes.txt
        ln ../outside/a .scc-draft; rm .scc-draft; ln -s ../outside/a .scc-draft; mkfifo .env .gitignore .git/index
        mkdir build; touch .git/index.lock; echo $PWD/../pipe > .git/objects/info/alternates";
    session(&world, plant);
    world.scc(&["undo", "--yes", "--", "src/a"]).exits(0);
    undo(&world);

    before.assert_holds();
    outside.assert_holds();
    let objects = world.sh(&format!(
        "git -C '{}' cat-file --batch --batch-all-objects",
        store_of(&world).display()
    ));
    assert!(objects.contains("edited") && !objects.contains("outside-secret"));
}

#[test]
fn a_scan_that_races_with_symlink_swaps_reads_nothing_outside() {
    let world = World::new();
    world.sh(
        "mkdir ../outside real; echo outside-secret > ../outside/file; echo inside > real/file; ln -s ../outside link",
    );
    let is_over = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let [real, link, spot] =
                ["real", "link", "spot"].map(|name| world.workspace.join(name));
            while !is_over.load(std::sync::atomic::Ordering::Relaxed) {
                for (from, to) in [
                    (&real, &spot),
                    (&spot, &real),
                    (&link, &spot),
                    (&spot, &link),
                ] {
                    fs::rename(from, to).unwrap();
                }
            }
        });
        let taken: Vec<_> = (0..60)
            .map(|_| scc_checkpoints::create(&paths(&world), &world.workspace, LIMITS, None))
            .collect();
        is_over.store(true, std::sync::atomic::Ordering::Relaxed);
        taken.into_iter().for_each(|taken| drop(taken.unwrap()));
    });
    let objects = world.sh(&format!(
        "git -C '{}' cat-file --batch --batch-all-objects",
        store_of(&world).display()
    ));
    assert!(objects.contains("inside") && !objects.contains("outside-secret"));
}

#[test]
fn taking_permissions_away_neither_hides_work_nor_stops_an_undo() {
    let world = world_with_work();
    world.sh("mkdir locked; echo x > locked/x; chmod 555 locked");
    let before = Picture::of(&world.workspace);
    // Root would not notice, so it hands the world to an ordinary user.
    let nobody = nix::unistd::geteuid().is_root().then_some(65534);
    fs::copy(env!("CARGO_BIN_EXE_scc"), world.root.join("scc")).unwrap();
    nobody.inspect(|id| drop(world.sh(&format!("chown -R {id}:{id} .."))));

    let mut bash = world.command("bash");
    nobody.inspect(|id| _ = bash.uid(*id).gid(*id));
    let script = "../scc checkpoint create; chmod u+w locked; echo y > locked/x; echo new > src/new
        chmod 555 locked; chmod 0 src/new notes.txt src; chmod 400 .git
        ../scc undo 1 --yes; ../scc checkpoint diff 1 2";
    Outcome::of(bash.args(["-ec", script]))
        .exits(0)
        .says("+new");
    before.assert_holds();
    world.sh("chmod u+w locked");
}

#[test]
fn a_change_is_kept_while_the_session_runs_and_undo_waits_for_its_end() {
    let world = World::new();
    let session = Session::begin(&world);
    world.sh("mkdir -p a/b; echo draft > a/b/draft");
    let has_draft = |id: &u64| {
        world
            .scc(&["checkpoint", "diff", "1", &id.to_string()])
            .stdout
            .contains("+draft")
    };
    let id = eventually("the draft is in a checkpoint", || {
        checkpoint_ids(&world).into_iter().find(has_draft)
    });
    world.scc(&["diff"]).exits(0).says("+draft");
    world
        .scc(&["undo", "--yes"])
        .exits(5)
        .says("a sandbox is running");

    world.sh("rm -r a");
    session.end();
    world.scc(&["undo", &id.to_string(), "--yes"]).exits(0);
    assert_eq!(world.read("a/b/draft"), "draft\n");
}

#[test]
fn changes_that_never_pause_do_not_put_checkpoints_off() {
    let world = World::new();
    let session = Session::begin(&world);
    std::thread::scope(|scope| {
        let counting = scope.spawn(|| {
            eventually("there are three more checkpoints", || {
                (checkpoint_ids(&world).len() > 3).then_some(())
            });
        });
        for edit in (0u64..).take_while(|_| !counting.is_finished()) {
            world.write("busy", edit.to_string());
            std::thread::sleep(Duration::from_millis(5));
        }
    });
    session.end();
}

#[test]
fn a_token_that_a_session_took_out_and_put_back_is_no_change() {
    let world = World::new();
    world.sh("git remote add origin https://dev:hunter2@git.example/app.git; git config http.extraheader 'A: b'");
    world.scc(&["checkpoint", "create"]).exits(0);
    let with_remotes = |script: &str| {
        let _remotes = scc::remote::Session::begin(&paths(&world), &world.workspace).unwrap();
        session(&world, script);
    };
    with_remotes("echo more >> README.md");
    assert_eq!(
        world.scc(&["diff", "--name-status"]).exits(0).stdout,
        "M README.md\n"
    );
    assert_eq!(undo(&world)["changes"]["git"], serde_json::json!([]));
    world
        .scc(&["undo", "1", "--yes"])
        .exits(0)
        .says("Nothing to undo");

    with_remotes("git config pull.rebase true");
    world
        .scc(&["diff", "--name-status"])
        .exits(0)
        .says("git: config");
    undo(&world);
    assert_eq!(
        world.sh("git config pull.rebase || grep -c hunter2 .git/config"),
        "1\n"
    );
}
