use serde_json::json;

use super::{each, org};
use crate::support::World;

fn two_teams() -> serde_json::Value {
    json!({ "profiles": { "dev": { "description": "Builds" }, "audit": { "network_policy": "locked-down-web" } } })
}

#[test]
fn guided_setup_asks_for_the_address_and_the_team() {
    let world = World::new();
    world.write("../org.json", org(two_teams()).to_string());
    world.scc(&["setup"]).exits(2).says("--standalone");

    let mut terminal = world.on_terminal(&["setup"]);
    for (question, answer) in [("URL of your", "../org.json\r"), ("Which team?", "audit\r")] {
        terminal.exp_string(question).unwrap();
        terminal
            .send(answer)
            .and_then(|_| terminal.flush())
            .unwrap();
    }
    terminal
        .exp_string("Connected to Acme, team audit")
        .unwrap();

    world.scc(&["setup", "--standalone"]).exits(0);
    assert_eq!(world.explained()["organization"], json!(null));
}

#[test]
fn teams_are_listed_in_order_and_switched() {
    let world = World::in_org(two_teams());
    let switched = world
        .scc(&["team", "switch", "audit", "--json"])
        .exits(0)
        .json();
    assert_eq!(
        switched["data"],
        json!({ "success": true, "previous": "dev", "current": "audit", "is_federated": false })
    );
    let listed = world.scc(&["team", "list", "--json"]).exits(0).json()["data"].take();
    assert_eq!(
        (each(&listed["teams"], "name"), &listed["current"]),
        (vec!["dev", "audit"], &json!("audit"))
    );
    assert_eq!(world.scc(&["team", "current"]).exits(0).stdout, "audit\n");
    world.scc(&["team", "info", "dev"]).exits(0).says("Builds");

    assert_eq!(
        world
            .scc(&["team", "switch", "nosuch", "--json"])
            .exits(3)
            .json()["status"]["ok"],
        false
    );
    world.scc(&["team", "switch", "--non-interactive"]).exits(2);
    world
        .scc(&["start", "--dry-run", "--team", "audti"])
        .exits(3)
        .says("did you mean `audit`");
}

#[test]
fn a_launch_asks_when_the_selected_team_is_not_the_one_last_used_here() {
    let world = World::in_org(two_teams());
    world.configure(
        "workspace_team_map",
        &json!({ world.workspace.to_str().unwrap(): "audit" }).to_string(),
    );
    let mut terminal =
        world.on_terminal(&["exec", "--network", "web-egress-enforced", "--", "true"]);
    terminal.exp_string("last used here").unwrap();
    terminal
        .send("audit\r")
        .and_then(|_| terminal.flush())
        .unwrap();
    terminal
        .exp_string("team.audit sets `locked-down-web`")
        .unwrap();
}

