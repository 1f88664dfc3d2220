//! What a process can ask of the supervisor above it.
//!
//! The way in is a system call that only the gate's filter answers, so no variable or path can
//! stand in for a gate. On systems other than Linux there is never one.

use std::io::{self, BufReader};

use scc_protocol::channel::{self, Answer};
use scc_protocol::event::Judged;
use scc_protocol::policy::{Loaded, in_sandbox};
use scc_protocol::session::missing_tool;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[cfg(target_os = "linux")]
use super::connect::connect;
#[cfg(target_os = "linux")]
pub use super::connect::in_force;

#[cfg(not(target_os = "linux"))]
pub fn in_force() -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
fn connect() -> io::Result<std::os::unix::net::UnixStream> {
    Err(io::ErrorKind::Unsupported.into())
}

/// One connection carries one question and one [`Answer`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Question {
    /// Opens the exchange in `join`, and has no `Answer`.
    Join(Role),
    Policy,
    Report(Judged),
    LastRefusal,
    RefusalCount,
    Service {
        name: String,
        body: Value,
    },
}

/// Why a command joins a sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    /// The agent, or a command or shell of the developer's. The host's signals go to the first.
    Command,
    /// Something that the host runs for itself, such as a relay.
    Helper,
}

/// What becomes of a reported refusal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// The developer has released the command, so let it run.
    pub released: bool,
    /// Whole lines to print after the refusal, on how the developer can release it.
    pub postscript: String,
}

/// The policy that the supervisor fixed at its start.
pub fn policy() -> Result<Loaded, String> {
    let (policy, path) = ask(&Question::Policy)?;
    Ok(Loaded {
        policy,
        path,
        problem: None,
        in_sandbox: in_sandbox(),
    })
}

/// Has the supervisor audit a verdict of the hook, or of a shim where no gate is in force.
/// With no supervisor to hear it, nothing is recorded and nothing is released.
pub fn report(mut judged: Judged) -> Receipt {
    // Escaping can make one byte six, and the audit log keeps only the start of a command.
    judged.command.truncate(
        judged
            .command
            .floor_char_boundary(channel::MAX_LINE_BYTES / 8),
    );
    ask(&Question::Report(judged)).unwrap_or_default()
}

/// The text of the refusal, if the gate is why this process's last exec failed.
///
/// The supervisor leaves it to `scc-guard` to print the text and exit 2.
pub fn last_refusal() -> Option<String> {
    ask(&Question::LastRefusal).ok().flatten()
}

/// How many commands have been refused in this session.
pub fn refusal_count() -> Option<usize> {
    ask(&Question::RefusalCount).ok()
}

/// Calls a service of the host, and waits for as long as it takes.
pub fn request<T: DeserializeOwned>(service: &str, body: &impl Serialize) -> Result<T, String> {
    let body = serde_json::to_value(body).map_err(|error| error.to_string())?;
    ask(&Question::Service {
        name: service.to_owned(),
        body,
    })
}

/// Tells the host of a program that the sandbox lacks.
pub fn report_missing_tool(program: &str) {
    // A session with no such service has nobody to tell.
    let _ = request::<IgnoredAny>(missing_tool::SERVICE, &program);
}

fn ask<T: DeserializeOwned>(question: &Question) -> Result<T, String> {
    let exchange = || -> io::Result<Answer> {
        let socket = connect()?;
        channel::send(&socket, question)?;
        channel::receive(BufReader::new(socket))?.ok_or(io::ErrorKind::UnexpectedEof.into())
    };
    let answer =
        exchange().map_err(|error| format!("cannot reach scc's supervisor: {error}"))??;
    serde_json::from_value(answer)
        .map_err(|error| format!("cannot read the answer of scc's supervisor: {error}"))
}
