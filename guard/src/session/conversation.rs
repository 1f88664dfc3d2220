//! The `UserPromptSubmit` hook, which tells the host what conversation there is to resume.

use std::io;

use scc_gate::client;
use scc_protocol::session::conversation::{Prompted, SERVICE};
use scc_protocol::session::handoff::SUMMARISER_VARIABLE;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// Only this much of a prompt is sent, which is enough for a title.
const PROMPT_BYTES: usize = 4096;

#[derive(Deserialize)]
struct HookEvent {
    session_id: String,
    transcript_path: Option<String>,
    #[serde(default)]
    prompt: String,
}

/// Always succeeds in silence: a failure would hold up the prompt, and output would reach the
/// model.
pub fn run() -> u8 {
    if let Some(prompted) = io::read_to_string(io::stdin())
        .ok()
        .as_deref()
        .and_then(prompted)
        && std::env::var_os(SUMMARISER_VARIABLE).is_none()
    {
        let _ = client::request::<IgnoredAny>(SERVICE, &prompted);
    }
    0
}

fn prompted(event: &str) -> Option<Prompted> {
    let HookEvent {
        session_id,
        transcript_path,
        mut prompt,
    } = serde_json::from_str(event).ok()?;
    // Codex's hidden side conversations have no transcript.
    transcript_path?;
    prompt.truncate(prompt.floor_char_boundary(PROMPT_BYTES));
    Some(Prompted {
        conversation: session_id,
        prompt,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_conversation_with_a_transcript_is_reported() {
        let kept = prompted(
            r#"{"session_id": "a", "transcript_path": "/a.jsonl", "prompt": "hi", "cwd": "/"}"#,
        );
        assert_eq!(
            kept,
            Some(Prompted {
                conversation: "a".into(),
                prompt: "hi".into()
            })
        );
        assert_eq!(
            prompted(r#"{"session_id": "b", "transcript_path": null, "prompt": "Make a title"}"#),
            None
        );
    }
}
