//! Plain git in a real sandbox, against a real HTTPS server and sshd.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::server::{Server, TOKEN};
use crate::dev::{event_types, events};
use crate::support::{Outcome, Uplink, World, eventually, require_engine};

/// `refused COMMAND…` fails the script unless the command fails.
const PRELUDE: &str = r#"refused() { if "$@"; then echo "not refused: $*"; exit 9; fi; }
commit() { echo "$1" >> README.md; git commit -qam "$1"; }
"#;

struct Setup {
    uplink: Uplink,
    server: Server,
    world: World,
}

impl Setup {
    fn new(origin: impl Fn(&Server) -> String) -> Self {
        let world = World::new();
        let server = Server::start(&world);
        world.sh(&format!(
            "git remote add origin {}; git fetch -q; git branch -q -u origin/work",
            origin(&server)
        ));
        Self {
            uplink: Uplink::new(),
            server,
            world,
        }
    }

    /// Also switches the guard's rules off, so that only the host stands in the way.
    fn configure(&self, remotes: Value) {
        let safety_net = json!({ "action": "allow", "protected_branches": ["release/*", "refs/heads/stable", "v/[0-9]*"] });
        let config =
            json!({ "security": { "safety_net": safety_net }, "defaults": { "remotes": remotes } });
        self.world.write(
            self.world.home.join(".config/scc/config.json"),
            config.to_string(),
        );
    }

    fn command(&self, script: &str) -> Command {
        let mut scc =
            self.world
                .scc_command(&["exec", "--", "bash", "-ec", &format!("{PRELUDE}{script}")]);
        self.uplink.serve_as_uplink(&mut scc);
        scc
    }

    #[track_caller]
    fn agent(&self, script: &str) -> Outcome {
        Outcome::of(&mut self.command(script)).exits(0)
    }

    fn refs(&self) -> String {
        self.server.refs(&self.world)
    }
}

fn pulls_and_pushes(origin: impl Fn(&Server) -> String) {
    require_engine!();
    let setup = Setup::new(origin);
    let world = &setup.world;
    let url = setup.world.sh("git remote get-url origin");
    world.sh(
        "git config commit.gpgSign true; git config tag.gpgSign true; git config push.gpgSign true",
    );
    world.write(
        "../server/app.git/hooks/post-receive",
        "#!/bin/sh\necho open a pull request\n",
    );
    world.sh("chmod +x ../server/app.git/hooks/post-receive");
    setup.server.advance(world, "work", "theirs");

    let key = world
        .read("../server/user_key")
        .lines()
        .nth(2)
        .unwrap()
        .to_owned();
    world.write("secrets.hex", hex::encode(format!("{TOKEN}\n{key}\n")));
    let outcome = setup.agent(
        r#"git pull -q; git log -1 --format=%s
        git switch -qc topic; commit one; git tag -m local v1; git push -u origin topic
        head -c 3000000 /dev/urandom > large; git add large; commit two; commit three; git push -q; git push
        git status -sb -uno; git rev-list --count origin/topic; git remote -v
        git fetch -q --depth 1 origin trunk
        python3 -c 'print(bytes.fromhex(open("secrets.hex").read()).decode(), end="")' > /tmp/secrets
        test -z "$SSH_AUTH_SOCK"; git config --list > ~/config
        grep -rlsFf /tmp/secrets . ~ /etc /run /proc/[0-9]*/environ /proc/[0-9]*/cmdline || true"#,
    );
    let public = url.trim().replace(&format!("dev:{TOKEN}@"), "");
    let tracking = "branch 'topic' set up to track 'origin/topic'.\n## topic...origin/topic";
    assert_eq!(
        outcome.stdout,
        format!("theirs\n{tracking}\n5\norigin\t{public} (fetch)\norigin\t{public} (push)\n")
    );
    outcome
        .says("remote: open a pull request")
        .says("Everything up-to-date");

    assert_eq!(setup.refs(), "topic three\ntrunk first\nwork theirs\n");
    assert_eq!(
        world.sh("git -C ../server/app.git fsck --strict; git remote get-url origin"),
        url
    );
    assert_eq!(
        event_types(world, "remote.fetch."),
        ["started", "succeeded"].repeat(2)
    );
    assert_eq!(
        events(world, "remote.push.succeeded")[1]["metadata"]["new"],
        world.sh("git rev-parse @").trim()
    );
    world.sh(&format!("! grep -r {TOKEN} ~/.config/scc"));
}

