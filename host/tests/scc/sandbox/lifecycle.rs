//! `list`, `shell` and `stop`, and what stays warm.

use nix::sys::signal::Signal;

use super::fixtures::{OwnEndpoint, Session};
use crate::support::{Outcome, Uplink, World, docker, eventually, require_engine};

#[test]
fn a_running_sandbox_is_listed_joined_and_stopped() {
    require_engine!();
    let world = World::new();
    let stranger = World::new();
    world.write("README.md", "uncommitted\n");
    let mut session = Session::start(&mut Session::obedient(
        &world,
        &["--network", "locked-down-web"],
    ));
    assert_eq!(session.ask("echo shared > /tmp/note"), "exit 0");

    let list = world.scc(&["list", "--json"]).exits(0).json();
    assert_eq!(list["data"]["count"], 1);
    assert_eq!(
        list["data"]["sandboxes"][0]["workspace"],
        world.workspace.to_str().unwrap()
    );
    let name = list["data"]["sandboxes"][0]["name"].as_str().unwrap();
    world
        .scc(&["list"])
        .exits(0)
        .says(name)
        .says("locked-down-web");

    assert_eq!(
        world
            .scc(&["shell", "--", "sh", "-c", "cat /tmp/note; exit 4"])
            .exits(4)
            .stdout,
        "shared\n"
    );
    world
        .scc(&[
            "shell",
            name,
            "--",
            "/usr/libexec/scc/git",
            "reset",
            "--hard",
        ])
        .exits(2)
        .says("BLOCKED");
    assert_eq!(world.read("README.md"), "uncommitted\n");

    let joined = Session::start(&mut world.scc_command(&[
        "shell",
        "--",
        "sh",
        "-c",
        "echo ready; sleep 1234",
    ]));
    joined.signal(Signal::SIGTERM);
    joined.ended().exits(143);
    eventually("the joined command is gone", || {
        (session.ask("pgrep -fx 'sleep 1234'") == "exit 1").then_some(())
    });

    stranger.scc(&["stop", "--all"]).exits(0).says("No sandbox");
    world
        .scc(&["stop", "scc-sandbox-unknown"])
        .exits(4)
        .says("scc list");
    world.scc(&["stop"]).exits(0).says(name);
    assert_ne!(session.ended().code, Some(0));
    world.scc(&["list"]).exits(0).says("No sandbox");
}

#[test]
fn a_warm_sidecar_keeps_nothing_of_the_last_session_and_goes_by_itself() {
    require_engine!();
    let world = World::new();
    let uplink = Uplink::new();
    let _server = uplink.server(
        &["first.test"],
        8000,
        &[],
        &["python3", "-m", "http.server", "--directory=/etc"],
    );
    let endpoint = OwnEndpoint::new(&world);
    let run = |warm_seconds: &str, script: &str| {
        let mut scc = world.scc_command(&["exec", "--", "bash", "-c", script]);
        Outcome::of(
            endpoint
                .route(uplink.serve_as_uplink(&mut scc))
                .env("SCC_WARM_SECONDS", warm_seconds),
        )
        .exits(0)
    };
    let fetch = "python3 -c 'import urllib.request as u; u.urlopen(\"http://first.test:8000/\")' 2>&1 | tail -1";
    let sidecars = || -> Vec<_> {
        let objects = endpoint
            .objects()
            .into_iter()
            .filter(|object| object.starts_with("container scc-egress"));
        objects
            .map(|object| object.replace("container ", ""))
            .collect()
    };

    world.write(
        world.home.join(".config/scc/config.json"),
        r#"{"defaults": {"allowed_hosts": ["first.test:8000"]}}"#,
    );
    assert_eq!(
        run("200", &format!("touch /tmp/left ~/left; {fetch}")).stdout,
        ""
    );
    let warm = sidecars();
    let look = "cat /proc/[0-9]*/comm | grep squid; grep -rl first.test /dev/shm; ls /sys/class/net | wc -l";
    assert_eq!(
        docker(&["exec", &warm[0], "sh", "-c", look]),
        "2",
        "no Squid, no policy, no uplink"
    );

    world.write(world.home.join(".config/scc/config.json"), "{}");
    let script =
        format!("ls /tmp/left ~/left 2>/dev/null; grep first.test /etc/scc/policy.json; {fetch}");
    assert_eq!(
        run("200", &script).stdout,
        "urllib.error.HTTPError: HTTP Error 403: Forbidden\n"
    );
    assert_eq!(sidecars(), warm);

    // Rather than wait for 200 seconds, let the leases end in one.
    let soon = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
    for lease in std::fs::read_dir(endpoint.runtime_directory().join("leases")).unwrap() {
        std::fs::File::open(lease.unwrap().path())
            .unwrap()
            .set_modified(soon)
            .unwrap();
    }
    endpoint.await_nothing_left();
}
