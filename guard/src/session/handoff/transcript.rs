//! How full a conversation's context is, from the end of either agent's transcript.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use serde_json::Value;

/// How much of the end is searched, in turn. The cost never depends on the rest.
const TAILS: [u64; 4] = [64 << 10, 512 << 10, 4 << 20, 32 << 20];
const MARKERS: [&str; 3] = ["\"usage\"", "\"token_count\"", "\"compact_boundary\""];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub tokens: u64,
    /// Codex names its window.
    pub window: Option<u64>,
    /// Where the record ends in the file, which tells one of the model's replies from the next.
    pub position: u64,
    pub awaits_tools: bool,
}

/// The latest reading. A line that is not yet whole does not parse, and so is passed over.
pub fn latest_reading(transcript: &Path) -> io::Result<Option<Reading>> {
    let file = File::open(transcript)?;
    let length = file.metadata()?.len();
    for size in TAILS {
        let mut tail = vec![0; size.min(length) as usize];
        file.read_exact_at(&mut tail, length.saturating_sub(size))?;
        let mut end = length;
        for line in tail.rsplit(|&byte| byte == b'\n') {
            if let Some(reading) = reading_in(line, end) {
                return Ok(Some(reading));
            }
            end = end.saturating_sub(line.len() as u64 + 1);
        }
        if size >= length {
            break;
        }
    }
    Ok(None)
}

fn reading_in(line: &[u8], position: u64) -> Option<Reading> {
    MARKERS
        .iter()
        .find_map(|marker| memmem::find(line, marker.as_bytes()))?;
    let record: Value = serde_json::from_slice(line).ok()?;
    let reading = Reading {
        tokens: 0,
        window: None,
        position,
        awaits_tools: false,
    };
    match record["type"].as_str()? {
        "assistant" if record["isSidechain"] != true => {
            let message = &record["message"];
            let parts = [
                "input_tokens",
                "cache_creation_input_tokens",
                "cache_read_input_tokens",
            ];
            let tokens = parts
                .iter()
                .filter_map(|part| message["usage"][part].as_u64())
                .fold(0, u64::saturating_add);
            // The records that Claude Code makes up for errors count nothing.
            (tokens > 0).then_some(Reading {
                tokens,
                awaits_tools: message["stop_reason"] == "tool_use",
                ..reading
            })
        }
        "system" if record["subtype"] == "compact_boundary" => Some(reading),
        "event_msg" if record["payload"]["type"] == "token_count" => {
            let info = &record["payload"]["info"];
            let tokens = info["last_token_usage"]["total_tokens"].as_u64()?;
            Some(Reading {
                tokens,
                window: info["model_context_window"].as_u64(),
                ..reading
            })
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"{"type":"assistant","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":20}}}"#;

    fn tokens_after(rest: &str) -> Option<u64> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), format!("{REPLY}\n{rest}")).unwrap();
        latest_reading(file.path())
            .unwrap()
            .map(|reading| reading.tokens)
    }

    #[test]
    fn the_latest_whole_reply_of_the_main_conversation_counts() {
        for passed_over in [
            r#"{"type":"assistant","message":{"usage":{"input_tokens":99"#,
            r#"{"type":"assistant","isSidechain":true,"message":{"usage":{"input_tokens":99}}}"#,
            r#"{"type":"assistant","message":{"usage":{"input_tokens":0}}}"#,
            r#"{"type":"event_msg","payload":{"type":"token_count","info":null}}"#,
            &format!(
                "{{\"type\":\"user\",\"message\":\"{}\"}}\n",
                "x".repeat(1 << 20)
            ),
        ] {
            assert_eq!(tokens_after(passed_over), Some(21));
        }
    }

    #[test]
    fn compaction_empties_the_context() {
        assert_eq!(
            tokens_after(r#"{"type":"system","subtype":"compact_boundary"}"#),
            Some(0)
        );
    }
}
