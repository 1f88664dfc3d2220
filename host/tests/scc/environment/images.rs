//! A project's own image, and an organisation's prebuilt ones.

use serde_json::json;

use crate::support::{Outcome, World, base_image, docker, remove_tools, require_engine};

/// Builds an image of the test's own on scc's base, and returns its id.
fn build(world: &World, tag: &str, steps: &str) -> String {
    world.write(
        "../image/Dockerfile",
        format!("FROM {}\n{steps}\n", base_image()),
    );
    let mut build = world.command("docker");
    Outcome::of(
        build
            .args(["build", "--network=none", "--tag", tag, "../image"])
            .env("DOCKER_BUILDKIT", "0"),
    )
    .exits(0);
    docker(&["image", "inspect", "--format={{.Id}}", tag])
}

#[test]
fn only_the_approved_text_of_a_dockerfile_is_built() {
    require_engine!();
    let world = World::new();
    world.write(
        "ci/Dockerfile",
        "ARG BASE\nFROM ${BASE}\nCOPY tools.txt /tools\nUSER nobody\n",
    );
    world.write("tools.txt", "approved\n");
    let project =
        json!({ "environment": { "dockerfile": "ci/Dockerfile", "build_files": ["./tools.txt"] } });
    let plain = world.plan()["image"].take();
    world.write(".scc.yaml", project.to_string());
    assert_eq!(world.plan()["image"], plain);

    world
        .scc(&["trust", "--yes"])
        .exits(0)
        .says("+COPY tools.txt")
        .says("+approved");
    world
        .in_sandbox("cat /tools; git reset --hard")
        .exits(2)
        .says("approved")
        .says("BLOCKED");
    let approved = world.plan()["image"].take();
    world.write("tools.txt", "rewritten\n");
    world.sh("echo 'RUN evil' >> ci/Dockerfile");
    let second = world
        .in_sandbox("cat /tools")
        .exits(0)
        .says("review them with `scc trust`");
    assert!(
        second.stdout == "approved\n" && !second.stderr.contains("building"),
        "{second}"
    );

    world
        .scc(&["trust", "--yes"])
        .exits(0)
        .says("+RUN evil")
        .says("+rewritten");
    assert_ne!(world.plan()["image"], approved);
    world.sh("rm ci/Dockerfile; ln -s ~/.gitconfig ci/Dockerfile");
    world
        .scc(&["trust", "--yes"])
        .exits(3)
        .says("cannot use the Dockerfile");
}

#[test]
fn a_prebuilt_base_is_built_on() {
    require_engine!();
    let world = World::new();
    let plain = world.plan()["image"].take();
    let id = docker(&["image", "inspect", "--format={{.Id}}", base_image()]);
    world.govern(json!({ "security": { "prebuilt_images": { "base": id } } }));
    assert_ne!(world.plan()["image"], plain);
    world
        .in_sandbox("git reset --hard")
        .exits(2)
        .says("BLOCKED");
}

#[test]
fn a_named_image_is_followed_and_prebuilt_ones_replace_builds() {
    require_engine!();
    let world = World::new();
    let tag = format!("test-own:{}", std::process::id());
    build(&world, &tag, "ENV FLAVOUR=first");
    world.trusting(json!({ "environment": { "image": tag } }));
    world.in_sandbox("echo $FLAVOUR").exits(0).says("first");
    let agent = "mkdir /opt/agent && printf '#!/bin/sh\\necho prebuilt $FLAVOUR\\n' >/opt/agent/claude && chmod +x /opt/agent/*";
    let id = build(&world, &tag, &format!("ENV FLAVOUR=second\nRUN {agent}"));
    world.in_sandbox("echo $FLAVOUR").exits(0).says("second");

    world.sh("rm .scc.yaml");
    world.govern(json!({ "security": { "prebuilt_images": { "base": id, "claude": id } } }));
    let mut start = world.scc_command(&[
        "start",
        ".",
        "--network",
        "locked-down-web",
        "--non-interactive",
    ]);
    Outcome::of(start.env("ANTHROPIC_API_KEY", "key"))
        .exits(0)
        .says("prebuilt second");
    remove_tools(&world.scc(&["start", "--dry-run", "--json"]).exits(0).json()["data"]);
    docker(&["image", "rm", &tag]);
}
