//! `scc network`, a company's proxy, and the hosts that `scc init` proposes.

use std::process::Stdio;

use serde_json::json;

use super::Company;
use crate::sandbox::fixtures::Session;
use crate::support::{Outcome, World, eventually, require_engine};

const CURL: &str = "curl -fsS https://registry.test/cargo/config.json -o /dev/null 2>&1";
/// The guard does not judge it, so only the proxy can refuse.
const FETCH: &str =
    "python3 -c 'import urllib.request as it; it.urlopen(\"https://registry.test\")' 2>&1";
const HOOK: &str = r#"echo '{"tool_name": "Bash", "tool_input": {"command": "curl https://registry.test"}}' | scc-guard hook"#;

#[test]
fn an_allowed_host_reaches_the_proxy_and_the_guard_of_a_running_sandbox() {
    require_engine!();
    let world = World::new();
    let company = Company::new(&world);
    let mut session = Session::start(company.connect(&world, &mut Session::obedient(&world, &[])));
    let mut outcomes =
        || [CURL, HOOK, FETCH].map(|line| session.ask(line).rsplit(' ').next().unwrap().to_owned());
    assert_eq!(outcomes(), ["2", "2", "1"]);
    let denials =
        || world.scc(&["network", "log", "--json"]).exits(0).json()["data"]["denials"].take();
    eventually("all three are logged", || {
        (denials()[0]["times"] == 3).then_some(())
    });

    let mut log = world.scc_command(&["network", "log"]);
    log.stdin(Stdio::inherit());
    let mut terminal = rexpect::session::spawn_command(log, Some(120_000)).unwrap();
    terminal
        .exp_string("Allow registry.test for this workspace?")
        .unwrap();
    terminal.send_line("y\r").unwrap();
    terminal.exp_string("1 running session followed").unwrap();
    assert_eq!(outcomes(), ["0", "0", "0"]);
    assert_eq!(denials()[0]["allowed_now"], true);

    world.scc(&["network", "remove", "registry.test"]).exits(0);
    assert_eq!([outcomes()[0].clone(), outcomes()[2].clone()], ["2", "1"]);
    world
        .scc(&["network", "allow", "--global", "*.test"])
        .exits(0);
    assert_eq!(outcomes(), ["0", "0", "0"]);
    session.finish().exits(0);
}

#[test]
fn a_change_that_a_sandbox_cannot_follow_fails_at_once_and_is_tried_once() {
    require_engine!();
    let world = World::new();
    let company = Company::new(&world);
    world.govern(json!({ "profiles": { "dev": {} } }));
    let mut session =
        Session::start(company.connect(&world, &mut Session::obedient(&world, &["--team", "dev"])));

    // The session's team is gone, so its settings no longer resolve.
    world.govern(json!({ "profiles": { "other": {} } }));
    world.scc(&["team", "switch", "other"]).exits(0);
    world
        .scc(&["network", "allow", "registry.test"])
        .exits(1)
        .says("cannot follow it")
        .says("`dev`");

    world.govern(json!({ "profiles": { "dev": {}, "other": {} } }));
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(session.ask(FETCH).ends_with("exit 1"));
    world.scc(&["network", "allow", "registry.test"]).exits(0);
    assert_eq!(session.ask(FETCH), "exit 0");
    session.finish().exits(0);
}

#[test]
fn policy_limits_what_can_be_allowed_and_a_host_stays_in_its_workspace() {
    let world = World::new();
    world.govern(
        json!({ "security": { "blocked_hosts": ["bad.test"], "addable_hosts": ["*.test"] } }),
    );
    world
        .scc(&["network", "allow", "good.test", "bad.test"])
        .exits(6)
        .says("blocked by `bad.test`");
    world
        .scc(&["network", "allow", "far.example"])
        .exits(6)
        .says("addable_hosts");
    world
        .scc(&["network", "allow", "https://good.test"])
        .exits(2);
    world.scc(&["network", "remove", "good.test"]).exits(2);

    let allows = |workspace| {
        world
            .scc(&["config", "policy", "-w", workspace])
            .exits(0)
            .stdout
            .contains("good.test")
    };
    world.scc(&["network", "allow", "good.test"]).exits(0);
    world.sh("git init -q ../other");
    assert!(allows(".") && !allows("../other"));

    world.write(".scc.yaml", "network_policy: locked-down-web");
    world
        .scc(&["network", "allow", "more.test"])
        .exits(6)
        .says("locked-down-web");
}

#[test]
fn allowed_hosts_go_through_a_companys_proxy_whose_password_stays_outside() {
    require_engine!();
    let world = World::new();
    let company = Company::new(&world);
    world.scc(&["network", "allow", "registry.test"]).exits(0);
    let fetch = |bypassed: &str| {
        let script = format!(
            "{CURL}; git ls-remote https://proxy.test/x && exit 1; env; cat /etc/scc/policy.json"
        );
        let mut scc = world.scc_command(&["exec", "--", "bash", "-ec", &script]);
        company
            .connect(&world, &mut scc)
            .env_remove("SCC_UPSTREAM_PROXY")
            .env("no_proxy", bypassed);
        let outcome =
            Outcome::of(scc.env("https_proxy", "http://me:p%40ss@proxy.test:3128")).exits(0);
        assert!(!outcome.to_string().contains("p%40ss"));
        company
            .server
            .output()
            .lines()
            .filter(|line| line.starts_with("proxied"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    assert!(fetch("elsewhere.test,.registry.test").is_empty());
    assert_eq!(
        fetch("elsewhere.test"),
        ["proxied CONNECT registry.test:443 HTTP/1.1"]
    );
}

#[test]
fn init_proposes_download_hosts_and_nothing_else() {
    let world = World::new();
    let files = [
        (
            "web/package-lock.json",
            "\"resolved\": \"https://npm.test/a.tgz\",\n\"url\": \"https://funding.test\"",
        ),
        (
            ".npmrc",
            "registry=https://me:hunter2@scoped.test:8443/\n; https://comment.test\nproxy=http://localhost:1",
        ),
        (
            "uv.lock",
            "source = { registry = \"https://python.test/simple\" }",
        ),
        (
            "Cargo.lock",
            "source = \"sparse+https://crates.test/\"\nsource = \"registry+https://unused.test/\"",
        ),
        (
            "pom.xml",
            "<url>https://home.test</url>\n<repositories>\n<url>https://maven.test</url>\n</repositories>\n<url>https://x.test</url>",
        ),
        (
            "gradle/wrapper/gradle-wrapper.properties",
            r"distributionUrl=https\://gradle.test/all.zip",
        ),
        ("node_modules/a/.npmrc", "registry=https://foreign.test"),
        (
            "odd\nallowed_providers: []\n/.npmrc",
            "registry=https://odd.test\nx=https://*.test",
        ),
    ];
    files
        .iter()
        .for_each(|(name, content)| world.write(name, content));
    world
        .scc(&["init"])
        .exits(0)
        .says("npm.test (from web/package-lock.json)");
    assert!(!world.read(".scc.yaml").contains("hunter2"));

    let hosts = || {
        world.scc(&["config", "explain", "--json"]).exits(0).json()["data"]["effective"]["allowed_hosts"].take()
    };
    assert_eq!(hosts(), json!([]));
    world.scc(&["trust", "--yes"]).exits(0);
    let expected = [
        "crates.test",
        "gradle.test",
        "maven.test",
        "npm.test",
        "odd.test",
        "python.test",
        "scoped.test:8443",
    ];
    assert_eq!(hosts(), json!(expected));
}
