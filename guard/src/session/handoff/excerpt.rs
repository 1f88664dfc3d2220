//! The part of a transcript that a summariser gets: what the developer said, and the latest work.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use scc_protocol::session::handoff::MAX_SUMMARY_BYTES;
use serde_json::Value;

use super::handoff_file::is_handoff_text;

/// The opening prompt holds the goal, or the previous document, so it is kept whole.
const OPENING_BYTES: usize = MAX_SUMMARY_BYTES + (16 << 10);
const PROMPTS: usize = 40;
const PROMPT_BYTES: usize = 2000;
const STEPS: usize = 120;
const STEP_BYTES: usize = 1200;

/// It can be read again, and then takes in only what has been written since.
pub struct Excerpt {
    transcript: BufReader<File>,
    /// A line whose end has not been written yet.
    line: Vec<u8>,
    opening: Option<String>,
    prompts: VecDeque<String>,
    steps: VecDeque<String>,
}

enum Entry {
    Prompt(String),
    /// The document that the conversation began from.
    Document(String),
    Step(&'static str, String),
}

impl Excerpt {
    pub fn of(transcript: &Path) -> io::Result<Self> {
        let transcript = BufReader::with_capacity(256 << 10, File::open(transcript)?);
        let mut excerpt = Self {
            transcript,
            line: Vec::new(),
            opening: None,
            prompts: VecDeque::new(),
            steps: VecDeque::new(),
        };
        excerpt.read_on()?;
        Ok(excerpt)
    }

    /// What the developer has said since the last call.
    pub fn later_prompts(&mut self) -> io::Result<Vec<String>> {
        self.prompts.clear();
        self.read_on()?;
        Ok(self.prompts.drain(..).collect())
    }

    fn read_on(&mut self) -> io::Result<()> {
        while self.transcript.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            let record = serde_json::from_slice(&self.line).unwrap_or_default();
            self.line.clear();
            entries(&record)
                .into_iter()
                .for_each(|entry| self.take_in(entry));
        }
        Ok(())
    }

    fn take_in(&mut self, entry: Entry) {
        let (speaker, text) = match entry {
            Entry::Prompt(text) if self.opening.is_none() => {
                return self.opening = Some(clip(&text, OPENING_BYTES).into_owned());
            }
            Entry::Document(text) => {
                return self.opening = Some(clip(&text, OPENING_BYTES).into_owned());
            }
            Entry::Prompt(text) => {
                keep_latest(
                    &mut self.prompts,
                    PROMPTS,
                    clip(&text, PROMPT_BYTES).into_owned(),
                );
                ("developer", text)
            }
            Entry::Step(speaker, text) => (speaker, text),
        };
        keep_latest(
            &mut self.steps,
            STEPS,
            format!("[{speaker}] {}", clip(&text, STEP_BYTES)),
        );
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |texts: &VecDeque<String>| {
            texts
                .iter()
                .map(|text| format!("{text}\n\n"))
                .collect::<String>()
        };
        writeln!(
            formatter,
            "<opening>\n{}\n</opening>",
            self.opening.as_deref().unwrap_or_default()
        )?;
        writeln!(
            formatter,
            "<later-requests>\n{}</later-requests>",
            joined(&self.prompts)
        )?;
        writeln!(
            formatter,
            "<latest-work>\n{}</latest-work>",
            joined(&self.steps)
        )
    }
}

fn keep_latest(texts: &mut VecDeque<String>, most: usize, text: String) {
    if texts.len() == most {
        texts.pop_front();
    }
    texts.push_back(text);
}

fn entries(record: &Value) -> Vec<Entry> {
    let content = &record["message"]["content"];
    match record["type"].as_str().unwrap_or_default() {
        _ if record["isSidechain"] == true || record["isMeta"] == true => Vec::new(),
        // Typed while Claude Code was busy.
        "queue-operation" if record["operation"] == "enqueue" => {
            Vec::from_iter(prompt(text_of(&record["content"])))
        }
        "user" if content.is_string() => Vec::from_iter(prompt(text_of(content))),
        role @ ("user" | "assistant") => content
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|block| claude_entry(role, block))
            .collect(),
        "attachment" => Vec::from_iter(document(text_of(
            &record["attachment"]["content"]["file"]["content"],
        ))),
        "response_item" => Vec::from_iter(codex_entry(&record["payload"])),
        _ => Vec::new(),
    }
}