#[test]
fn validation_warns_of_surprises_and_fails_on_contradictions() {
    let world = World::new();
    let mut file = org(two_teams());
    file["defaults"] =
        json!({ "session": { "timeout_hours": 8 }, "enabled_plugins": ["x-beta@nowhere"] });
    world.write("org.json", file.to_string());
    (world.scc(&["org", "validate", "org.json"]).exits(0))
        .says("no network policy is set")
        .says("team `audit` cannot reach its model")
        .says("sandboxes stop after 8 h")
        .says("no marketplace `nowhere`");

    file["security"] = json!({ "blocked_plugins": ["*-beta"] });
    world.write("org.json", file.to_string());
    let report = world
        .scc(&["org", "validate", "org.json", "--json"])
        .exits(4)
        .json();
    assert_eq!(
        (&report["kind"], &report["data"]["valid"]),
        (&json!("OrgValidation"), &json!(false))
    );
    assert_eq!(
        report["data"]["semantic_errors"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn explain_narrows_to_a_field_and_validate_fails_on_what_is_refused() {
    let world = World::in_org(json!({ "security": { "blocked_plugins": ["evil"] } }));
    world.write(
        ".scc.yaml",
        "dev_environment: {commands: {test: {argv: [make]}}}",
    );
    world.scc(&["config", "validate"]).exits(0);
    world.write(
        ".scc.yaml",
        "additional_plugins: [evil@m, good@m]\nsession: {timeout_hours: 4}",
    );
    world
        .scc(&["config", "validate"])
        .exits(6)
        .says("`evil@m` from project is blocked by `evil`");

    let field = |name| {
        world
            .scc(&["config", "explain", "--json", "--field", name])
            .exits(0)
            .json()["data"]
            .take()
    };
    assert_eq!(
        each(&field("session")["decisions"], "source"),
        ["project", "built-in"]
    );
    assert_eq!(each(&field("plugins")["decisions"], "value"), ["good@m"]);
    assert_eq!(
        each(&field("blocked")["blocked_items"], "source"),
        ["org.security"]
    );
    world
        .scc(&["config", "explain", "--field", "plugns"])
        .exits(2)
        .says("did you mean `plugins`");
}

#[test]
fn settings_are_checked_before_they_are_written_and_unknown_ones_survive() {
    let world = World::new();
    let path = world.home.join(".config/scc/config.json");
    world.write(
        &path,
        r#"{"from_another_tool": 1, "cache": {"enabled": true}}"#,
    );
    world.configure("defaults.session.timeout_hours", "4");
    let written = world.read(&path);
    assert!(written.contains("from_another_tool"));
    assert_eq!(
        world
            .scc(&["config", "get", "defaults.session.timeout_hours"])
            .exits(0)
            .stdout,
        "4\n"
    );

    world
        .scc(&["config", "set", "defaults.network_policy", "opne"])
        .exits(3)
        .says("did you mean `open`");
    world
        .scc(&["config", "set", "network_policy", "open"])
        .exits(3)
        .says("`defaults.network_policy`");
    world
        .scc(&["config", "set", "cache.ttl_hours", "1"])
        .exits(3)
        .says("has no effect");
    world
        .scc(&["config", "set", "standalone.deeper", "1"])
        .exits(3);
    assert_eq!(world.read(&path), written);

    world
        .scc(&["config", "unset", "defaults.session.timeout_hours"])
        .exits(0);
    assert_eq!(world.effective()["session"]["timeout_hours"], json!(null));
}

#[test]
fn init_writes_a_valid_file_and_replaces_none_unasked() {
    let world = World::new();
    world.write(".scc.yaml", "network_policy: isolated");
    world.scc(&["init"]).exits(4).says("--force");
    assert_eq!(world.read(".scc.yaml"), "network_policy: isolated");
    world.scc(&["init", "--force"]).exits(0);
    assert_eq!(world.scc(&["config", "validate"]).exits(0).stderr, "");

    world
        .scc(&[
            "org",
            "init",
            "-t",
            "teams",
            "-n",
            "Å \"B\" Co",
            "-d",
            "b.test",
        ])
        .exits(0);
    world
        .scc(&["org", "import", "org-config.json"])
        .exits(0)
        .says("Å \"B\" Co");
    assert_eq!(world.effective()["allowed_hosts"], json!(["mirror.b.test"]));
}

#[test]
fn every_command_answers_in_one_envelope() {
    let lines = "setup;team list;team current;team info dev;team validate;team switch;org status;org update;org schema;\
        org validate;org init --stdout;config show;config paths;config get standalone;config edit;config validate;\
        config policy;exception list;exception add;exception cleanup;exception reset --user;unblock x;audit plugins;trust";
    for world in [World::new(), World::in_org(json!({}))] {
        for line in lines.split(';') {
            let outcome = world.scc(&line.split(' ').chain(["--json"]).collect::<Vec<_>>());
            let envelope = outcome.json();
            assert_eq!(envelope["apiVersion"], "scc.cli/v1", "{line}");
            assert_eq!(envelope["status"]["ok"], outcome.code == Some(0), "{line}");
        }
    }
}

#[test]
fn a_slip_deep_in_a_key_is_not_taken_for_an_unset_setting() {
    let world = World::new();
    world.configure("defaults.allowed_hosts", r#"["a.test"]"#);
    world
        .scc(&["config", "unset", "defaults.alowed_hosts"])
        .exits(3)
        .says("`defaults.allowed_hosts`?");
    world
        .scc(&["config", "get", "delegation.team.allow_environment"])
        .exits(3)
        .says("`delegation.teams.allow_env");
    world
        .scc(&["config", "set", "overrides.workspace", "~/src"])
        .exits(3)
        .says("`overrides.workspace_base`?");
    world
        .scc(&[
            "config",
            "get",
            "defaults.dev_environment.commands.any-name",
        ])
        .exits(0)
        .says("null");
}

#[test]
fn a_policy_that_the_guard_could_not_use_is_an_error_that_names_its_source() {
    let world = World::new();
    let arguments = vec!["a"; 400_000].join(",");
    let rule = format!("{{id: p.r, program: zz, alternative: x, reason: y, args: [{arguments}]}}");
    world.write(
        ".scc.yaml",
        format!("safety_net:\n  custom_rules: [{rule}]\n"),
    );
    world
        .scc(&["exec", "--", "true"])
        .exits(3)
        .says("settings in project")
        .says("larger than 4 MiB");

    world.write(
        ".scc.yaml",
        "safety_net:\n  protected_branches: [release/]\n",
    );
    world
        .scc(&["exec", "--", "true"])
        .exits(3)
        .says(".scc.yaml")
        .says("can match no branch");
}

#[test]
fn validating_runs_the_examples_of_each_rule() {
    let world = World::new();
    let validate = |place: &str, must_match: &str| {
        let examples = json!({ "must_match": [must_match], "must_not_match": ["deploy staging"] });
        let rule = json!({ "id": "acme.deploy", "program": "deploy", "args": ["prod"], "reason": "r",
            "alternative": "a", "examples": examples });
        let layer = json!({ "safety_net": { "custom_rules": [rule] } });
        let layer = if place == "profiles" {
            json!({ "dev": layer })
        } else {
            layer
        };
        world.write("org.json", json!({ place: layer }).to_string());
        world.scc(&["org", "validate", "org.json"])
    };
    for place in ["security", "profiles"] {
        validate(place, "sudo deploy prod").exits(0);
        validate(place, "deploy production")
            .exits(4)
            .says("acme.deploy must match `deploy production`");
    }
}
