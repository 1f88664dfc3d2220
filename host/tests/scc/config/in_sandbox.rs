//! What the configuration does to a real sandbox.

use serde_json::json;

use crate::support::{Outcome, World, require_engine};

#[test]
fn the_printed_policy_is_the_mounted_one_and_a_launch_leaves_the_tree_alone() {
    require_engine!();
    let world = World::in_org(json!({
        "security": { "safety_net": { "action": "warn" } },
        "delegation": {},
        "defaults": { "network_policy": "locked-down-web" },
        "profiles": { "dev": { "additional_plugins": ["tool@m"] } },
    }));
    world
        .scc(&["unblock", "tool@m", "--reason", "a trial"])
        .exits(0);
    let mounted = world.in_sandbox("cat /etc/scc/policy.json").exits(0).stdout;
    assert_eq!(mounted, world.scc(&["config", "policy"]).exits(0).stdout);
    assert_eq!(world.sh("git status --porcelain --ignored"), "");
    assert!(world.audit_trail().contains("exception.applied"));
}

#[test]
fn an_agent_cannot_shed_a_restriction_by_deleting_the_file() {
    require_engine!();
    let world = World::new();
    world.write(".scc.yaml", "network_policy: locked-down-web\n");
    world.scc(&["exec", "--", "rm", ".scc.yaml"]).exits(0);
    assert_eq!(world.effective()["network_policy"], "locked-down-web");
}

#[test]
fn a_session_is_warned_and_then_stopped_cleanly() {
    require_engine!();
    let world = World::new();
    world.configure("defaults.session.timeout_hours", "0.003");
    let script = "trap 'echo saved > state; exit 0' TERM; sleep 600 & wait";
    let Outcome { stderr, .. } = world.in_sandbox(script).exits(0);
    let warned = stderr.find("this session stops in");
    let stopped = stderr.find("scc start --resume");
    assert!(warned.is_some() && warned < stopped, "{stderr}");
    assert_eq!(world.read("state"), "saved\n");
    assert!(world.audit_trail().contains("launch.timed_out"));
}
