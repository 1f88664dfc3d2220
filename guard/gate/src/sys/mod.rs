//! The only unsafe code: system calls that std and nix leave unsafe, behind owned, safe types.

#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod abi;
#[cfg(target_os = "linux")]
mod descriptors;
#[cfg(target_os = "linux")]
mod filter;
#[cfg(target_os = "linux")]
mod listener;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod reserved;

#[cfg(target_os = "linux")]
pub use descriptors::{
    adopt_inherited, borrow_from_process, receive_with_descriptors, terminal_columns,
};
#[cfg(target_os = "linux")]
pub use filter::install_filter;
#[cfg(target_os = "linux")]
pub use listener::{Call, ExecCall, Listener, Notification};
#[cfg(target_os = "linux")]
pub use process::{
    ChildSession, Credentials, assume_on_this_thread, forgo_tracing, fork, reap, reset_signal,
    start_as_dependant,
};
#[cfg(target_os = "linux")]
pub use reserved::{ask_for_socket, probe};

/// Makes a write to a closed pipe fail with an error, where it would otherwise end the process.
pub fn ignore_sigpipe() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
}
