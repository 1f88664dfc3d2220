//! The audit trail, releases, and the gate as a sandbox's PID 1.

mod channel;
mod log;
mod sandbox;

use serde_json::Value;

use crate::support::World;

/// The events that `scc audit log` gives for these options.
fn events(world: &World, options: &[&str]) -> Vec<Value> {
    let log = world
        .scc(&[&["audit", "log", "--json", "--limit=0"], options].concat())
        .exits(0)
        .json();
    log["data"]["events"].as_array().unwrap().clone()
}

fn subjects(world: &World, options: &[&str]) -> Vec<String> {
    events(world, options)
        .iter()
        .map(|event| event["subject"].as_str().unwrap().to_owned())
        .collect()
}

fn paths(world: &World) -> scc_base::store::Paths {
    let within = |directory| world.home.join(directory);
    scc_base::store::Paths {
        home: world.home.clone(),
        config: within(".config/scc"),
        cache: within(".cache/scc"),
        state: within(".local/state/scc"),
    }
}
