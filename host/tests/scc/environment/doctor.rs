//! `scc doctor`, and how `scc` finds its engine.

use serde_json::{Value, json};

use crate::support::{Outcome, Uplink, World, require_engine};

#[track_caller]
fn check(report: &Outcome, name: &str) -> Value {
    let checks = report.json()["data"]["checks"].take();
    let mut failed = checks
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["passed"] == false);
    assert!(
        failed.all(|check| check["fix_hint"]
            .as_str()
            .is_some_and(|fix| !fix.is_empty())),
        "{report}"
    );
    checks
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == name)
        .unwrap_or(&Value::Null)
        .clone()
}

#[test]
fn doctor_proves_a_refusal() {
    require_engine!();
    let world = World::new();
    let uplink = Uplink::new();
    let doctor = |args| Outcome::of(uplink.serve_as_uplink(&mut world.scc_command(args))).exits(0);
    doctor(&["doctor"])
        .says("the gate refused `git reset --hard`")
        .says("fix: run `scc login claude`");
    assert!(
        !world
            .scc(&["audit", "log"])
            .exits(0)
            .stdout
            .contains("reset")
    );

    world
        .scc(&["config", "set", "security.safety_net.action", "warn"])
        .exits(0);
    let report = doctor(&["doctor", ".", "--json"]);
    assert_eq!(report.json()["kind"], "DoctorReport");
    assert_eq!(check(&report, "Sandbox Refusal")["severity"], "warning");
    assert_eq!(check(&report, "Workspace Mount")["passed"], true);
    assert_eq!(check(&report, "Dev Environment Bridge"), Value::Null);
}

#[test]
fn each_failure_has_a_fix_and_the_rest_is_still_checked() {
    let world = World::new();
    world.write(".scc.yaml", "network_policy: sideways");
    world.write("compose.yml", "");
    let doctor = |map: &str| {
        let mut scc = world.scc_command(&["doctor", ".", "--json"]);
        scc.env(
            "DOCKER_HOST",
            format!("unix://{}/none.sock", world.root.display()),
        )
        .env("PATH", "/nowhere");
        Outcome::of(
            scc.env("SCC_WORKSPACE_PATH_MAP", map)
                .env("https_proxy", "http://me:hunter2@localhost:1"),
        )
        .exits(3)
    };
    let report = doctor(&format!("{}:/Users/name/app", world.workspace.display()));
    assert_eq!(report.json()["data"]["summary"]["errors"], 3);
    for name in ["Git", "Docker", "Effective Config", "Company Proxy"] {
        assert_eq!(check(&report, name)["passed"], false, "{name}");
    }
    let bridge = check(&report, "Dev Environment Bridge")["message"].to_string();
    for part in [
        "compose.yml",
        "valid, and matches",
        "Docker socket: not visible",
        "unsupported",
    ] {
        assert!(bridge.contains(part), "{bridge}");
    }
    assert!(!report.stdout.contains("hunter2"));
    doctor("/workspaces/app:/Users/name/app").says("does not match the workspace");
    doctor("relative:/x").says("is not valid");
}

#[test]
fn the_engine_is_the_one_of_the_current_context_unless_a_variable_names_one() {
    let world = World::new();
    let socket = |name: &str| format!("unix://{}/{name}.sock", world.root.display());
    let meta = json!({ "Name": "desktop", "Metadata": {}, "Endpoints": { "docker": { "Host": socket("context") } } });
    let docker = world.home.join(".docker");
    world.write(
        docker.join(format!(
            "contexts/meta/{}/meta.json",
            scc_base::store::digest("desktop")
        )),
        meta.to_string(),
    );
    world.write(
        docker.join("config.json"),
        r#"{"currentContext": "desktop"}"#,
    );

    let mut doctor = world.scc_command(&["doctor", "--quick"]);
    doctor
        .env_remove("DOCKER_HOST")
        .env_remove("DOCKER_CONTEXT")
        .env_remove("DOCKER_CONFIG");
    Outcome::of(&mut doctor).exits(3).says(&socket("context"));
    Outcome::of(doctor.env("DOCKER_HOST", socket("variable")))
        .exits(3)
        .says(&socket("variable"));
}
