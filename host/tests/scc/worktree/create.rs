use scc::remote::Session;

use super::{create, shell};
use crate::remote::server::Server;
use crate::remote::tracker::paths;
use crate::support::World;

#[test]
fn a_worktree_lands_beside_the_repository_on_its_own_branch() {
    let world = World::new();
    world.sh("cp -r . ~/project");
    shell(&world, "scc worktree create ~/project feature-auth").exits(0);
    let state =
        world.sh("cd ~/project-worktrees/feature-auth; git branch --show-current; git status -s; cat README.md");
    assert_eq!(state, "scc/feature-auth\nhello\n");
}

#[test]
fn one_made_from_another_is_its_sibling_and_continues_its_branch() {
    let world = World::new();
    let first = create(&world, "Feat/Auth_x");
    assert_eq!(first, world.root.join("project-worktrees/feat-authx"));
    shell(&world, "cd ../project-worktrees/feat-authx; git commit -q --allow-empty -m more; scc worktree create next")
        .exits(0);
    assert_eq!(
        world.sh("git -C ../project-worktrees/next log -1 --format=%s"),
        "more\n"
    );
}

#[test]
fn bad_requests_leave_nothing_behind() {
    let world = World::new();
    create(&world, "taken");
    world
        .scc(&["worktree", "create", ".", "taken"])
        .exits(4)
        .says("already exists");
    world.scc(&["worktree", "create", ".", "???"]).exits(2);
    world
        .scc(&["worktree", "create", ".", "new", "--base", "nosuch"])
        .exits(4)
        .says("nosuch");
    world
        .scc(&["worktree", "create", ".", "new", "--base=--orphan"])
        .exits(4);
    world
        .scc(&["worktree", "create", "../home/missing", "new"])
        .exits(4);
    assert_eq!(
        world.sh("git branch --format='%(refname:short)'; ls ../project-worktrees"),
        "scc/taken\nwork\ntaken\n"
    );
}

#[test]
fn the_base_is_fetched_first_and_unpushed_commits_are_not_dropped() {
    let world = World::new();
    let server = Server::start(&world);
    world.sh("git remote add origin ../server/app.git; git fetch -q");
    let subject = |name: &str| {
        world.sh(&format!(
            "git -C {} log -1 --format=%s",
            create(&world, name).display()
        ))
    };
    let urls = [
        "../server/app.git".into(),
        server.https("", "app.git"),
        server.https("", "old/app.git"),
        server.ssh(),
    ];
    for (index, url) in urls.iter().enumerate() {
        world.sh(&format!("git remote set-url origin {url}"));
        server.advance(&world, "work", &format!("news{index}"));
        assert_eq!(
            subject(&format!("from{index}")),
            format!("news{index}\n"),
            "{url}"
        );
    }
    world.sh("git merge -q origin/work; git commit -q --allow-empty -m unpushed");
    assert_eq!(subject("ahead"), "unpushed\n");

    world.sh("mv ../server/app.git ../server/away.git");
    world
        .scc(&["worktree", "create", "offline"])
        .exits(0)
        .says("was not fetched");
}

#[test]
fn nothing_that_the_repository_configures_runs() {
    let world = World::new();
    world.sh(
        "echo '* filter=evil' > .gitattributes; git add .; git commit -qm attributes
         run=\"touch $PWD/../ran\"
         printf '#!/bin/sh\\n%s\\n' \"$run\" > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout
         git config core.fsmonitor \"$run\"
         git config includeIf.onbranch:scc/**.path evil
         git config -f .git/evil filter.evil.smudge \"$run; cat\"; git config -f .git/evil filter.evil.clean \"$run; cat\"",
    );
    world.write(create(&world, "task").join("README.md"), "HELLO\n");
    world.scc(&["worktree", "list", "-v"]).exits(0).says("!1");
    assert!(!world.root.join("ran").exists());
}

#[test]
fn a_script_that_an_agent_could_write_is_not_run_to_reach_the_remote() {
    let world = World::new();
    let server = Server::start(&world);
    world.sh(&format!(
        "git remote add origin {}; git fetch -q; git init -q ~/other; ln -s ../project ~/link",
        server.ssh()
    ));
    for workspace in [world.workspace.clone(), world.home.join("other")] {
        let _session = Session::begin(&paths(&world), &workspace).unwrap();
        world.write(workspace.join("ssh.sh"), "touch ~/ran");
    }
    for (index, script) in ["~/link/ssh.sh", "\"$HOME\"/other/ssh.sh"]
        .into_iter()
        .enumerate()
    {
        world.sh(&format!("git config core.sshCommand 'sh {script} -v'"));
        server.advance(&world, "work", &format!("news{index}"));
        let worktree = create(&world, &format!("task{index}"));
        assert!(!world.home.join("ran").exists(), "{script}");
        assert_eq!(
            world.sh(&format!("git -C {} log -1 --format=%s", worktree.display())),
            format!("news{index}\n")
        );
    }
}

#[test]
fn no_objects_come_from_a_remote_that_an_agent_could_write() {
    let world = World::new();
    world.sh(
        "git clone -q --bare . .remote.git; git remote add origin .remote.git; git fetch -q
         git clone -q . ../private; git -C ../private commit -q --allow-empty -m private",
    );
    let session = Session::begin(&paths(&world), &world.workspace).unwrap();
    world.sh(
        "echo $PWD/../private/.git/objects > .remote.git/objects/info/alternates
         git -C .remote.git update-ref refs/heads/work $(git -C ../private rev-parse HEAD)",
    );
    drop(session);
    create(&world, "task");
    assert_eq!(world.sh("git log --all --format=%s"), "first\n");
}
