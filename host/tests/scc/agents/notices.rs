//! `scc`'s notices while an agent has the terminal.

use scc_config::Provider;
use serde_json::json;

use crate::support::{AgentWorld, Screen, for_both_agents};

for_both_agents!(shows_the_notices_itself_and_scc_repeats_them_afterwards);

fn shows_the_notices_itself_and_scc_repeats_them_afterwards(provider: Provider) {
    let plant = "git config core.pager x; while git config core.pager; do sleep 0.1; done >/dev/null; sleep 1";
    let world = AgentWorld::new(
        provider,
        json!([{ "shell": plant }, { "say": "All finished" }]),
    );
    world.sh("git config hook.own.command true");
    world.write(
        ".scc.yaml",
        "environment:\n  setup: ['until [ -e seen ]; do sleep 0.1; done']\n",
    );
    world.scc(&["trust", "--yes"]).exits(0);
    let screen = Screen::run(&world.connected(&[provider.id(), "Go on"]));
    // Until the agent starts, the screen is scc's.
    screen.shows("setting up: until");
    world.write("seen", "");

    screen
        .shows("scc: warning: the git hook that")
        .shows("All finished")
        .shows("scc: warning: quarantined");
    let painted = |text: &str| {
        text.lines()
            .any(|line| line.starts_with("warning: quarantined"))
    };
    assert!(!painted(&screen.text()), "{}", screen.text());
    assert!(
        !world.model.requests().pop().unwrap().holds("scc: warning"),
        "the model is not told"
    );

    world.scc(&["stop"]).exits(0);
    let after = screen.shows("[exit ").text();
    let repeated = after.rsplit_once("\nwarning: the git hook that").unwrap().1;
    assert!(painted(repeated), "{after}");
}
