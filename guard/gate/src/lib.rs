//! The exec gate: a supervisor that the kernel asks before every exec in a process tree.
//!
//! A command puts itself under a seccomp filter and hands the filter's listener to the supervisor
//! (`join`). For each exec, the supervisor works out what would run (`inspect`), asks the rules,
//! and lets the call proceed or fails it (`supervisor`). With no supervisor, every exec fails.
//!
//! `client` is how a process under the gate talks to the supervisor. `reaper`, `process_tree` and
//! `terminal` serve any process that runs an agent as its child. `sys` holds the unsafe code.

pub mod client;
#[cfg(target_os = "linux")]
mod command_line;
#[cfg(target_os = "linux")]
mod connect;
#[cfg(target_os = "linux")]
mod failure;
#[cfg(target_os = "linux")]
mod inspect;
#[cfg(target_os = "linux")]
mod join;
pub mod locked;
pub mod process_tree;
#[cfg(target_os = "linux")]
pub mod reaper;
#[cfg(target_os = "linux")]
mod supervisor;
pub mod sys;
pub mod terminal;
#[cfg(target_os = "linux")]
mod terminfo;

#[cfg(target_os = "linux")]
pub use command_line::main;
