//! The exec gate: a supervisor that the kernel asks before every exec in a process tree.

pub mod client;
#[cfg(target_os = "linux")]
mod doorway;
