//! Each promise about the network, tried against the tests' own servers.

use std::net::{Ipv4Addr, TcpListener};

use serde_json::json;

use super::fixtures::{Session, inspect, inspect_sandbox, sidecar_of};
use crate::support::{Outcome, Server, Uplink, World, docker, require_engine};

pub fn server(uplink: &Uplink, hosts: &[&str]) -> Server {
    uplink.server(
        hosts,
        80,
        &[],
        &["python3", "-c", include_str!("server.py")],
    )
}

pub fn world_allowing(allowed: &[&str], blocked: &[&str]) -> World {
    let world = World::new();
    let config = json!({ "defaults": { "allowed_hosts": allowed, "blocked_hosts": blocked } });
    world.write(
        world.home.join(".config/scc/config.json"),
        config.to_string(),
    );
    world.write("probe.py", include_str!("probe.py"));
    world
}

/// Each route is as `probe.py` takes it, with the proxy's status or whether it is `reached`.
#[track_caller]
pub fn assert_routes(session: &mut Session, expected: &[(&str, &str)]) {
    let routes: Vec<_> = expected.iter().map(|(route, _)| *route).collect();
    let answer = session.ask(&format!("python3 probe.py {}", shell_words::join(&routes)));
    assert_eq!(
        routes.into_iter().zip(answer.lines()).collect::<Vec<_>>(),
        expected
    );
}

fn datagrams_sent(container: &str) -> String {
    docker(&[
        "exec",
        container,
        "awk",
        "/^Udp: [0-9]/ { print $5 }",
        "/proc/net/snmp",
    ])
}

#[test]
fn the_proxy_passes_only_listed_names_on_web_ports() {
    require_engine!();
    let uplink = Uplink::public();
    let server = server(
        &uplink,
        &[
            "allowed.test",
            "other.test",
            "wild.test",
            "a.wild.test",
            "no.wild.test",
            "odd.test",
        ],
    );
    let world = world_allowing(
        &["allowed.test", "*.wild.test", "odd.test:8443"],
        &["no.wild.test"],
    );
    let mut session = Session::start(uplink.serve_as_uplink(&mut Session::obedient(&world, &[])));
    let sidecar = sidecar_of(&inspect_sandbox(&world));

    let before = datagrams_sent(&sidecar);
    let address = server.address();
    let refused = [
        "GET=other.test",
        "CONNECT=other.test:443",
        "GET=sub.allowed.test",
        "GET=allowed.test.other.test",
        "GET=allowed.test@other.test",
        "GET=wild.test",
        "GET=notwild.test",
        "CONNECT=no.wild.test:443",
        "CONNECT=NO.wild.test.:443",
        "CONNECT=allowed.test:80",
        "CONNECT=allowed.test:8443",
        "GET=allowed.test:8080",
        "CONNECT=odd.test:443",
        &format!("GET={address}"),
        &format!("CONNECT={address}:443"),
        &format!("CONNECT=[::ffff:{address}]:443"),
        &format!("GET={}", address.to_bits()),
    ];
    assert_routes(&mut session, &refused.map(|route| (route, "403")));
    assert_eq!(
        datagrams_sent(&sidecar),
        before,
        "a refused name was looked up"
    );

    let passed = [
        "GET=allowed.test",
        "CONNECT=allowed.test:443",
        "CONNECT=ALLOWED.test.:443",
        "CONNECT=a.wild.test:443",
        "CONNECT=odd.test:8443",
    ];
    assert_routes(&mut session, &passed.map(|route| (route, "200")));
    assert_ne!(datagrams_sent(&sidecar), before);
    assert_eq!(
        session.ask("curl -fsS http://allowed.test/ && wget -qO- http://a.wild.test/"),
        "exit 0"
    );
    assert_eq!(
        session.ask("curl -fs http://allowed.test/forbidden"),
        "exit 22"
    );

    session
        .finish()
        .exits(0)
        .says(&format!("{} connections denied", refused.len()))
        .says("other.test");
    assert!(
        world
            .read(world.home.join(".config/scc/audit/launch-events.jsonl"))
            .contains("no.wild.test")
    );
}

