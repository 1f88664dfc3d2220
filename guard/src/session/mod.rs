//! Helpers that run beside the agent. They have none of the guard's authority.

pub mod conversation;
pub mod dev;
pub mod git_remote;
pub mod relay;
