//! The hook through which an agent shows `scc`'s notices on its own screen, where `scc` must not
//! write.

use std::io::{self, Write};

use scc_gate::client;
use scc_protocol::session::handoff::SUMMARISER_VARIABLE;
use scc_protocol::session::notices::SERVICE;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct HookEvent {
    transcript_path: Option<String>,
}

/// Always succeeds: `scc` shows every notice itself once the agent has ended.
pub fn run() -> u8 {
    let event = io::read_to_string(io::stdin())
        .ok()
        .and_then(|text| serde_json::from_str::<HookEvent>(&text).ok());
    // Nobody sees the summariser, or Codex's side conversations, which have no transcript.
    let is_seen = event.is_some_and(|event| event.transcript_path.is_some())
        && std::env::var_os(SUMMARISER_VARIABLE).is_none();
    let lines: Vec<String> = client::request(SERVICE, &is_seen).unwrap_or_default();
    if !lines.is_empty() {
        // Both agents show a system message to the user, and keep it from the model.
        let _ = writeln!(
            io::stdout(),
            "{}",
            json!({ "systemMessage": lines.join("\n") })
        );
    }
    0
}
