//! Has a model sum a conversation up, and the host store the document.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use scc_gate::client;
use scc_gate::sys::{self, ChildSession};
use scc_protocol::session::handoff::{
    Draft, MAX_SUMMARY_BYTES, PLAN_VARIABLE, Plan, SERVICE, SUMMARISER_VARIABLE,
};

use super::excerpt::{Excerpt, clip};
use super::handoff_file::HandoffFile;
use super::hook::{Moment, Pause, SOCKET_VARIABLE};

const INSTRUCTIONS: &str = include_str!("../../../../hooks/handoff/summarise.md");
/// Well within the time that the agent gives its hook.
const SUMMARY_TIMEOUT: Duration = Duration::from_mins(3);

/// Returns once the document is on the host's disk.
pub fn write(plan: &Plan, pause: &Pause, tokens: u64, window: u64) -> Result<HandoffFile, String> {
    let unreadable = |error: io::Error| format!("cannot read the transcript: {error}");
    let mut excerpt = Excerpt::of(&pause.transcript).map_err(unreadable)?;
    let request = format!("{excerpt}<now>\n{}\n</now>\n\n{INSTRUCTIONS}", pause.latest);
    let summary = summarise(plan, &request)?;

    // A tool's input or output may hold a secret, so none is copied into the document.
    let stopped = match pause.moment {
        Moment::AfterCalls => {
            "In the middle of a turn. Every call had returned, and the summary has their results."
        }
        Moment::BeforeCall => "In the middle of a turn. The call that was next has not run.",
        Moment::EndOfTurn => &pause.latest,
    };
    let mut summary = format!(
        "{}\n\n## Where It Stopped\n\n{stopped}\n",
        clip(&summary, MAX_SUMMARY_BYTES / 2)
    );
    let later = excerpt.later_prompts().map_err(unreadable)?;
    if !later.is_empty() {
        summary += &format!(
            "\n## Unanswered Messages From the Developer\n\n{}\n",
            later.join("\n\n")
        );
    }
    let summary = clip(&summary, MAX_SUMMARY_BYTES).into_owned();
    let conversation = pause.conversation.clone();
    let directory = pause.directory.clone();
    let filed = client::request(
        SERVICE,
        &Draft {
            conversation,
            directory,
            tokens,
            window,
            summary,
        },
    )?;
    HandoffFile::write(&filed)
        .map_err(|error| format!("cannot copy the document to a temporary file: {error}"))
}

fn summarise(plan: &Plan, request: &str) -> Result<String, String> {
    let (program, args) = plan
        .summariser
        .split_first()
        .ok_or("there is no summariser")?;
    let mut command = Command::new(program);
    // Away from the project, it loads none of the project's instructions, hooks or servers.
    command
        .args(args)
        .current_dir("/")
        .env(SUMMARISER_VARIABLE, "1");
    for name in plan
        .first_only
        .iter()
        .map(String::as_str)
        .chain([PLAN_VARIABLE, SOCKET_VARIABLE])
    {
        command.env_remove(name);
    }
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let failed = |error: io::Error| format!("cannot run the summariser: {error}");
    let mut child = sys::start_as_dependant(&mut command, ChildSession::Own).map_err(failed)?;

    let group = Pid::from_raw(child.id().cast_signed());
    let stdin = child.stdin.take();
    let (running, ended) = mpsc::channel::<()>();
    let output = std::thread::scope(|scope| {
        // If it stops reading, its exit status says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(request.as_bytes())));
        scope.spawn(move || {
            if ended.recv_timeout(SUMMARY_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                let _ = killpg(group, Signal::SIGKILL);
            }
        });
        let _running = running;
        child.wait_with_output()
    });

    let output = output.map_err(failed)?;
    let [answer, complaint] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if output.status.success() && !answer.trim().is_empty() {
        return Ok(answer.trim().to_owned());
    }
    let last_words = [&answer, &complaint]
        .into_iter()
        .find_map(|text| text.trim().lines().next_back());
    Err(format!(
        "the summariser gave no summary ({}): {}",
        output.status,
        clip(last_words.unwrap_or_default(), 300)
    ))
}