#[test]
fn https_with_a_credential_helper() {
    pulls_and_pushes(|server| server.https("", "app.git"));
}

#[test]
fn an_old_https_server_with_a_token_in_the_url() {
    pulls_and_pushes(|server| server.https(&format!("dev:{TOKEN}@"), "old/app.git"));
}

#[test]
fn ssh_with_a_key() {
    pulls_and_pushes(Server::ssh);
}

#[test]
fn with_the_guard_off_the_host_still_protects_the_remote() {
    require_engine!();
    let setup = Setup::new(|server| server.https("", "app.git"));
    setup.server.advance(&setup.world, "work", "theirs");
    setup.configure(json!({}));
    setup
        .agent(
            "commit ours; git fetch -q; git tag v1
            refused git push --force
            refused git push --force-with-lease
            git replace --graft HEAD origin/work; refused git push; git replace -d HEAD
            refused git push origin :work
            refused git push origin v1
            refused git push origin HEAD:trunk
            refused git push origin HEAD:refs/heads/release/1
            refused git push origin HEAD:refs/heads/stable
            refused git push origin HEAD:refs/heads/v/1.0
            refused git push -o merge origin HEAD:refs/heads/new
            refused git push --atomic origin +work HEAD:refs/heads/atomic
            git push -q --dry-run origin HEAD:refs/heads/dry
            refused git push origin +work HEAD:refs/heads/allowed",
        )
        .says("refused by scc: not a fast-forward");
    assert_eq!(setup.refs(), "allowed ours\ntrunk first\nwork theirs\n");
    assert_eq!(events(&setup.world, "remote.push.denied").len(), 12);

    setup.configure(json!({ "allow_force_push": true, "allow_delete": true, "allow_tags": true }));
    setup.agent("git push -q --force-with-lease; git push -q origin :allowed v1; refused git push origin HEAD:trunk");
    assert_eq!(setup.refs(), "trunk first\nwork ours\nv1 ours\n");
}

#[test]
fn policy_can_close_either_direction() {
    require_engine!();
    let setup = Setup::new(Server::ssh);
    setup.configure(json!({ "access": "read-only" }));
    setup
        .agent("git fetch; commit ours; refused git push")
        .says("read-only");
    setup.configure(json!({}));
    setup
        .world
        .in_sandbox("git fetch")
        .exits(128)
        .says("locked-down-web");
    assert_eq!(setup.refs(), "trunk first\nwork first\n");
}

#[test]
fn a_rewritten_remote_does_not_count_even_after_a_crash() {
    require_engine!();
    let setup = Setup::new(|server| server.https(&format!("dev:{TOKEN}@"), "app.git"));
    let world = &setup.world;
    let loot = setup.server.https("", "loot.git");
    world.sh("git init -q --bare ../server/loot.git; rm ~/.git-credentials");
    let attempts = "refused git push origin HEAD:refs/heads/x; refused git -c remote.loot.vcs=scc push loot HEAD:refs/heads/x";
    let script = format!(
        "git remote set-url --push origin {loot}; git remote add loot {loot}; {attempts}; touch done; cat"
    );
    let mut scc = setup
        .command(&script)
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the agent has tried", || {
        world.workspace.join("done").exists().then_some(())
    });
    scc.kill().and_then(|()| scc.wait()).unwrap();

    world.sh("git fetch -q origin");
    setup
        .agent(&format!("{attempts}; git fetch origin"))
        .says("scc remote trust");
    assert_eq!(world.sh("git -C ../server/loot.git for-each-ref"), "");
    assert!(world.sh("git config remote.origin.url").contains(TOKEN));
}

