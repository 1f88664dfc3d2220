//! Hand-off: when a conversation's context fills, a fresh one continues from a document.
//!
//! The `attendant` is the agent's parent. Wherever the agent pauses between tool calls or turns,
//! its `hook` calls the attendant and holds the agent until there is an answer. The `gauge` says
//! from the `transcript` whether it is time. If so, the `author` has the document written and
//! stored by the host, and only then does the attendant replace the agent, with one that
//! gets the document as a `letter`.

#[cfg(target_os = "linux")]
pub mod attendant;
#[cfg(target_os = "linux")]
mod author;
#[cfg(target_os = "linux")]
mod excerpt;
#[cfg(target_os = "linux")]
mod gauge;
#[cfg(target_os = "linux")]
pub mod hook;
#[cfg(target_os = "linux")]
mod letter;
#[cfg(target_os = "linux")]
mod transcript;
