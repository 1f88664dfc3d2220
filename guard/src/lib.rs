//! Judges the shell commands and git invocations of a coding agent against a policy.

pub mod channel;
pub mod event;
pub mod gate;
pub mod generated;
pub mod inert_git;
pub mod policy;
pub mod rules;
pub mod session;
pub mod shell;
#[cfg(target_os = "linux")]
mod sys;
pub mod verdict;
