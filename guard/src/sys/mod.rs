//! The only unsafe code: system calls that std and nix leave unsafe, behind owned, safe types.

#![allow(unsafe_code)]

mod abi;
mod descriptors;
mod filter;
mod listener;
mod process;
mod reserved;

pub use descriptors::{adopt_inherited, borrow_from_process, receive_with_descriptors, terminal_columns};
pub use filter::install_filter;
pub use listener::{Call, ExecCall, Listener, Notification};
pub use process::{
    Credentials, Standing, assume_on_this_thread, forgo_tracing, fork, reap, reset_signal, start_as_dependant,
};
pub use reserved::{ask_for_socket, knock};