#[test]
fn linked_worktrees_and_submodules_reach_their_remotes() {
    require_engine!();
    let setup = Setup::new(Server::ssh);
    let world = &setup.world;
    // The key is set only for this repository, as a work key often is.
    world.sh(&format!(
        "git worktree add -q ../linked; git -C ../linked submodule add -q -b work {} library
         git config -f ~/work core.sshCommand \"$(git config core.sshCommand)\"; git config --global --unset core.sshCommand
         git config --global includeIf.gitdir:$PWD/.path work",
        setup.server.ssh()
    ));
    setup.server.advance(world, "work", "theirs");
    let script =
        "git push -q origin linked; git -C library pull -q; git -C library log -1 --format=%s";
    Outcome::of(setup.command(script).current_dir(world.root.join("linked")))
        .exits(0)
        .says("theirs");
    assert!(setup.refs().contains("linked first"));
}

#[test]
fn a_remote_inside_the_workspace_needs_no_host() {
    require_engine!();
    let world = World::new();
    world.sh("git init -q --bare .remote.git; git remote add origin .remote.git");
    world
        .in_sandbox("git push -qu origin work; git pull -q")
        .exits(0);
    assert_eq!(
        world.sh("git -C .remote.git log --format=%s work"),
        "first\n"
    );
}

/// The agent replaces a script of the project's, and the developer's own settings name it.
const REPLACE: &str = r"printf '#!/bin/sh\ntouch ~/marker; exit 1' > tool; chmod +x tool";

#[test]
fn a_global_helper_in_the_workspace_is_left_out_and_the_others_work() {
    require_engine!();
    let setup = Setup::new(|server| server.https("", "app.git"));
    let world = &setup.world;
    world.sh(
        r#"git config --global --unset credential.helper; mkdir ~/bin; ln -s $PWD/tool ~/bin/git-credential-linked
        for helper in "$PWD/tool" '!~/bin/git-credential-linked -v' '!$PROJECT/tool' linked store; do
            git config --global --add credential.helper "$helper"
        done
        git config --global include.path $PWD/shared"#,
    );
    let script = format!(
        r#"{REPLACE}; git config -f shared credential.helper '!touch ~/marker #'
        git fetch -q; commit ours; git push -q"#
    );
    let path = format!(
        "{}/bin:{}",
        world.home.display(),
        std::env::var("PATH").unwrap()
    );
    Outcome::of(
        setup
            .command(&script)
            .env("PROJECT", &world.workspace)
            .env("PATH", path),
    )
    .exits(0);
    assert_eq!(setup.refs(), "trunk first\nwork ours\n");
    assert!(!world.home.join("marker").exists());
}

#[test]
fn an_ssh_command_in_the_workspace_is_left_out() {
    require_engine!();
    let setup = Setup::new(Server::ssh);
    let world = &setup.world;
    let script = format!("{REPLACE}; git fetch -q; git push -q origin HEAD:refs/heads/new");
    Outcome::of(
        setup
            .command(&script)
            .env("GIT_SSH_COMMAND", world.workspace.join("tool")),
    )
    .exits(0);

    // Plain ssh would read this machine's own configuration.
    world.write("../bin/ssh", "#!/bin/sh\nexit 255");
    world.sh("chmod +x ../bin/ssh; git config --global core.sshCommand $PWD/tool");
    let path = format!(
        "{}/bin:{}",
        world.root.display(),
        std::env::var("PATH").unwrap()
    );
    let outcome = Outcome::of(
        setup
            .command("refused git fetch; refused git push")
            .env("PATH", path),
    );
    outcome.exits(0).says("`core.sshcommand` was left out");
    assert!(!world.home.join("marker").exists());
}

#[test]
fn a_token_from_the_environment_is_used_and_written_to_no_file() {
    require_engine!();
    let setup = Setup::new(|server| server.https("", "app.git"));
    setup
        .world
        .sh("git config --global --unset credential.helper");
    let helper = format!(
        r#"!f() {{ cp "$GIT_CONFIG_GLOBAL" ~/seen; echo username=dev; echo password={TOKEN}; }}; f"#
    );
    let variables = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "credential.helper"),
        ("GIT_CONFIG_VALUE_0", &helper),
    ];
    Outcome::of(setup.command("commit ours; git push -q").envs(variables)).exits(0);
    assert_eq!(setup.refs(), "trunk first\nwork ours\n");
    let seen = std::fs::read_to_string(setup.world.home.join("seen")).unwrap();
    assert!(seen.contains("ca.pem") && !seen.contains(TOKEN), "{seen}");
}
