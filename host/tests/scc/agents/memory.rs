//! At the memory limit an agent outlives its commands.

use scc_config::Provider;
use serde_json::json;

use crate::support::{AgentWorld, for_both_agents};

for_both_agents!(outlives_many_small_commands);

fn outlives_many_small_commands(provider: Provider) {
    let script = json!([
        { "shell": "for _ in $(seq 40); do python3 hog.py & done; wait" },
        { "shell": "touch went-on" },
    ]);
    let world = AgentWorld::new(provider, script);
    world.write(".scc.yaml", "sandbox:\n  memory_mb: 512\n");
    world.write(
        "hog.py",
        "import time\nheld = b'x' * (15 << 20)\ntime.sleep(8)\n",
    );

    world
        .ask("Run them all")
        .says("out of memory at its limit of 512 MB");

    assert!(world.workspace.join("went-on").exists());
}
