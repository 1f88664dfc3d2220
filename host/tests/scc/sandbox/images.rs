//! Images are built once, from the embedded files, the way the host's network requires.

use super::fixtures::Session;
use crate::support::{
    Outcome, Uplink, World, base_image, docker, remove_tools, require_engine, require_root,
};

#[test]
fn launches_under_different_homes_share_one_build() {
    require_engine!();
    require_root!();
    // A workspace of an unheard-of owner calls for an image that nobody has built.
    let owner = 1_000_000 + std::process::id();
    let uplink = Uplink::new();
    let count = std::env::var("SCC_FAULT_LAUNCHES").map_or(4, |count| count.parse().unwrap());
    let worlds: Vec<_> = (0..count).map(|_| World::new()).collect();
    for world in &worlds {
        world.sh(&format!("rm -rf .git; chown -R {owner} ."));
    }

    let launch = |world: &World| {
        Session::spawn(uplink.serve_as_uplink(&mut world.scc_command(&["exec", "--", "id", "-u"])))
    };
    let sessions: Vec<_> = worlds.iter().map(launch).collect();
    let outcomes: Vec<_> = sessions
        .into_iter()
        .map(|session| session.finish().exits(0))
        .collect();
    assert!(
        outcomes
            .iter()
            .all(|outcome| outcome.stdout == format!("{owner}\n"))
    );
    let builds = |image: &str| {
        outcomes
            .iter()
            .filter(|outcome| {
                outcome
                    .stderr
                    .contains(&format!("building the image scc-{image}"))
            })
            .count()
    };
    assert_eq!(builds("sandbox"), 1);
    // These are built only on an engine with no images.
    assert!(
        ["debian", "base", "proxy"]
            .into_iter()
            .all(|image| builds(image) <= 1)
    );

    let plan = worlds[0]
        .scc(&["exec", "--dry-run", "--json", "--", "true"])
        .exits(0)
        .json();
    docker(&[
        "image",
        "rm",
        "--force",
        plan["data"]["image"].as_str().unwrap(),
    ]);
}

#[test]
fn a_failed_build_shows_its_last_lines_and_the_company_settings() {
    require_engine!();
    let world = World::new();
    world.write(
        "Dockerfile",
        "ARG BASE\nFROM ${BASE}\nRUN echo no such $((6 * 7)) >&2; false\n",
    );
    world.write(".scc.yaml", "environment: {dockerfile: Dockerfile}");
    world.scc(&["trust", "--yes"]).exits(0);
    world
        .in_sandbox("true")
        .exits(5)
        .says("cannot build the image scc-own")
        .says("no such 42")
        .says("HTTPS_PROXY");
}

#[test]
fn builds_go_through_a_companys_proxy_ca_and_mirrors() {
    require_engine!();
    let world = World::new();
    let network = Uplink::new();
    // The company's network leads to no Debian mirror.
    world.in_sandbox("true").exits(0);
    let version = format!("0.0.{}", std::process::id());
    let company = network.server(
        &["proxy.test"],
        3128,
        &[],
        &["python3", "-c", include_str!("company.py"), &version],
    );
    let context = world.root.join("context");
    world.write(
        context.join("build-ca.pem"),
        docker(&["exec", &company.name, "cat", "/tmp/ca.pem"]) + "\n",
    );
    world.write(
        context.join("install-packages.sh"),
        include_str!("../../../../images/install-packages.sh"),
    );
    let proxy = "http://me:hunter2@proxy.test:3128";

    let config = serde_json::json!({ "defaults": { "agent_versions": { "claude": version } } });
    world.write(
        world.home.join(".config/scc/config.json"),
        config.to_string(),
    );
    let start = [
        "start",
        ".",
        "--network",
        "locked-down-web",
        "--non-interactive",
    ];
    let mut scc = world.scc_command(&start);
    scc.env("SCC_BUILD_NETWORK", &network.name)
        .env("https_proxy", proxy)
        .env("ANTHROPIC_API_KEY", "key");
    scc.env("SSL_CERT_FILE", context.join("build-ca.pem"))
        .env("PIP_INDEX_URL", "https://mirror.test/simple");
    Outcome::of(&mut scc)
        .exits(0)
        .says("from the mirror")
        .says("cannot reach its model");

    let plan = world
        .scc(&[&start[..], &["--dry-run", "--json"]].concat())
        .exits(0)
        .json();
    remove_tools(&plan["data"]);

    // A new base image would take minutes, so its installer runs alone, on an unsigned repository.
    let install =
        "cp -r /context /build; sh /build/install-packages.sh company; test -d /opt/company";
    let mount = format!("--volume={}:/context:ro", context.display());
    let proxy = format!("--env=https_proxy={proxy}");
    let mirror = "--env=DEBIAN_MIRROR=[trusted=yes] https://mirror.test/debian";
    docker(&[
        "run",
        "--rm",
        "--network",
        &network.name,
        &mount,
        &proxy,
        mirror,
        base_image(),
        "sh",
        "-ec",
        install,
    ]);
}

#[test]
fn a_sandbox_trusts_the_hosts_certificates_and_gets_no_key() {
    require_engine!();
    let world = World::new();
    let pem =
        |kind: &str, body: &str| format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n");
    world.write(
        "../company.pem",
        pem("CERTIFICATE", "Q29tcGFueQ==") + &pem("PRIVATE KEY", "U2VjcmV0"),
    );
    let uplink = Uplink::new();
    let mut scc = world.scc_command(&[
        "exec",
        "--network",
        "open",
        "--",
        "sh",
        "-c",
        r#"cat "$SSL_CERT_FILE""#,
    ]);
    uplink
        .serve_as_uplink(&mut scc)
        .env("SSL_CERT_FILE", world.root.join("company.pem"));
    assert!(
        !Outcome::of(&mut scc)
            .exits(0)
            .says("Q29tcGFueQ==")
            .stdout
            .contains("U2VjcmV0")
    );
}
