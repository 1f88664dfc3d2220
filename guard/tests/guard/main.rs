//! The guard, tested through its library and its binary.

#[cfg(target_os = "linux")]
mod gate;
mod rules;
mod shell;
