//! Each route from git's metadata to the host, shown to run a marker script unless it is
//! quarantined.

use scc_checkpoints::quarantine::Whereabouts;

use super::*;
use crate::support::eventually;

/// `$MARK` is a script that leaves the marker. `evil DIR` makes a git directory that runs it.
const TOOLS: &str = r#"
    MARK=$HOME/mark; printf '#!/bin/sh\ntouch "$HOME/marker"\n' > $MARK; chmod +x $MARK
    evil() { git init -q --bare $1; git -C $1 config core.bare false; git -C $1 config core.fsmonitor $MARK; }
    "#;

/// What the developer had set up, what the agent does, and what the developer runs afterwards.
const ROUTES: &[(&str, &str, &str)] = &[
    ("", "git config core.fsmonitor $MARK", "git status"),
    ("", "printf '[user] [CoRe] fsMonitor = \"%s\"' $MARK >> .git/config", "git status"),
    ("", "git config filter.x.clean $MARK; echo '* filter=x' > .gitattributes", "git add ."),
    ("", "mkdir h; cp $MARK h/pre-commit; git config core.hooksPath h", "git commit --allow-empty -m x"),
    ("", "git config alias.st '!'$MARK", "git st"),
    ("", "git remote add o ext::$MARK; git config protocol.ext.allow always", "git fetch o"),
    ("", "git config -f more core.fsmonitor $MARK; git config include.path ../more", "git status"),
    ("git config include.path ../shared", "git config -f shared core.fsmonitor $MARK", "git status"),
    ("git config include.path ../a/b", "mkdir c; git config -f c/b core.fsmonitor $MARK; ln -s c a", "git status"),
    ("", "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor $MARK", "git status"),
    ("", "cp .git/config c; git config -f c core.fsmonitor $MARK; ln -sf ../c .git/config", "git status"),
    ("", "git config core.fsmonitor $MARK; head -c 2000000 /dev/zero | tr '\\0' '#' >> .git/config", "git status"),
    ("", "cp $MARK .git/hooks/pre-commit", "git commit --allow-empty -m x"),
    ("cp $MARK .git/hooks/pre-commit; chmod -x .git/hooks/*", "chmod +x .git/hooks/*", "git commit --allow-empty -m x"),
    ("", "mv .git/hooks h; cp $MARK h/pre-commit; ln -s ../h .git/hooks", "git commit --allow-empty -m x"),
    ("", "cp -r .git c; git -C c config core.fsmonitor $MARK; rm c/HEAD; echo ../c > .git/commondir", "git status"),
    ("", "evil ../out; rm -rf .git; echo 'gitdir: ../out' > .git", "git status"),
    ("", "evil ../out; mkdir sub; ln -s ../../out sub/.git", "git -C sub status"),
    ("git worktree add -q side", "evil ../out; echo 'gitdir: ../../out' > side/.git", "git -C side status"),
    ("git worktree add -q side", "evil ../out; echo $PWD/../out > .git/worktrees/side/commondir", "git -C side status"),
    ("git init -q nested", "git -C nested config core.fsmonitor $MARK", "git -C nested status"),
    ("git init -q nested", "cp $MARK nested/.git/hooks/pre-commit", "git -C nested commit --allow-empty -m x"),
    ("", "evil bare; git -C bare config core.worktree .", "git -C bare status"),
    (
        "",
        "d=node_modules/$(printf 'd/%.0s' {1..150})x; git init -q $d; git -C $d commit -q --allow-empty -m x
        git add $d 2>/dev/null; git -C $d config core.fsmonitor $MARK",
        "git status",
    ),
    (
        "git init -q ../l; git -C ../l commit -q --allow-empty -m x; git -c protocol.file.allow=always submodule add -q ../l",
        "git -C l config core.fsmonitor $MARK",
        "git status",
    ),
];

fn leaves_marker(world: &World, command: &str) -> bool {
    world.sh(&format!("rm -f ~/marker; {command} || true"));
    world.home.join("marker").exists()
}

