//! What `scc` and `scc-guard` must agree on, written once for both.
//!
//! The host writes a [`policy`], and the guard answers each command with a [`verdict`]. The
//! supervisor sends each [`event`] to the host over the [`channel`], which also carries the
//! requests of the helpers in [`session`]. The other modules hold what both programs must do alike:
//! which directories count as [`generated`], which [`tools`] have a shim, how to run [`inert_git`],
//! and how to [`escape`] text for a terminal.

#![forbid(unsafe_code)]

pub mod channel;
pub mod escape;
pub mod event;
pub mod generated;
pub mod inert_git;
pub mod policy;
pub mod session;
pub mod tools;
pub mod verdict;

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// The exit code that a shell would report for a child, which is 128 plus the signal for a killed
/// one.
pub fn exit_code(status: ExitStatus) -> u8 {
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .map_or(u8::MAX, |code| code as u8)
}
