//! `scc-guard hook`: the PreToolUse hook of Claude Code and Codex.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use scc_gate::client;
use scc_protocol::event::{Judged, Layer};
use scc_protocol::policy::Policy;
use scc_protocol::verdict::Verdict;
use scc_rules::{Context, Subject, judge, patched_files, workspace_around};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::entry::{Guard, MAX_INPUT_BYTES, announce, current_directory};

/// The parts of an event that the guard reads.
#[derive(Debug, Deserialize)]
pub struct HookEvent {
    hook_event_name: Option<String>,
    tool_name: String,
    #[serde(default)]
    tool_input: ToolInput,
    cwd: Option<PathBuf>,
    tool_use_id: Option<String>,
}

/// Other tools may use these names for values of any type.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ToolInput {
    command: Value,
    file_path: Value,
    notebook_path: Value,
}

impl HookEvent {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(json)
            .map_err(|error| format!("the hook's input is not a PreToolUse event: {error}"))
    }

    /// The strictest verdict on what the tool call would run or write, and what that verdict is
    /// about.
    pub fn judge(&self, policy: &Policy, context: &Context) -> (Verdict, &str) {
        let Some(subjects) = self.subjects() else {
            return (
                Verdict::failure(format!(
                    "the {} call does not say what it runs or writes",
                    self.tool_name
                )),
                "",
            );
        };
        let verdicts = subjects
            .into_iter()
            .map(|(subject, text)| (judge(policy, subject, context), text));
        verdicts
            .max_by_key(|(verdict, _)| verdict.action())
            .unwrap_or((Verdict::Allow, ""))
    }

    fn subjects(&self) -> Option<Vec<(Subject<'_>, &str)>> {
        let ToolInput {
            command,
            file_path,
            notebook_path,
        } = &self.tool_input;
        let edit = |path| (Subject::Edit(Path::new(path)), path);
        Some(match self.tool_name.as_str() {
            _ if self
                .hook_event_name
                .as_ref()
                .is_some_and(|name| name != "PreToolUse") =>
            {
                Vec::new()
            }
            // A monitor may watch a socket instead of a command.
            "Monitor" if command.is_null() => Vec::new(),
            "Bash" | "Monitor" => command
                .as_str()
                .map(|text| vec![(Subject::Text(text), text)])?,
            "Write" | "Edit" | "MultiEdit" => vec![edit(file_path.as_str()?)],
            "NotebookEdit" => vec![edit(notebook_path.as_str()?)],
            "apply_patch" => patched_files(command.as_str()?).map(edit).collect(),
            _ => Vec::new(),
        })
    }
}

/// Silent when it allows: printing "allow" would skip the agent's own permission prompts.
pub fn run(policy_flag: Option<&Path>) -> u8 {
    let mut input = Vec::with_capacity(8192);
    let event = match io::stdin()
        .lock()
        .take(MAX_INPUT_BYTES)
        .read_to_end(&mut input)
    {
        Ok(length) if length as u64 == MAX_INPUT_BYTES => {
            Err("the hook's input is longer than 32 MiB".to_owned())
        }
        Ok(_) => HookEvent::parse(&input),
        Err(error) => Err(format!("cannot read the hook's input: {error}")),
    };
    match event
        .map_err(Verdict::failure)
        .and_then(|event| Ok((event, Guard::load(policy_flag)?)))
    {
        Ok((event, guard)) => respond(&event, guard),
        Err(failure) => announce(&failure, ""),
    }
}

fn respond(event: &HookEvent, mut guard: Guard) -> u8 {
    // The event's directory follows the agent's `cd`, but the project stays where it is.
    if let Some(project) = std::env::var_os("CLAUDE_PROJECT_DIR")
        && guard.loaded.policy.workspace.is_none()
    {
        guard.loaded.policy.set_workspace(workspace_around(
            project.as_ref(),
            std::env::home_dir().as_deref(),
        ));
    }
    let directory = event
        .cwd
        .clone()
        .filter(|cwd| cwd.is_absolute())
        .unwrap_or_else(current_directory);
    let (mut verdict, mut command) = event.judge(&guard.loaded.policy, &guard.context(&directory));
    if verdict != Verdict::Allow && guard.learn_hosts() {
        (verdict, command) = event.judge(&guard.loaded.policy, &guard.context(&directory));
    }
    if verdict == Verdict::Allow {
        return 0;
    }

    let receipt = client::report(Judged {
        layer: Layer::Hook,
        command: command.to_owned(),
        directory: Some(directory),
        verdict: verdict.clone(),
        skipped_hooks: None,
        call: event.tool_use_id.clone(),
    });
    if receipt.released {
        return 0;
    }
    if let Verdict::Warn(_) = verdict {
        let warning = verdict.to_string();
        let for_model = json!({"hookEventName": "PreToolUse", "additionalContext": warning});
        let _ = writeln!(
            io::stdout(),
            "{}",
            json!({"systemMessage": warning, "hookSpecificOutput": for_model})
        );
        return 0;
    }
    announce(&verdict, &(receipt.postscript + &guard.policy_note()))
}
