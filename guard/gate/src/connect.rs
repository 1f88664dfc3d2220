//! The two ways to reach the supervisor: a reserved system call, and a socket of a sandbox's PID 1.

use std::fs;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use scc_protocol::policy::in_sandbox;

use crate::sys;

/// Whether a live supervisor judges this process's execs. It takes one system call.
pub fn in_force() -> bool {
    sys::probe()
}

pub fn connect() -> io::Result<UnixStream> {
    match sys::ask_for_socket() {
        Ok(socket) => Ok(socket.into()),
        // A sandbox that runs on shims alone still has a supervisor to take its reports.
        Err(_) if in_sandbox() => connect_to_init(),
        Err(_) => Err(io::Error::other("this process does not run under it")),
    }
}

/// An abstract name cannot be unlinked or replaced. Containers can share a network namespace, and
/// with it such names, so this one holds the number of the PID namespace.
pub fn init_address() -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!(
        "scc-guard/{}",
        fs::metadata("/proc/self/ns/pid")?.ino()
    ))
}

pub fn connect_to_init() -> io::Result<UnixStream> {
    let socket = UnixStream::connect_addr(&init_address()?)?;
    match getsockopt(&socket, PeerCredentials)?.pid() {
        1 => Ok(socket),
        _ => Err(io::Error::other(
            "a process other than PID 1 answers in its place",
        )),
    }
}
