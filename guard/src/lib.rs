//! Judges the shell commands and git invocations of a coding agent against a policy.

pub mod channel;
pub mod cli;
pub mod entry;
pub mod event;
pub mod examples;
#[cfg(target_os = "linux")]
pub mod family;
pub mod gate;
pub mod generated;
pub mod hook;
pub mod inert_git;
#[cfg(target_os = "linux")]
mod locked;
pub mod policy;
pub mod process_tree;
pub mod rules;
pub mod session;
pub mod shell;
pub mod shim;
#[cfg(target_os = "linux")]
mod sys;
pub mod tools;
pub mod verdict;
