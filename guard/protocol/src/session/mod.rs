//! What the host and the helpers beside the agent say to each other, with a module for each helper.
//!
//! A request comes from a process that the agent controls, so the host must not trust it.

pub mod conversation;
pub mod dev;
pub mod git_remote;
pub mod handoff;
pub mod missing_tool;
pub mod notices;
pub mod relay;
pub mod status_line;
pub mod terminal;
pub mod terminfo;