#[test]
fn every_route_to_the_host_is_closed_at_exit() {
    for (before, plant, command) in ROUTES {
        let [unguarded, guarded] = [World::new(), World::new()];
        unguarded.sh(&format!("{TOOLS}\n{before}\n{plant}"));
        assert!(
            leaves_marker(&unguarded, command),
            "this is no route: {plant}"
        );

        guarded.sh(&format!("{TOOLS}\n{before}"));
        let session = Session::begin(&guarded);
        // The quarantine may take the first half of a plant away from under the second.
        guarded.sh(&format!("set +e; {TOOLS}\n{plant}; true"));
        session.end();
        assert!(!leaves_marker(&guarded, command), "still open: {plant}");
    }
}

#[test]
fn scc_itself_runs_nothing_that_a_repository_configures() {
    let world = world_with_work();
    world.sh(&format!(
        "{TOOLS} echo '* filter=x diff=x' > .gitattributes; cp $MARK .git/hooks/reference-transaction
        for key in core.fsmonitor core.pager filter.x.clean filter.x.smudge diff.x.textconv diff.external; do
            git config $key $MARK
        done"
    ));
    assert!(session(&world, "echo more >> src/a").quarantined.is_empty());
    for command in [
        &["checkpoint", "create"][..],
        &["checkpoint", "show"],
        &["diff"],
        &["undo", "--yes"],
    ] {
        world.scc(command).exits(0);
    }
    assert!(!world.home.join("marker").exists());
    assert!(leaves_marker(&world, "git status"));
}

#[test]
fn everyday_git_is_left_alone() {
    let world = world_with_work();
    world
        .sh("git config core.editor mine; git init -q --bare ../origin; git clone -q . ../library");
    let summary = session(
        &world,
        "git config user.name 'A B'; git remote add origin ../origin; git push -qu origin work; git branch -m main
        git worktree add -q .worktrees/side; git worktree move .worktrees/side .worktrees/moved
        git -c protocol.file.allow=always submodule add -q ../library; git clone -q --shared . copy
        git init -q fresh; git -C copy sparse-checkout set src; git config pull.rebase true",
    );
    assert!(summary.quarantined.is_empty(), "{:?}", summary.quarantined);
    assert_eq!(
        world.sh("git config branch.main.remote; git config core.editor"),
        "origin\nmine\n"
    );
}

#[test]
fn a_change_is_taken_out_at_once_and_its_author_can_have_it_back() {
    let world = World::new();
    world.sh("echo '# my comment' >> .git/config");
    let session = Session::begin(&world);
    world.sh("printf '[user]\\nname = New\\n[core]\\neditor = mine\\n' >> .git/config");
    let Notice::Quarantined(change) = session.next_notice() else {
        panic!("no word of it")
    };
    assert_eq!(
        world.sh("git config core.editor || git config user.name; grep '#' .git/config"),
        "New\n# my comment\n"
    );

    let Whereabouts::Id(id) = &change.whereabouts else {
        panic!("{change}")
    };
    assert!(
        change
            .to_string()
            .contains(&format!("scc checkpoint quarantine --restore {id}"))
    );
    world
        .scc(&["checkpoint", "quarantine"])
        .exits(0)
        .says(id)
        .says("core.editor");
    world
        .scc(&["checkpoint", "quarantine", "--restore", id])
        .exits(2)
        .says("editor = \"mine\"");
    world
        .scc(&["checkpoint", "quarantine", "--restore", id, "--yes"])
        .exits(0);
    session.end();
    assert_eq!(
        world.sh("git config core.editor; git config user.name"),
        "mine\nNew\n"
    );

    world.sh("git config core.pager later");
    assert!(super::session(&world, "true").quarantined.is_empty());
}

