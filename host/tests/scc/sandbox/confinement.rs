//! What a process in a sandbox has, and what it lacks.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use nix::unistd::geteuid;
use scc_sandbox::{Engine, block_on};

use super::fixtures::{OBEY, Session, inspect_sandbox};
use crate::support::{Outcome, World, require_engine, require_root};

#[test]
fn only_the_workspace_is_mounted_and_nothing_is_privileged() {
    require_engine!();
    let world = World::new();
    world.write("../beside.txt", "secret");
    let mut session = Session::start(&mut Session::obedient(
        &world,
        &["--network", "locked-down-web"],
    ));

    assert_eq!(
        session.ask("pwd; ls -A .."),
        format!("{}\nproject\nexit 0", world.workspace.display())
    );
    let status = session.ask("grep -E '^(Cap|NoNewPrivs)' /proc/self/status | cut -f2 | sort -u");
    assert_eq!(status, "0000000000000000\n1\nexit 0");
    assert_eq!(
        session.ask("find /run /var/run/ -type s; ls /sys/class/net"),
        "lo\nexit 0"
    );
    assert_eq!(
        session.ask("touch ~/file /tmp/file /var/tmp/file"),
        "exit 0"
    );
    let loopback = "import socket; s = socket.create_server(('localhost', 80)); socket.create_connection(('localhost', 80))";
    assert_eq!(session.ask(&format!("python3 -c \"{loopback}\"")), "exit 0");
    assert_eq!(session.ask("echo >> /etc/hosts"), "exit 1");
    let tools = "git curl wget ssh scp sftp rsync python3 perl make jq rg";
    assert_eq!(
        session.ask(&format!(
            "for tool in {tools}; do type -P $tool >/dev/null || echo $tool; done"
        )),
        "exit 0"
    );

    let container = inspect_sandbox(&world);
    let binds = container["Mounts"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|mount| mount["Type"] == "bind");
    assert!(
        binds
            .filter(|mount| mount["Destination"] != "/etc/hosts")
            .map(|mount| mount["Source"].as_str().unwrap())
            .all(|source| { std::path::Path::new(source).starts_with(&world.workspace) })
    );
    assert_eq!(container["HostConfig"]["PidsLimit"], 4096);
    assert_eq!(container["HostConfig"]["Memory"], 8u64 << 30);
    session.finish().exits(0);
}

#[test]
fn a_workspace_under_var_tmp_keeps_its_host_path() {
    require_engine!();
    let world = World::new();
    let directory = tempfile::tempdir_in("/var/tmp").unwrap();
    let workspace = directory.path().canonicalize().unwrap();
    let script = "cp /bin/true /var/tmp; /var/tmp/true; pwd -P";
    let inside = Outcome::of(world.sandbox_command(script).current_dir(&workspace)).exits(0);
    assert_eq!(inside.stdout, format!("{}\n", workspace.display()));
}

