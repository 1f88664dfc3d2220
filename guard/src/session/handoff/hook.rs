//! `scc-guard handoff`: the hook through which an agent tells its runner that it has paused.
//! It also brings Codex the document that it starts from.

use std::io::{self, BufReader, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::PathBuf;

use nix::unistd::{getppid, getsid};
use scc_protocol::channel;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::excerpt::{clip, text_of};
use super::handoff_file;
use crate::entry::MAX_INPUT_BYTES;

/// The name of the runner's abstract socket.
pub(super) const SOCKET_VARIABLE: &str = "SCC_HANDOFF_SOCKET";
const MAX_LATEST_BYTES: usize = 8000;

/// One connection carries one call. A [`Pause`] may be answered with a message for the user.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Call {
    Pause(Pause),
    /// From the status line: the size of the window that Claude Code really uses.
    Window(u64),
    Subagent {
        id: String,
        is_running: bool,
    },
}

/// The agent waits for the hook, and none of its tool calls is running.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pause {
    pub conversation: String,
    pub transcript: PathBuf,
    pub directory: Option<PathBuf>,
    pub moment: Moment,
    /// The model's window, if the agent names it. The agent may use less.
    pub model_window: Option<u64>,
    /// What has just happened, which the transcript may not have yet.
    pub latest: String,
    /// The developer has switched permission prompts or plan mode on. A successor would have
    /// neither.
    pub is_supervised: bool,
    /// The process session of the agent. An agent that is run as a command has another.
    pub process_session: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Moment {
    /// Claude Code has the results of all the calls that the model made.
    AfterCalls,
    /// Codex is about to run a command, which need not be the first that the model asked for.
    BeforeCall,
    EndOfTurn,
}

/// Always succeeds: without a runner, the conversation just goes on.
pub fn run() -> u8 {
    let mut input = Vec::new();
    let _ = io::stdin()
        .lock()
        .take(MAX_INPUT_BYTES)
        .read_to_end(&mut input);
    let event: Value = serde_json::from_slice(&input).unwrap_or_default();
    let answer = match event["hook_event_name"].as_str() {
        Some(name @ "UserPromptSubmit") => handoff_file::named_in(&text_of(&event["prompt"]))
            .map(|text| json!({ "hookSpecificOutput": { "hookEventName": name, "additionalContext": text } })),
        _ => call_runner(&event).map(|message| json!({ "systemMessage": message })),
    };
    if let Some(answer) = answer {
        let _ = writeln!(io::stdout(), "{answer}");
    }
    0
}

fn call_runner(event: &Value) -> Option<String> {
    let runner = connect()?;
    channel::send(
        &runner,
        &call_for(event, getsid(Some(getppid())).ok()?.as_raw())?,
    )
    .ok()?;
    channel::receive(BufReader::new(runner)).ok()?
}

/// Tells the runner, if there is one, and does not wait.
pub fn report_window(tokens: u64) {
    let _ = connect().map(|runner| channel::send(runner, &Call::Window(tokens)));
}

fn connect() -> Option<UnixStream> {
    UnixStream::connect_addr(
        &SocketAddr::from_abstract_name(std::env::var(SOCKET_VARIABLE).ok()?).ok()?,
    )
    .ok()
}

fn call_for(event: &Value, process_session: i32) -> Option<Call> {
    let name = event["hook_event_name"].as_str()?;
    if let Some(id) = event["agent_id"].as_str() {
        return Some(Call::Subagent {
            id: id.to_owned(),
            is_running: name != "SubagentStop",
        });
    }
    let (moment, latest) = match name {
        "PostToolBatch" => {
            let describe = |call: &Value| {
                let input = call["tool_input"].to_string();
                let result = text_of(&call["tool_response"]);
                format!(
                    "The last call, {}, gave: {}\n",
                    clip(&input, 500),
                    clip(&result, 1500)
                )
            };
            (
                Moment::AfterCalls,
                event["tool_calls"]
                    .as_array()?
                    .iter()
                    .map(describe)
                    .collect(),
            )
        }
        "PreToolUse" => (
            Moment::BeforeCall,
            format!(
                "This call was next, and has not run: {}",
                event["tool_input"]
            ),
        ),
        // The agent is waiting for that work to wake it.
        "Stop"
            if event["background_tasks"]
                .as_array()
                .is_some_and(|tasks| !tasks.is_empty()) =>
        {
            return None;
        }
        "Stop" => {
            let words = text_of(&event["last_assistant_message"]);
            (
                Moment::EndOfTurn,
                format!("The turn has ended, with this message to the developer:\n\n{words}"),
            )
        }
        _ => return None,
    };
    Some(Call::Pause(Pause {
        conversation: event["session_id"].as_str()?.to_owned(),
        // Codex's hidden side conversations have no transcript.
        transcript: event["transcript_path"].as_str()?.into(),
        directory: event["cwd"].as_str().map(PathBuf::from),
        moment,
        model_window: event["context_window"]["context_window_size"].as_u64(),
        latest: clip(&latest, MAX_LATEST_BYTES).into_owned(),
        is_supervised: event["permission_mode"]
            .as_str()
            .is_some_and(|mode| mode != "bypassPermissions"),
        process_session,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_idle_main_conversation_pauses() {
        let call = |key: &str, value: Value| {
            call_for(
                &json!({ "hook_event_name": "Stop", "session_id": "a", "transcript_path": "/a", key: value }),
                1,
            )
        };
        assert!(matches!(
            call("background_tasks", json!([])),
            Some(Call::Pause(_))
        ));
        assert_eq!(call("background_tasks", json!([{ "type": "shell" }])), None);
        for (mode, is_supervised) in [
            ("plan", true),
            ("default", true),
            ("bypassPermissions", false),
        ] {
            let pause = call("permission_mode", json!(mode));
            assert!(
                matches!(pause, Some(Call::Pause(pause)) if pause.is_supervised == is_supervised),
                "{mode}"
            );
        }
        assert_eq!(call("transcript_path", Value::Null), None);
        assert_eq!(
            call("agent_id", json!("b")),
            Some(Call::Subagent {
                id: "b".into(),
                is_running: true
            })
        );
    }
}