#[test]
fn a_private_address_is_reached_only_when_named_with_its_port() {
    require_engine!();
    let uplink = Uplink::new();
    let server = server(
        &uplink,
        &["listed.test", "a.wild.test", "gateway.test", "model.test"],
    );
    let literal = format!("{}:8443", server.address());
    let unnamed = format!("{}:8080", server.address());
    let world = world_allowing(
        &[
            "listed.test",
            "*.wild.test:8080",
            "gateway.test:8080",
            &literal,
        ],
        &[],
    );
    let mut command = Session::obedient(&world, &[]);
    command.env("ANTHROPIC_BASE_URL", "http://model.test:8080/v1");
    let mut session = Session::start(uplink.serve_as_uplink(&mut command));
    let routes = [
        ("GET=listed.test", "403"),
        ("CONNECT=listed.test:443", "403"),
        ("GET=a.wild.test:8080", "403"),
        ("GET=gateway.test:8080", "200"),
        ("CONNECT=gateway.test:8080", "200"),
        ("GET=gateway.test", "403"),
        ("GET=model.test:8080", "200"),
        ("CONNECT=model.test:443", "403"),
        (&format!("GET={literal}"), "200"),
        (&format!("GET={unnamed}"), "403"),
    ];
    assert_routes(&mut session, &routes);
    session.finish().exits(0);
}

#[test]
fn nothing_but_the_proxy_is_reachable() {
    require_engine!();
    let uplink = Uplink::public();
    let server = server(&uplink, &["allowed.test"]);
    let world = world_allowing(&["allowed.test"], &[]);
    let other_world = World::new();
    let mut session = Session::start(uplink.serve_as_uplink(&mut Session::obedient(&world, &[])));
    let mut other =
        Session::start(uplink.serve_as_uplink(&mut Session::obedient(&other_world, &[])));
    let listen = "python3 -m http.server 80 &>/dev/null & until curl -fso /dev/null localhost; do sleep 0.1; done";
    assert_eq!(other.ask(listen), "exit 0");

    let sandbox = inspect_sandbox(&world);
    let other_sandbox = inspect_sandbox(&other_world);
    let network = sidecar_of(&sandbox);
    let other_network = sidecar_of(&other_sandbox);
    let address_on = |container: &serde_json::Value, network: &str| {
        container["NetworkSettings"]["Networks"][network]["IPAddress"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let other_address = address_on(&other_sandbox, &other_network);

    // An ordinary internal network gives the host its first address, where its services answer.
    let subnet = docker(&[
        "network",
        "inspect",
        "--format={{(index .IPAM.Config 0).Subnet}}",
        &network,
    ]);
    let first = Ipv4Addr::from_bits(
        subnet
            .split('/')
            .next()
            .unwrap()
            .parse::<Ipv4Addr>()
            .unwrap()
            .to_bits()
            + 1,
    );
    assert!(
        TcpListener::bind((first, 0)).is_err(),
        "the host has an address on the sandbox's network"
    );
    let host_service = TcpListener::bind("0.0.0.0:0").unwrap();

    let routes = [
        ("GET=allowed.test", "200"),
        (&format!("tcp={}:80", server.address()), "unreachable"),
        (&format!("udp={}:53", server.address()), "unreachable"),
        ("dns=allowed.test", "unreachable"),
        (
            &format!("tcp={first}:{}", host_service.local_addr().unwrap().port()),
            "unreachable",
        ),
        (&format!("tcp={other_address}:80"), "unreachable"),
        (&format!("GET={other_address}"), "403"),
    ];
    assert_routes(&mut session, &routes);
    assert_eq!(
        sandbox["HostConfig"]["Dns"],
        json!(["127.0.0.1"]),
        "names could be forwarded to a real resolver"
    );
    assert_eq!(
        session.ask("cat /proc/net/if_inet6 2>/dev/null | grep -v ' lo$'"),
        "exit 1",
        "it has an IPv6 address"
    );

    let proxy_from_outside = format!(
        ": </dev/tcp/{}/3128",
        address_on(&inspect(&network), &uplink.name)
    );
    let mut neighbour = world.command("docker");
    Outcome::of(neighbour.args(["exec", &server.name, "bash", "-c", &proxy_from_outside]))
        .exits(1)
        .says("refused");
    other.finish().exits(0);
    session.finish().exits(0);
}

#[test]
fn open_reaches_anything_and_locked_down_nothing() {
    require_engine!();
    let uplink = Uplink::new();
    let server = server(&uplink, &["other.test"]);
    let world = world_allowing(&[], &[]);
    let routes = [
        &format!("tcp={}:80", server.address()),
        &format!("udp={}:53", server.address()),
        "dns=other.test",
    ];
    for (policy, outcome) in [("open", "reached"), ("locked-down-web", "unreachable")] {
        let mut session = Session::start(
            uplink.serve_as_uplink(&mut Session::obedient(&world, &["--network", policy])),
        );
        assert_routes(&mut session, &routes.map(|route| (route, outcome)));
        session.finish().exits(0);
    }
}
