//! Helpers that run beside the agent. They have none of the guard's authority.

pub mod conversation;
pub mod dev;
pub mod git_remote;
pub mod handoff;
pub mod notices;
pub mod relay;
pub mod status_line;

use std::ffi::OsString;

/// Runs the helper that a link called `name` stands for, if it stands for one, and gives its exit
/// code.
pub fn run_as(name: &str, args: &[OsString]) -> Option<u8> {
    let main = match name {
        dev::PROGRAM => dev::main,
        scc_protocol::session::git_remote::PROGRAM => git_remote::main,
        _ => return None,
    };
    Some(main(
        &args
            .iter()
            .map(|arg| arg.to_string_lossy().into_owned())
            .collect::<Vec<_>>(),
    ))
}