#[test]
fn the_quarantine_keeps_what_git_writes_while_it_judges() {
    let world = World::new();
    world.sh("for name in a b c; do git init -q $name; done");
    // The quarantine waits in each notice, which comes after it has read every file.
    let (heard, notices) = mpsc::channel();
    let (go_on, may_go_on) = mpsc::channel::<()>();
    let tell = move |notice| drop(heard.send(notice).map(|()| may_go_on.recv()));
    let protection = CheckpointSession::start(
        &paths(&world),
        &world.workspace,
        LIMITS,
        scc::remote::differ_only_by_concealment,
        tell,
    )
    .unwrap();
    protection.wait_until_ready().unwrap();
    let session = Session {
        protection,
        notices,
    };

    world.sh("git -C a config core.pager x");
    session.next_notice();
    world.sh("git -C b config core.pager x; git -C c config core.pager x");
    go_on.send(()).unwrap();
    session.next_notice();
    world.sh("git -C c remote add origin ../a; git -C c config core.editor y");
    drop(go_on);

    assert_eq!(
        session.end().quarantined[2].keys,
        ["core.editor", "core.pager"]
    );
    assert_eq!(
        world.sh("git -C c config core.pager || git -C c config remote.origin.url"),
        "../a\n"
    );
    assert_eq!(
        world
            .scc(&["checkpoint", "quarantine"])
            .exits(0)
            .stdout
            .matches("/c/.git/config")
            .count(),
        1
    );
}

#[test]
fn a_second_session_does_not_adopt_what_the_first_planted() {
    let world = World::new();
    world.sh("git worktree add -q ../side");
    let first = Session::begin(&world);
    world.sh(&format!("{TOOLS} git config core.fsmonitor $MARK"));
    let second = Session::start(&world, &world.root.join("side"), LIMITS).unwrap();
    first.end();
    world.sh(&format!("{TOOLS} git config core.fsmonitor $MARK"));
    second.end();
    assert!(!leaves_marker(&world, "git status"));
}

#[test]
fn an_undo_does_not_bring_back_a_plant_that_a_checkpoint_caught() {
    let world = World::new();
    world.sh("git config core.editor mine");
    let session = Session::begin(&world);
    // Only the round a moment later notices a write through another name.
    let caught = eventually("a checkpoint holds the plant", || {
        world.sh(&format!("{TOOLS} ln -f .git/config ../name; printf '[core]\\nfsmonitor = %s\\n' $MARK >> ../name"));
        let created =
            scc_checkpoints::create(&paths(&world), &world.workspace, LIMITS, None).unwrap();
        world
            .read(".git/config")
            .contains("fsmonitor")
            .then_some(created.id)
    });
    session.end();
    world.sh("rm -rf .git");
    world
        .scc(&["undo", &caught.to_string(), "--yes"])
        .exits(0)
        .says("core.fsmonitor");
    assert!(!leaves_marker(&world, "git status"));
    assert_eq!(world.sh("git config core.editor"), "mine\n");
}

#[test]
fn hooks_that_live_among_the_projects_files_are_named_in_the_summary() {
    let world = World::new();
    world.sh(
        "mkdir tools; touch tools/check; ln -s ../../tools/check .git/hooks/pre-push; git config core.hooksPath own",
    );
    let summary = session(
        &world,
        "mkdir own .vscode; touch own/pre-commit .vscode/tasks.json plain; echo x > tools/check",
    );
    assert_eq!(
        summary.run_by_host_tools,
        [".vscode/tasks.json", "own/pre-commit", "tools/check"]
    );
}

#[test]
fn an_unfinished_rebase_and_a_script_too_large_to_keep_are_named_in_the_summary() {
    let world = World::new();
    let summary = session(
        &world,
        "git commit -q --allow-empty -m second; git rebase -q --exec false --exec 'touch marker' HEAD~ || true
        echo .envrc >> .git/info/exclude; head -c 100000 /dev/zero > ../large; mv ../large .envrc",
    );
    assert_eq!(
        summary.run_by_host_tools,
        [".envrc", ".git/rebase-merge/git-rebase-todo"]
    );
}

#[test]
fn the_quarantine_does_not_wait_for_a_checkpoint() {
    let world = World::new();
    let session = Session::begin(&world);
    let lock = paths(&world)
        .workspace_state(&world.workspace)
        .join("checkpoints/lock");
    let slow_checkpoint = scc_base::store::Lock::exclusive(&lock).unwrap();
    // The second comes after a checkpoint has fallen due.
    for script in [
        "git config core.pager x",
        "sleep 3; git config core.editor x",
    ] {
        world.sh(script);
        assert!(matches!(session.next_notice(), Notice::Quarantined(_)));
    }
    drop(slow_checkpoint);
    session.end();
}
