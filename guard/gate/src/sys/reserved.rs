//! The calls by which a process reaches the supervisor.
//!
//! They are `execveat` on a descriptor that cannot exist. A new system call number would not do:
//! a container's own filter fails unknown numbers before the gate's filter sees them.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr::null;

use libc::{c_char, c_int};
use nix::errno::Errno;

pub(super) const PROBE: c_int = -0x5cc0;
pub(super) const CONNECT: c_int = -0x5cc1;
/// The answer to `PROBE`. A real exec that returns gives only -1.
pub(super) const PRESENT: i64 = 0x5cc;

/// Whether a supervisor answers.
pub fn probe() -> bool {
    call(PROBE) == Ok(PRESENT)
}

/// Has the supervisor place a connected socket in this process.
pub fn ask_for_socket() -> io::Result<OwnedFd> {
    let descriptor = c_int::try_from(call(CONNECT)?).map_err(io::Error::other)?;
    // SAFETY: the supervisor has just created this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

fn call(which: c_int) -> nix::Result<i64> {
    let nothing = null::<c_char>();
    loop {
        // SAFETY: with no gate, the kernel rejects the null path and changes nothing.
        match Errno::result(unsafe {
            libc::syscall(libc::SYS_execveat, which, nothing, nothing, nothing, 0)
        }) {
            Err(Errno::EINTR) => {}
            result => return result,
        }
    }
}
