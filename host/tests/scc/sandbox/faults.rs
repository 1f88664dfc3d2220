//! Whatever goes wrong, no work is lost, no network opens and nothing is left in the engine.
//!
//! `SCC_FAULT_ROUNDS` says how many launches are killed at random moments.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::fixtures::{OwnEndpoint, Session, inspect_sandbox, sidecar_of};
use super::network::{assert_routes, server, world_allowing};
use super::own_engine::OwnEngine;
use crate::support::{Outcome, Uplink, World, docker, eventually, require_engine, require_root};

const WORK_FOR_EVER: &str =
    "echo >> work.txt; echo ready; while sleep 0.05; do echo >> work.txt; done";

/// Whether [`WORK_FOR_EVER`] writes within the next second.
fn is_working(world: &World) -> bool {
    let before = world.read("work.txt");
    std::thread::sleep(Duration::from_secs(1));
    world.read("work.txt") != before
}

#[test]
fn a_failed_launch_leaves_nothing_behind() {
    require_engine!();
    let world = World::new();
    let uplink = Uplink::new();
    let endpoint = OwnEndpoint::new(&world);
    let unmountable = format!(
        "{}:{}/missing",
        world.workspace.display(),
        world.root.display()
    );
    for (variable, value, code, message) in [
        (
            "SCC_UPLINK_NETWORK",
            "scc-test-no-such-network",
            5,
            "SCC_UPLINK_NETWORK",
        ),
        ("SCC_WORKSPACE_PATH_MAP", &unmountable, 1, "missing"),
    ] {
        let mut scc = world.scc_command(&["exec", "--", "touch", "ran"]);
        endpoint
            .route(uplink.serve_as_uplink(&mut scc))
            .env("SCC_WARM_SECONDS", "60")
            .env(variable, value);
        Outcome::of(&mut scc).exits(code).says(message);
        assert_eq!(endpoint.objects(), [""; 0]);
    }
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn nothing_runs_on_an_engine_that_would_put_the_host_on_the_sandboxs_network() {
    require_engine!();
    let world = World::new();
    let uplink = Uplink::new();
    let endpoint = OwnEndpoint::altering(&world, |bytes| {
        if let Some(option) = bytes
            .windows(12)
            .position(|window| window == b"inhibit_ipv4")
        {
            bytes[option] = b'x';
        }
    });
    let mut scc = world.scc_command(&["exec", "--", "touch", "ran"]);
    Outcome::of(endpoint.route(uplink.serve_as_uplink(&mut scc)))
        .exits(5)
        .says("the host's own services");
    assert!(!world.workspace.join("ran").exists());
    assert_eq!(endpoint.objects(), [""; 0]);
}

#[test]
fn a_volume_that_the_engine_at_first_refuses_to_remove_is_not_left() {
    require_engine!();
    static HAS_REFUSED: AtomicBool = AtomicBool::new(false);
    let world = World::new();
    let endpoint = OwnEndpoint::altering(&world, |bytes| {
        if bytes.starts_with(b"DELETE ")
            && bytes.windows(9).any(|window| window == b"/volumes/")
            && let Some(protocol) = bytes.windows(5).position(|window| window == b"HTTP/")
            && !HAS_REFUSED.swap(true, Ordering::Relaxed)
        {
            bytes[protocol] = b'x';
        }
    });
    let mut scc = world.scc_command(&["exec", "--network", "locked-down-web", "--", "true"]);
    Outcome::of(endpoint.route(&mut scc)).exits(0);
    endpoint.await_nothing_left();
    assert!(HAS_REFUSED.load(Ordering::Relaxed));
}

#[test]
fn launches_killed_at_random_moments_lose_nothing_and_leave_nothing() {
    require_engine!();
    let world = World::new();
    let uplink = Uplink::new();
    let endpoint = OwnEndpoint::new(&world);
    world.write("README.md", "uncommitted\n");
    let launch = || {
        let mut scc = world.scc_command(&[
            "exec",
            "--",
            "sh",
            "-c",
            "/usr/libexec/scc/git reset --hard; true",
        ]);
        Session::spawn(endpoint.route(uplink.serve_as_uplink(&mut scc)))
    };
    let started = Instant::now();
    launch().finish().exits(0).says("BLOCKED");
    let whole_run = started.elapsed();

    let rounds = std::env::var("SCC_FAULT_ROUNDS").map_or(6, |rounds| rounds.parse().unwrap());
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for signal in [Signal::SIGKILL, Signal::SIGINT, Signal::SIGTERM]
        .into_iter()
        .cycle()
        .take(rounds)
    {
        endpoint.await_nothing_left();
        let session = launch();
        std::thread::sleep(whole_run * (random.next_u32() % 1000) / 1000);
        session.signal(signal);
        let outcome = session.finish();
        if outcome.code.is_some_and(|code| code != 0) {
            assert!(
                matches!(outcome.code, Some(130 | 143)),
                "after {signal}: {outcome}"
            );
            assert_eq!(endpoint.objects(), [""; 0], "after {signal}: {outcome}");
        }
        assert_eq!(world.read("README.md"), "uncommitted\n");
    }
    launch().finish().exits(0);
    endpoint.await_nothing_left();
}

#[test]
fn a_dead_sidecar_leaves_no_way_out() {
    require_engine!();
    let uplink = Uplink::new();
    let server = server(&uplink, &["gateway.test"]);
    let world = world_allowing(&["gateway.test:80"], &[]);
    let mut session = Session::start(uplink.serve_as_uplink(&mut Session::obedient(&world, &[])));
    assert_routes(&mut session, &[("GET=gateway.test", "200")]);

    docker(&["kill", &sidecar_of(&inspect_sandbox(&world))]);
    let direct = format!("tcp={}:80", server.address());
    assert_routes(
        &mut session,
        &[
            ("GET=gateway.test", "unreachable"),
            (&direct, "unreachable"),
        ],
    );
    session.finish().exits(0).says("the egress proxy has ended");
}

#[test]
fn a_frozen_sandbox_is_gone_before_scc_exits() {
    require_engine!();
    let world = World::new();
    let session = Session::start(&mut Session::obedient(
        &world,
        &["--network", "locked-down-web"],
    ));
    let id = inspect_sandbox(&world)["Id"].as_str().unwrap().to_owned();
    docker(&["pause", &id]);
    session.signal(Signal::SIGTERM);
    session.ended().exits(143);
    assert_eq!(
        docker(&["ps", "--all", "--quiet", &format!("--filter=id={id}")]),
        ""
    );
}

#[test]
fn after_an_engine_outage_the_next_run_collects_what_is_left() {
    require_engine!();
    let world = World::new();
    let uplink = Uplink::new();
    let endpoint = OwnEndpoint::new(&world);
    let mut session =
        Session::start(endpoint.route(uplink.serve_as_uplink(&mut Session::obedient(&world, &[]))));
    assert_eq!(session.ask("echo kept > work.txt"), "exit 0");

    endpoint.go_down();
    session
        .ended()
        .exits(1)
        .says("the sandbox ended before its command did");
    assert_ne!(endpoint.objects(), [""; 0]);
    assert_eq!(world.read("work.txt"), "kept\n");

    endpoint.come_back();
    Outcome::of(endpoint.route(&mut world.sandbox_command("true"))).exits(0);
    endpoint.await_nothing_left();
}

#[test]
fn a_killed_engine_leaves_nothing_running_once_scc_has_exited() {
    require_engine!();
    require_root!();
    let world = World::new();
    let engine = OwnEngine::start(&world);
    let session = Session::start(engine.route(&mut world.sandbox_command(WORK_FOR_EVER)));

    engine.kill();
    session
        .ended()
        .exits(1)
        .says("the sandbox ended before its command did");
    let work = world.read("work.txt");
    assert!(!is_working(&world));

    engine.restart();
    Outcome::of(engine.route(&mut world.sandbox_command("rm work.txt"))).exits(0);
    world.scc(&["undo", "--yes"]).exits(0);
    assert_eq!(world.read("work.txt"), work);
    eventually("nothing is left in the engine", || {
        engine.is_empty().then_some(())
    });
}

#[test]
fn a_sandbox_stands_still_while_its_scc_does() {
    require_engine!();
    let world = World::new();
    let session = Session::start(&mut world.sandbox_command(WORK_FOR_EVER));
    session.signal(Signal::SIGSTOP);
    eventually("the sandbox is frozen", || {
        (!is_working(&world)).then_some(())
    });
    session.signal(Signal::SIGCONT);
    eventually("the sandbox goes on", || is_working(&world).then_some(()));
    session.signal(Signal::SIGTERM);
    session.ended().exits(143);
}

#[test]
fn a_warm_sidecar_or_volume_that_has_vanished_is_replaced() {
    require_engine!();
    let world = World::new();
    let uplink = Uplink::new();
    let endpoint = OwnEndpoint::new(&world);
    let launch = |warm_seconds: &str| {
        let mut scc = world.scc_command(&["exec", "--", "test", "-s", "/etc/scc/policy.json"]);
        Outcome::of(
            endpoint
                .route(uplink.serve_as_uplink(&mut scc))
                .env("SCC_WARM_SECONDS", warm_seconds),
        )
        .exits(0);
    };
    launch("200");
    let warm = eventually("only warm objects are left", || {
        Some(endpoint.objects()).filter(|objects| objects.len() == 3)
    });
    for object in warm.iter().filter(|object| !object.starts_with("network")) {
        let (kind, name) = object.split_once(' ').unwrap();
        docker(&[kind, "rm", "--force", name]);
    }
    launch("0");
    endpoint.await_nothing_left();
}

#[test]
fn with_any_one_state_file_cut_short_a_session_is_still_guarded_and_undone() {
    require_engine!();
    let world = World::new();
    let uplink = Uplink::new();
    world.write(
        ".scc.yaml",
        "network_policy: locked-down-web\nenvironment:\n  masked_paths: [link]\n",
    );
    world
        .sh("git remote add origin https://git.example/app.git; echo secret > key; ln -s key link");
    world.scc(&["trust", "--yes"]).exits(0);
    world
        .in_sandbox("echo uncommitted > README.md; : > .scc.yaml; ln -sf nowhere link")
        .exits(0);
    let files = world.sh("cp -a ~ ../saved; find ~/.config ~/.local -type f -size +0");
    assert!(files.lines().count() > 10, "{files}");

    let mut refused = Vec::new();
    for file in files.lines() {
        world
            .sh(&format!("rm -r ~; cp -a ../saved ~; chmod u+w {file}; truncate -s $(($(wc -c < {file}) / 2)) {file}"));
        let script = "ls /sys/class/net; cat key; git reset --hard; echo damaged > work.txt";
        let session = Outcome::of(
            uplink.serve_as_uplink(&mut world.scc_command(&["exec", "--", "sh", "-c", script])),
        );
        if session.code == Some(3) {
            session.says(file).says("then remove the corrupt file");
            refused.extend(file.rsplit('/').next());
            continue;
        }
        assert_eq!(session.exits(0).says("BLOCKED").stdout, "lo\n", "{file}");
        world.scc(&["undo", "--yes"]).exits(0);
        assert!(!world.workspace.join("work.txt").exists(), "{file}");
        assert_eq!(world.read("README.md"), "uncommitted\n", "{file}");
    }
    refused.sort_unstable();
    assert_eq!(refused, ["masks.json", "trust.json"]);
}

#[test]
fn on_a_full_disk_nothing_starts_and_the_next_launch_works() {
    require_engine!();
    require_root!();
    let world = World::new();
    let endpoint = OwnEndpoint::new(&world);
    // The small file system exists only for scc, which needs no more: the engine never reads its
    // state.
    let script = r#"
        mkdir ../disk; mount -t tmpfs -o size=1m none ../disk; export XDG_STATE_HOME=$PWD/../disk
        cat /dev/zero > ../disk/filler 2> /dev/null || true
        if "$0" exec --network locked-down-web -- touch unprotected; then exit 1; fi
        rm ../disk/filler; "$0" exec --network locked-down-web -- touch protected"#;
    let mut unshare = world.command("unshare");
    unshare.args(["--mount", "bash", "-ec", script, env!("CARGO_BIN_EXE_scc")]);
    Outcome::of(endpoint.route(&mut unshare))
        .exits(0)
        .says("No space left");
    assert!(
        !world.workspace.join("unprotected").exists() && world.workspace.join("protected").exists()
    );
    endpoint.await_nothing_left();
}
