//! Toolchains: where they come from, who may have them, and how a shell finds them.

use scc_config::Provider;
use serde_json::{Value, json};

use crate::sandbox::fixtures::Session;
use crate::support::{
    AgentWorld, Outcome, Uplink, World, for_both_agents, remove_tools, require_engine,
};

fn tool_names(world: &World) -> Vec<Value> {
    world.plan()["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].clone())
        .collect()
}

#[test]
fn a_list_and_a_map_mean_the_same_and_wait_for_approval() {
    let world = World::new();
    for written in [
        "[python@3.10, nodejs=22, uv]",
        "{python: 3.10, node: 22, uv: latest}",
        "{python: '3.10', node: v22.x, uv: }",
    ] {
        world.write(
            ".scc.yaml",
            format!("environment:\n  toolchains: {written}\n"),
        );
        assert!(tool_names(&world).is_empty());
        world.scc(&["trust", "--yes"]).exits(0);
        assert_eq!(tool_names(&world), ["python@3.10", "node@22", "uv"]);
    }
    for (written, complaint) in [
        ("[node@>=18]", "first numbers"),
        ("['../x']", "not the name"),
        ("[git]", "image's own"),
        ("22", "a list"),
    ] {
        world.write(
            ".scc.yaml",
            format!("environment:\n  toolchains: {written}\n"),
        );
        world.scc(&["config", "validate"]).exits(3).says(complaint);
    }
}

#[test]
fn an_organisation_limits_toolchains_and_a_project_chooses_among_them() {
    let world = World::new();
    let defaults = json!({ "environment": { "toolchains": ["node@20", "just"] } });
    world.govern(
        json!({ "defaults": defaults, "security": { "environment": { "allowed_toolchains": ["node@2*", "uv"] } } }),
    );
    world.trusting(json!({ "environment": { "toolchains": ["node@22", "uv@0.9", "go"], "dockerfile": "README.md" } }));
    assert_eq!(tool_names(&world), ["node@22", "uv@0.9", "just"]);
    world
        .scc(&["config", "explain"])
        .exits(0)
        .says("environment.allowed_toolchains")
        .says("environment.allow_dockerfile");

    // A list of packages is meant to keep other software out.
    world.govern(json!({ "security": { "environment": { "allowed_packages": ["jq"] } } }));
    assert!(tool_names(&world).is_empty());
}

#[test]
fn a_worktree_gets_the_file_that_is_not_committed_yet() {
    let world = World::new();
    world.trusting(json!({ "environment": { "toolchains": ["uv"] } }));
    world.scc(&["worktree", "create", "other"]).exits(0);
    let plan = world
        .scc(&["exec", "--worktree", "other", "--dry-run", "--", "true"])
        .exits(0);
    assert!(
        plan.stdout.contains("Tools      uv") && plan.stderr.is_empty(),
        "{plan}"
    );
}

#[test]
fn an_organisations_mirror_cannot_be_replaced() {
    let world = World::new();
    world.trusting(json!({ "environment": { "toolchains": ["uv"] } }));
    let volume = |mirror: &str| {
        let mut scc = world.scc_command(&["exec", "--dry-run", "--json", "--", "true"]);
        let plan = Outcome::of(scc.env("SCC_CONDA_MIRROR", mirror)).exits(0);
        assert!(!plan.stdout.contains("hunter2"));
        plan.json()["data"]["tools"][0]["volume"].take()
    };
    let companys = volume("https://me:hunter2@company.test/conda/");
    assert_ne!(volume(""), companys);
    world.govern(json!({ "security": { "conda_mirror": "https://company.test/conda" } }));
    assert_eq!(
        [volume(""), volume("https://other.test")],
        [companys.clone(), companys]
    );
}

#[test]
fn a_mirror_delivers_checked_packages_once_for_all_projects() {
    require_engine!();
    let world = World::new();
    let network = Uplink::new();
    // The installer itself does not come from the mirror.
    world.trusting(json!({ "environment": { "toolchains": ["uv"] } }));
    world.in_sandbox("uv --version").exits(0);
    let host = format!("conda-{}.test", std::process::id());
    let mirror = network.server(
        &[&host],
        8000,
        &[],
        &["python3", "-c", include_str!("conda_mirror.py")],
    );
    let scc = |world: &World, toolchain: &str, args: &[&str]| {
        world.trusting(
            json!({ "environment": { "toolchains": [toolchain], "package_caches": false } }),
        );
        let mut scc =
            world.scc_command(&[&["exec", "--network", "locked-down-web"], args].concat());
        scc.env("SCC_BUILD_NETWORK", &network.name).env(
            "SCC_CONDA_MIRROR",
            format!("http://me:hunter2@{host}:8000/channel"),
        );
        scc
    };
    let fails = |toolchain: &str, code| {
        let outcome = Outcome::of(&mut scc(&world, toolchain, &["--", "true"])).exits(code);
        assert!(!outcome.stderr.contains("hunter2"), "{outcome}");
        outcome
    };
    fails("greeter@1.5", 3)
        .says("no version 1.5 of `greeter`; the nearest are 0.9, 1.1, 1.10, 2.0");
    fails("greeter@nightly", 3).says("the nearest are 2.0, 3.0");
    fails("greter", 3).says("no package named `greter`");
    fails("greeter@3", 5)
        .says("cannot get greeter@3")
        .says("hash");

    let script = "greeter; cd /opt/scc/toolchains/greeter-1.1; if touch x || test -e script-ran || grep -r hunter2 .; then exit 1; fi";
    let worlds = [World::new(), World::new()];
    let at_once = worlds.each_ref().map(|world| {
        Session::spawn(&mut scc(
            world,
            "greeter@1.1",
            &["--", "bash", "-ec", script],
        ))
    });
    for session in at_once {
        assert_eq!(session.finish().exits(0).stdout, "greeter 1.1\n");
    }
    assert_eq!(
        mirror
            .output()
            .matches("GET /channel/noarch/greeter-1.1-0")
            .count(),
        1
    );
    drop(mirror);
    let later = Outcome::of(&mut scc(&world, "greeter@1.1", &["--", "greeter"])).exits(0);
    assert_eq!((&*later.stdout, &*later.stderr), ("greeter 1.1\n", ""));

    world
        .scc(&["prune", "--tools", "--dry-run"])
        .exits(0)
        .says("scc-tool-greeter-");
    remove_tools(
        &Outcome::of(&mut scc(
            &world,
            "greeter@1.1",
            &["--dry-run", "--json", "--", "true"],
        ))
        .json()["data"],
    );
}

#[test]
fn every_kind_of_shell_has_the_same_path_and_the_shims_come_first() {
    require_engine!();
    let world = World::with_files(&[(
        "Dockerfile",
        "ARG BASE\nFROM ${BASE}\nENV PATH=/opt/own:$PATH\n",
    )]);
    world.trusting(
        json!({ "environment": { "dockerfile": "Dockerfile", "toolchains": ["uv"], "package_caches": false } }),
    );
    let script = r#"
        mkdir -p ~/.local/bin; ln -s /bin/false ~/.local/bin/git; git --version >/dev/null
        for shell in bash 'bash -l' 'bash -i' 'bash -li' sh 'sh -l'; do $shell -c 'echo "$PATH"'; done"#;
    let paths = world.in_sandbox(script).exits(0).stdout;
    let first = paths.lines().next().unwrap();
    assert_eq!(paths, format!("{first}\n").repeat(6));
    assert!(
        [":/opt/own:", "/.local/bin:", "/uv-latest/"]
            .iter()
            .all(|part| first.contains(part)),
        "{first}"
    );
}

#[test]
fn the_exit_summary_names_missing_tools_and_the_fix() {
    require_engine!();
    let world = World::new();
    let outcome = world
        .in_sandbox("mvn test || frobnicate || $'\\e[2J' || true")
        .exits(0)
        .says("mvn: command not found");
    let summary = outcome.stderr.split("the sandbox lacks").nth(1).unwrap();
    assert!(
        summary.contains("mvn  [add `maven` to")
            && summary.contains("frobnicate  [add its package"),
        "{outcome}"
    );
    assert_eq!(summary.lines().count(), 3);
    world
        .scc(&[
            "exec",
            "--network",
            "locked-down-web",
            "--",
            "cargo",
            "test",
        ])
        .exits(127)
        .says("cargo  [add `rust` to");
}

fn an_agent_tests_and_commits_after_init(provider: Provider) {
    let script =
        json!([{ "shell": "npm test && git add -A && git commit -qm tested && echo \"$PATH\"" }]);
    let world = AgentWorld::new(provider, script);
    world.write(".nvmrc", "22\n");
    world.write(".npmrc", "registry=https://registry.test/\n");
    world.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    world.write(
        "a.test.js",
        r#"require("node:assert").match(process.version, /^v22\./)"#,
    );
    Outcome::of(&mut world.connected(&["init", "--yes"])).exits(0);
    world.ask("go");

    let result = world.tool_results().concat();
    assert!(
        result.contains("pass 1") && result.contains("/home/agent/.local/bin"),
        "{result}"
    );
    assert_eq!(world.sh("git log -1 --format=%s"), "tested\n");
    assert!(
        world
            .model
            .requests()
            .pop()
            .unwrap()
            .body
            .to_string()
            .contains("These toolchains are on `PATH`: node@22")
    );
    world.remove_kept_volumes();
}

for_both_agents!(an_agent_tests_and_commits_after_init);