fn claude_entry(role: &str, block: &Value) -> Option<Entry> {
    match (role, block["type"].as_str()?) {
        ("user", "text") => prompt(text_of(&block["text"])),
        (_, "text") => Some(Entry::Step("agent", text_of(&block["text"]))),
        (_, "tool_use") => Some(Entry::Step(
            "call",
            format!("{} {}", text_of(&block["name"]), block["input"]),
        )),
        (_, "tool_result") => Some(Entry::Step("result", text_of(&block["content"]))),
        _ => None,
    }
}

fn codex_entry(item: &Value) -> Option<Entry> {
    match (item["type"].as_str()?, item["role"].as_str()) {
        ("message", Some("user")) => prompt(text_of(&item["content"])),
        ("message", Some("developer")) => document(text_of(&item["content"])),
        ("message", Some("assistant")) => Some(Entry::Step("agent", text_of(&item["content"]))),
        ("function_call" | "custom_tool_call", _) => {
            let input = item.get("input").unwrap_or(&item["arguments"]);
            Some(Entry::Step(
                "call",
                format!("{} {}", text_of(&item["name"]), text_of(input)),
            ))
        }
        ("function_call_output" | "custom_tool_call_output", _) => {
            Some(Entry::Step("result", text_of(&item["output"])))
        }
        _ => None,
    }
}

/// Both agents file their own notes as the user's, and a fresh conversation gets those anew.
fn prompt(text: String) -> Option<Entry> {
    let notes = [
        "<environment_context>",
        "# AGENTS.md instructions",
        "<local-command-",
        "<task-notification>",
    ];
    let is_note = text.is_empty() || notes.iter().any(|note| text.starts_with(note));
    (!is_note).then_some(Entry::Prompt(text))
}

fn document(text: String) -> Option<Entry> {
    is_handoff_text(&text).then_some(Entry::Document(text))
}

/// The text of a string, or of a list of content blocks.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect::<Vec<_>>()
            .join("\n"),
        other => other.to_string(),
    }
}

/// Leaves out the middle, since the end of a command's output says how it went.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    const GAP: &str = " […] ";
    if text.len() <= most {
        return text.into();
    }
    let half = most.saturating_sub(GAP.len()) / 2;
    let start = text.floor_char_boundary(half);
    let end = text.ceil_char_boundary(text.len() - half);
    [&text[..start], GAP, &text[end..]].concat().into()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    #[test]
    fn early_requests_outlast_a_long_turn_and_a_half_written_line_is_finished_later() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        for text in ["the goal", "a constraint"] {
            writeln!(
                file,
                "{}",
                json!({ "type": "user", "message": { "content": text } })
            )
            .unwrap();
        }
        for step in 0..500 {
            let content = [
                json!({ "type": "tool_result", "content": format!("{}step {step}.", "é".repeat(5000)) }),
            ];
            writeln!(
                file,
                "{}",
                json!({ "type": "user", "message": { "content": content } })
            )
            .unwrap();
        }
        write!(
            file,
            r#"{{"type":"queue-operation","operation":"enqueue","content":"wait"#
        )
        .unwrap();

        let mut excerpt = Excerpt::of(file.path()).unwrap();
        let text = excerpt.to_string();
        assert!(
            ["the goal", "a constraint", "step 499."]
                .iter()
                .all(|kept| text.contains(kept))
        );
        assert!(!text.contains("step 1.") && text.len() < 160_000);

        writeln!(file, r#" for me"}}"#).unwrap();
        assert_eq!(excerpt.later_prompts().unwrap(), ["wait for me"]);
    }
}
