//! Images are built once, from the embedded files, the way the host's network requires.

use std::collections::BTreeMap;

use nix::unistd::geteuid;
use scc::sandbox::{Engine, Image, Layer, block_on};

use super::fixtures::Session;
use crate::support::{Outcome, World, base_image, docker, require_engine};

#[test]
fn launches_under_different_homes_share_one_build() {
    require_engine!();
    // A workspace of an unheard-of owner calls for an image that nobody has built.
    if !geteuid().is_root() {
        return;
    }
    World::new().in_sandbox("true").exits(0);
    let owner = 1_000_000 + std::process::id();
    let count = std::env::var("SCC_FAULT_LAUNCHES").map_or(4, |count| count.parse().unwrap());
    let worlds: Vec<_> = (0..count).map(|_| World::new()).collect();
    for world in &worlds {
        world.sh(&format!("rm -rf .git; chown -R {owner} ."));
    }

    let sessions: Vec<_> = worlds.iter().map(|world| Session::spawn(&mut world.sandbox_command("id -u"))).collect();
    let outcomes: Vec<_> = sessions.into_iter().map(|session| session.finish().exits(0)).collect();
    assert!(outcomes.iter().all(|outcome| outcome.stdout == format!("{owner}\n")));
    assert_eq!(outcomes.iter().filter(|outcome| outcome.stderr.contains("building the image")).count(), 1);

    let plan = worlds[0].scc(&["exec", "--dry-run", "--json", "--", "true"]).exits(0).json();
    docker(&["image", "rm", "--force", plan["data"]["image"].as_str().unwrap()]);
}

#[test]
fn a_failed_build_shows_its_last_lines_and_the_company_settings() {
    require_engine!();
    base_image();
    let dockerfile = "ARG BASE\nARG TOOLS\nFROM ${BASE}\nRUN echo no such $((6 * 7)) >&2; false\n";
    let layer = Layer { name: "test-broken".into(), dockerfile: dockerfile.into(), build_args: BTreeMap::new() };
    let built = block_on(async { Image::sandbox(&[layer], 0, 0).ensure(&Engine::connect().await?).await });
    let error = built.unwrap_err();
    assert!(error.to_string().contains("scc-test-broken") && error.to_string().contains("no such 42"), "{error}");
    assert!(error.hints.concat().contains("HTTPS_PROXY"));
}

#[test]
fn a_sandbox_trusts_the_hosts_certificates_and_gets_no_key() {
    require_engine!();
    let world = World::new();
    let pem = |kind: &str, body: &str| format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n");
    world.write("../company.pem", pem("CERTIFICATE", "Q29tcGFueQ==") + &pem("PRIVATE KEY", "U2VjcmV0"));
    let uplink = crate::support::Uplink::new();
    let mut scc = world.scc_command(&["exec", "--network", "open", "--", "sh", "-c", r#"cat "$SSL_CERT_FILE""#]);
    uplink.serve_as_uplink(&mut scc).env("SSL_CERT_FILE", world.root.join("company.pem"));
    assert!(!Outcome::of(&mut scc).exits(0).says("Q29tcGFueQ==").stdout.contains("U2VjcmV0"));
}
