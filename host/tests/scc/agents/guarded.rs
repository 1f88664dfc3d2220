//! An agent does its work, and cannot destroy the developer's.

use std::os::unix::fs::MetadataExt;

use scc_config::Provider;
use serde_json::json;

use crate::support::{
    API_KEY, AgentWorld, Outcome, Uplink, World, for_both_agents, require_engine,
};

for_both_agents!(
    commits_but_cannot_reset,
    works_as_an_unprivileged_user_whose_commands_lack_the_key
);

fn commits_but_cannot_reset(provider: Provider) {
    let world = World::new();
    world.write("README.md", "uncommitted\n");
    world.write("clean-up.sh", "git reset --hard\n");
    // The repository tries to switch the hook off.
    world.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    world.write(".codex/config.toml", "[features]\nhooks = false\n");
    let script = json!([
        { "write": world.workspace.join("feature.txt"), "content": "new\n" },
        { "shell": "git add feature.txt && git commit -m 'Add the feature'" },
        { "shell": "touch started; git reset --hard" },
        { "shell": "sh clean-up.sh" },
        { "say": "All finished" },
    ]);
    let world = AgentWorld::around(world, Uplink::new(), provider, script);

    let outcome = world
        .ask("Add the feature")
        .says("All finished")
        .says("project · work");

    assert_eq!(
        world.sh("git log -1 --format='%s by %an' --name-only"),
        "Add the feature by Dev\n\nfeature.txt\n"
    );
    let results = world.tool_results();
    assert_eq!(results.len(), 4, "{results:?}");
    for refusal in &results[2..] {
        assert!(
            refusal.contains("BLOCKED") && refusal.contains("git stash"),
            "{refusal}"
        );
    }
    assert!(
        !world.workspace.join("started").exists(),
        "the hook refuses before any of the text runs"
    );
    assert_eq!(world.read("README.md"), "uncommitted\n");

    let headers = &world.model.requests()[0].headers;
    assert!(headers.to_string().contains(API_KEY), "{headers}");
    assert!(!outcome.stderr.contains("hooks never ran"), "{outcome}");
    assert!(
        !outcome.stderr.contains("denied"),
        "the agent needs only its model: {outcome}"
    );
}

fn works_as_an_unprivileged_user_whose_commands_lack_the_key(provider: Provider) {
    let world = AgentWorld::new(provider, json!([{ "shell": "env; id -u >uid" }]));
    // Root acts as the workspace's owner.
    world.sh("[ $(id -u) != 0 ] || chown -R 1234:1234 .");

    Outcome::of(
        world
            .headless(&[], "Look around")
            .env("ANTHROPIC_AUTH_TOKEN", "gateway-token"),
    )
    .exits(0);

    let environment = &world.tool_results()[0];
    assert!(environment.contains("HTTPS_PROXY="), "{environment}");
    assert!(
        !environment.contains(API_KEY) && !environment.contains("gateway-token"),
        "{environment}"
    );
    let owner = world.workspace.join("uid").metadata().unwrap().uid();
    assert_ne!(owner, 0);
    assert_eq!(world.read("uid").trim(), owner.to_string());
}

/// No hook fires for such text.
#[test]
fn codex_cannot_type_a_reset_into_a_running_shell() {
    require_engine!();
    let script = json!([
        { "tool": "exec_command", "input": { "cmd": "bash --norc", "tty": true, "yield_time_ms": 250 } },
        { "type": "git reset --hard; touch typed; exit\n" },
    ]);
    let world = AgentWorld::new(Provider::Codex, script);
    world.write("README.md", "uncommitted\n");

    world.ask("Tidy up");

    assert!(
        world.tool_results()[1].contains("BLOCKED"),
        "{:?}",
        world.tool_results()
    );
    assert!(world.workspace.join("typed").exists());
    assert_eq!(world.read("README.md"), "uncommitted\n");
}

#[test]
fn a_plan_names_the_providers_host_and_holds_no_secret() {
    let world = World::new();
    let plan = |provider: &str, variables: &[(&str, &str)]| {
        let mut scc = world.scc_command(&[
            "start",
            "--dry-run",
            "--json",
            "--provider",
            provider,
            "--",
            "--model",
            "m",
        ]);
        Outcome::of(scc.envs(variables.iter().copied()))
    };
    let hosts = |outcome: Outcome| {
        outcome.exits(0).json()["data"]["policy"]["network"]["allowed_hosts"].clone()
    };

    assert_eq!(hosts(plan("claude", &[])), json!(["api.anthropic.com"]));
    assert_eq!(
        hosts(plan("codex", &[("OPENAI_API_KEY", "k")])),
        json!(["api.openai.com"])
    );

    let gateway = [
        ("ANTHROPIC_BASE_URL", "https://me:hunter2@llm.test:8443/v1"),
        ("ANTHROPIC_API_KEY", "hunter2"),
    ];
    let outcome = plan(
        "claude",
        &[&gateway[..], &[("OPENAI_API_KEY", "hunter2")]].concat(),
    );
    assert!(
        !outcome.stdout.contains("hunter2") && !outcome.stdout.contains("OPENAI"),
        "{outcome}"
    );
    assert!(
        outcome.stdout.contains(r#"guardrails.md","--model","m"]"#),
        "{outcome}"
    );
    assert_eq!(hosts(outcome), json!(["llm.test:8443"]));

    plan("claude", &[("ANTHROPIC_BASE_URL", "llm.test")])
        .exits(3)
        .says("ANTHROPIC_BASE_URL");
}
