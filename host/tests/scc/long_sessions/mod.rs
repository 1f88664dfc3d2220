//! Sessions that run for days: hand-offs, the status line, no container, and `sclaude`.

mod faults;
mod handoff;
mod no_container;
mod sclaude;
mod settings;

use serde_json::{Value, json};

use crate::support::{MockModel, ModelRequest, Screen, World, eventually};

/// The cue for the summariser's requests.
const SUMMARISE: &str = "Write the hand-off in Markdown";
/// Over 70% of either agent's default window, and under the size at which it compacts.
const FULL: u64 = 340_000;

fn summary(goal: &str) -> Value {
    json!({ "aside": true, "say": format!("## Goal\n\n{goal}\n\n## State\n\n## Next\n\n## Gotchas") })
}

/// A command that fills the context. It is slow, so that a hand-off in its middle would show.
fn filling(command: &str) -> Value {
    json!({ "shell": format!("sleep 1; {command}"), "tokens": FULL })
}

fn handoffs(world: &World) -> Vec<Value> {
    world.scc(&["handoff", "list", "--json"]).exits(0).json()["data"]["handoffs"]
        .as_array()
        .unwrap()
        .clone()
}

/// The first request of the conversation that went on from a hand-off.
fn opening_after(model: &MockModel, id: u32) -> ModelRequest {
    let cue = format!("Continue from hand-off {id}.");
    model
        .requests()
        .into_iter()
        .find(|request| request.holds(&cue))
        .expect("a conversation went on from it")
}

/// Types a line and sends it, until the screen shows the answer.
fn say(screen: &Screen, line: &str, answer: &str) {
    screen.press(&[line]).shows(line);
    // An Enter that follows fast typing counts as part of a paste.
    eventually(answer, || {
        screen
            .press(&["Enter"])
            .text()
            .contains(answer)
            .then_some(())
    });
}

/// Leaves the agent, and checks that the terminal is as it was.
fn leave(screen: &Screen) {
    say(screen, "/exit", "[exit ");
    screen.exits(0);
}
