//! Hand-off: when a conversation's context fills, a fresh one continues from a document.
//!
//! The `runner` is the agent's parent. Wherever the agent pauses between tool calls or turns,
//! its `hook` calls the runner and holds the agent until there is an answer. `context_usage` says
//! from the `transcript` whether it is time. If so, the `author` has the document written and
//! stored by the host, and only then does the runner replace the agent, with one that
//! gets the document in a `handoff_file`.

#[cfg(target_os = "linux")]
mod author;
#[cfg(target_os = "linux")]
mod context_usage;
#[cfg(target_os = "linux")]
mod excerpt;
#[cfg(target_os = "linux")]
mod handoff_file;
#[cfg(target_os = "linux")]
pub mod hook;
#[cfg(target_os = "linux")]
pub mod runner;
#[cfg(target_os = "linux")]
mod transcript;
