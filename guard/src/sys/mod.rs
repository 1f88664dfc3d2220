//! The only unsafe code: system calls that neither std nor nix wraps, behind owned, safe types.

#![allow(unsafe_code)]

mod reserved;

pub use reserved::{ask_for_socket, knock};