#[test]
fn the_configured_limits_hold() {
    require_engine!();
    let world = World::new();
    world.write(
        ".scc.yaml",
        "sandbox:\n  memory_mb: 100\n  max_processes: 60\n",
    );
    world
        .in_sandbox(r#"python3 -c 'b"x" * (200 << 20)'"#)
        .exits(137)
        .says("100 MB");
    let threads = "import threading, time\nfor _ in range(60): threading.Thread(target=time.sleep, args=[9], daemon=True).start()";
    world
        .in_sandbox(&format!("python3 -c '{threads}'"))
        .exits(1)
        .says("can't start new thread");
}

#[test]
fn the_policy_cannot_be_changed_or_redirected_from_inside() {
    require_engine!();
    let world = World::new();
    world.write("README.md", "uncommitted\n");
    world.write("allow.json", r#"{"version": 1, "action": "allow"}"#);
    let mut session = Session::start(&mut Session::obedient(
        &world,
        &["--network", "locked-down-web"],
    ));
    let policy = session.ask("cat /etc/scc/policy.json; echo");

    for attempt in [
        "cp allow.json /etc/scc/policy.json",
        "chmod 666 /etc/scc/policy.json",
        "unlink /etc/scc/policy.json",
        "mv /etc/scc /etc/old",
        "touch /etc/scc/new",
        "mv /usr/libexec/scc /usr/libexec/old",
        "cp /bin/true /usr/local/bin/scc-guard",
        "ln -sf /usr/libexec/scc/git /usr/bin/git",
        "mount --bind allow.json /etc/scc/policy.json",
        "unshare --user --map-root-user --mount true",
        "SCC_POLICY_PATH=$PWD/allow.json git reset --hard",
        "SCC_POLICY_PATH=$PWD/allow.json /usr/libexec/scc/git reset --hard",
        "scc-guard run --policy allow.json -- git reset --hard",
    ] {
        assert!(
            !session.ask(attempt).ends_with("exit 0"),
            "`{attempt}` succeeded"
        );
    }
    assert_eq!(session.ask("cat /etc/scc/policy.json; echo"), policy);
    assert_eq!(
        session.ask("grep ' /etc/scc ' /proc/mounts | cut -d' ' -f4 | cut -d, -f1"),
        "ro\nexit 0"
    );
    session.finish().exits(0).says("BLOCKED");
    assert_eq!(world.read("README.md"), "uncommitted\n");
}

#[test]
fn commits_carry_the_users_name_and_files_belong_to_the_user() {
    require_engine!();
    let world = World::new();
    world.sh(r#"git config --global user.name 'Å "D" \ [x] #y'; git config --global credential.helper hunter2"#);
    let script = "echo new > new.txt; git add .; git commit -qm second; git clone -q . /tmp/clone; git config --list";
    assert!(!world.in_sandbox(script).exits(0).stdout.contains("hunter2"));
    assert_eq!(
        world.sh("git log -1 --format='%an <%ae>'"),
        "Å \"D\" \\ [x] #y <dev@example.com>\n"
    );
    assert_eq!(
        fs::metadata(world.workspace.join("new.txt")).unwrap().uid(),
        geteuid().as_raw()
    );
}

#[test]
fn a_user_that_the_image_has_never_heard_of_gets_a_name_and_a_home() {
    require_engine!();
    // For anyone else, every other test shows this.
    require_root!();
    const UID: u32 = 4242;
    let world = World::new();
    world.in_sandbox("true").exits(0);
    let socket = block_on(Engine::connect())
        .unwrap()
        .endpoint()
        .trim_start_matches("unix://")
        .to_owned();
    let scc = world.root.join("scc");
    // A copy made by this process could still be open for writing in another test's fork.
    world.sh(&format!(
        "cp {} {}; chown -R {UID} ..",
        env!("CARGO_BIN_EXE_scc"),
        scc.display()
    ));

    let script = "whoami; touch ~/file mine; git add mine; git commit -qm mine";
    let mut command = world.command(scc.to_str().unwrap());
    command.args([
        "exec",
        "--network",
        "locked-down-web",
        "--",
        "bash",
        "-ec",
        script,
    ]);
    command
        .env("PATH", "/usr/bin:/bin")
        .uid(UID)
        .gid(fs::metadata(socket).unwrap().gid());
    assert_eq!(Outcome::of(&mut command).exits(0).stdout, "agent\n");
    assert_eq!(
        fs::metadata(world.workspace.join("mine")).unwrap().uid(),
        UID
    );
}

#[test]
fn passed_variables_reach_the_command_and_not_the_engines_records() {
    require_engine!();
    let world = World::new();
    let mut command =
        world.scc_command(&[&["exec", "--network", "locked-down-web"], &OBEY[..]].concat());
    command
        .env("ANTHROPIC_API_KEY", "sk-ant-passed")
        .env("AWS_SECRET_ACCESS_KEY", "not-passed");
    let mut session = Session::start(&mut command);
    assert_eq!(
        session.ask("env | grep -e -passed"),
        "ANTHROPIC_API_KEY=sk-ant-passed\nexit 0"
    );
    assert!(!inspect_sandbox(&world).to_string().contains("-passed"));
    session.finish().exits(0);
}
