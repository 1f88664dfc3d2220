//! The exec gate: a supervisor that the kernel asks before every exec in a process tree.
//!
//! A command puts itself under a seccomp filter and hands the filter's listener to the supervisor
//! (`entrance`). For each exec, the supervisor works out what would run (`inspect`), asks the
//! rules, and lets the call proceed or fails it (`supervisor`). With no supervisor, every exec fails.

pub mod client;
#[cfg(target_os = "linux")]
mod command_line;
#[cfg(target_os = "linux")]
mod doorway;
#[cfg(target_os = "linux")]
mod entrance;
#[cfg(target_os = "linux")]
mod failure;
#[cfg(target_os = "linux")]
mod inspect;
#[cfg(target_os = "linux")]
mod supervisor;

#[cfg(target_os = "linux")]
pub use command_line::main;
