//! The real Claude Code and Codex in a sandbox, and the commands around them.

mod choosing;
mod extensions;
mod guarded;
mod login;
mod memory;
mod notices;
mod resuming;
mod upkeep;
mod web_fetch;

use serde_json::Value;

use crate::support::World;

fn configure(world: &World, settings: &Value) {
    world.write(
        world.scc_paths().config.join("config.json"),
        settings.to_string(),
    );
}
