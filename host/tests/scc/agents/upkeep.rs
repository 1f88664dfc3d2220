//! Agents' versions, and the removal of old images.

use serde_json::json;

use super::configure;
use crate::support::{Outcome, Uplink, World, docker, remove_tools, require_engine};

fn provider_plan(world: &World) -> serde_json::Value {
    world.scc(&["start", "--dry-run", "--json"]).exits(0).json()["data"].take()
}

#[test]
fn an_update_comes_from_the_mirror_and_is_pinned_only_if_it_runs() {
    require_engine!();
    let world = World::new();
    let network = Uplink::new();
    let newest = format!("0.1.{}", std::process::id());
    let company = [
        "python3",
        "-c",
        include_str!("../sandbox/company.py"),
        &newest,
    ];
    let company = network.server(&["proxy.test"], 3128, &[], &company);
    world.write(
        "../ca.pem",
        docker(&["exec", &company.name, "cat", "/tmp/ca.pem"]) + "\n",
    );
    // Builds the base image, for which the mirror has no packages.
    world.in_sandbox("true").exits(0);
    // The company's network leads to no Debian mirror.
    world.in_sandbox("true").exits(0);
    let provider = |args: &[&str]| {
        let mut scc = world.scc_command(&[&["provider"], args].concat());
        scc.env("SCC_BUILD_NETWORK", &network.name)
            .env("https_proxy", "http://proxy.test:3128");
        scc.env(
            "PIP_INDEX_URL",
            "https://me:mirror-password@mirror.test/simple",
        );
        Outcome::of(scc.env("SSL_CERT_FILE", world.root.join("ca.pem")))
    };
    let version =
        || provider(&["show", "--json"]).exits(0).json()["data"]["providers"][0]["version"].take();
    let tested = version();

    provider(&["pin", "claude", "1; echo"]).exits(2);
    assert!(
        !provider(&["pin", "claude", "0.0.0"])
            .exits(5)
            .says("0.0.0")
            .stderr
            .contains("mirror-password")
    );
    assert_eq!(version(), tested);

    provider(&["update"]).exits(0).says("from the mirror");
    assert_eq!(version(), newest);
    let plan = provider_plan(&world);

    provider(&["unpin", "claude"]).exits(0);
    assert_eq!(version(), tested);

    remove_tools(&plan);
}

#[test]
fn an_organisations_pin_chooses_the_agent_and_cannot_be_changed() {
    let world = World::new();
    let agent = || provider_plan(&world)["tools"].take();
    let unpinned = agent();
    let org = json!({
        "schema_version": "1.0.0",
        "organization": { "name": "Acme", "id": "acme" },
        "defaults": { "agent_versions": { "claude": "0.2.200" } },
    });
    world.write("../org.json", org.to_string());
    configure(
        &world,
        &json!({ "organization_source": { "url": world.root.join("org.json") } }),
    );

    assert_ne!(agent(), unpinned);
    world
        .scc(&["provider", "update", "claude"])
        .exits(6)
        .says("pinned by org.defaults");
    world
        .scc(&["provider", "pin", "claude", "0.2.205"])
        .exits(6);
}

/// The image is from 1971, and the test prunes nothing younger, since it may share the engine.
#[test]
fn prune_removes_an_old_image_and_nothing_else() {
    require_engine!();
    let world = World::new();
    let tag = format!("scc-outdated:{:016x}", std::process::id());
    let not_sccs = format!("scc-outdated:mine-{}", std::process::id());
    let config = json!({
        "created": "1971-01-01T00:00:00Z", "os": "linux", "comment": tag, "rootfs": { "type": "layers", "diff_ids": [] },
    });
    world.write("image/config.json", config.to_string());
    world.write(
        "image/manifest.json",
        json!([{ "Config": "config.json", "RepoTags": [tag, not_sccs], "Layers": [] }]).to_string(),
    );
    world.sh("tar -C image -c config.json manifest.json | docker load");
    let prune = |flags: &[&str]| world.scc(&[&["prune", "--older-than", "15000d"], flags].concat());
    let exists = |tag: &str| !docker(&["images", "--quiet", tag]).is_empty();

    prune(&["--dry-run"]).exits(0).says(&tag);
    prune(&[]).exits(2).says("--yes");
    assert!(exists(&tag));
    prune(&["--yes"]).exits(0).says(&tag);
    assert!(!exists(&tag) && exists(&not_sccs));
    docker(&["rmi", &not_sccs]);
}
