//! The hook through which an agent shows `scc`'s notices on its own screen, where `scc` must not write.

use std::io::{self, Write};

use serde::Deserialize;
use serde_json::json;

use super::handoff::SUMMARISER_VARIABLE;
use crate::gate::client;

/// Takes no argument, and answers with the lines that the agent has not been given yet.
pub const SERVICE: &str = "notices";

#[derive(Deserialize)]
struct HookEvent {
    transcript_path: Option<String>,
}

/// Always succeeds: `scc` shows every notice itself once the agent has ended.
pub fn run() -> u8 {
    let event = io::read_to_string(io::stdin()).ok().and_then(|text| serde_json::from_str::<HookEvent>(&text).ok());
    // Nobody sees the summariser, or Codex's side conversations, which have no transcript.
    if event.is_none_or(|event| event.transcript_path.is_none()) || std::env::var_os(SUMMARISER_VARIABLE).is_some() {
        return 0;
    }
    let lines: Vec<String> = client::request(SERVICE, &()).unwrap_or_default();
    if !lines.is_empty() {
        // Both agents show a system message to the user, and keep it from the model.
        let _ = writeln!(io::stdout(), "{}", json!({ "systemMessage": lines.join("\n") }));
    }
    0
}
