//! What the supervisor and the host say to each other: one JSON object a line.
//!
//! Any byte stream carries it. In a sandbox that is the engine's attach stream to PID 1, which
//! works when the engine is in a VM and which no process under the gate can open.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::Event;
use crate::policy::HostPattern;

pub const VERSION: u32 = 1;

/// The longest line that either end accepts, in bytes.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// How often the host says something to a sandbox, if only [`ToSupervisor::Pulse`].
pub const PULSE: Duration = Duration::from_secs(1);

/// A sandbox is frozen after this many pulses in a row fail to come.
pub const MAX_MISSED_PULSES: u32 = 4;

/// The service that the supervisor asks before it refuses a command. Clients cannot reach it.
pub const ALLOW_ONCE: &str = "allow-once";

/// A service's answer, or why it has none.
pub type Answer = Result<Value, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToHost {
    /// The first message. Commands may join once it has arrived.
    Ready {
        version: u32,
        gate: GateState,
        /// The fingerprint of the policy in force.
        policy: String,
    },
    Event(Event),
    /// The body comes from a process under the gate, so the service must not trust it.
    Request {
        id: u64,
        service: String,
        body: Value,
    },
    /// Sent whenever the count has grown.
    MemoryKills(MemoryKills),
    /// The last message.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToSupervisor {
    Reply {
        id: u64,
        answer: Answer,
    },
    /// For the first command that joined, since an engine cannot signal an exec. As in `SIGTERM`.
    Signal {
        name: String,
    },
    /// Replaces the policy's list, after `scc network allow`.
    AllowedHosts(Vec<HostPattern>),
    /// The host is still there. A killed engine leaves a container running and its streams open.
    Pulse,
    /// Ends the sandbox, as the end of the stream does.
    Stop,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateState {
    InForce,
    /// The runtime cannot give the gate, and the policy accepts that.
    ShimsAlone {
        reason: String,
    },
    /// The runtime cannot give the gate, and the supervisor is about to exit.
    Unavailable {
        reason: String,
    },
}

/// The processes of a sandbox that the kernel has killed for lack of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryKills {
    /// Since the sandbox started.
    pub count: u64,
    /// Whether the sandbox has reached its own limit. If not, the whole machine ran out.
    pub at_limit: bool,
    /// What the files in `/dev/shm` take, which no kill frees.
    pub shared_memory_mb: u64,
}

/// The request to [`ALLOW_ONCE`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub rule: String,
    pub command: String,
    pub directory: String,
}

/// The answer of [`ALLOW_ONCE`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    /// What the developer passes to `scc allow-once`.
    pub id: String,
    /// The whole digest that the id abbreviates.
    pub fingerprint: String,
    /// Whether the developer had released the command. Asking uses the release up.
    pub granted: bool,
}

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    if line.len() > MAX_LINE_BYTES {
        Err(too_long())
    } else {
        Ok(line)
    }
}

pub fn send(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    output.write_all(&encode(message)?)
}

/// `None` at the end of the stream.
pub fn receive<T: DeserializeOwned>(input: impl BufRead) -> io::Result<Option<T>> {
    let mut line = Vec::new();
    input
        .take(MAX_LINE_BYTES as u64)
        .read_until(b'\n', &mut line)?;
    decode(&line)
}

/// Decodes what was read up to a newline, the end of the stream or [`MAX_LINE_BYTES`].
pub fn decode<T: DeserializeOwned>(line: &[u8]) -> io::Result<Option<T>> {
    match line.last() {
        Some(b'\n') => Ok(Some(serde_json::from_slice(line)?)),
        Some(_) if line.len() >= MAX_LINE_BYTES => Err(too_long()),
        _ => Ok(None),
    }
}

fn too_long() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the message is longer than 1 MiB",
    )
}
