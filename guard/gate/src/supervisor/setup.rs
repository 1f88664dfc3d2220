//! What a supervisor does before any command runs.

use std::fs::{self, File};
use std::io::{self, Read};
use std::process::exit;

use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, getpid};

use crate::failure::{Failure, OrFail};
use crate::inspect::Caller;
use crate::sys::{self, Listener};

/// Finds out, on a child of our own, whether this system lets a supervisor see its processes.
pub fn probe() -> Result<(), Failure> {
    let own_entry = fs::read_link("/proc/self").cannot("read /proc")?;
    if own_entry.to_str() != Some(&getpid().to_string()) {
        return Err(Failure("/proc belongs to another PID namespace".to_owned()));
    }

    sys::reset_signal(Signal::SIGCHLD);
    let (mut done, tell_done) = io::pipe().cannot("start a process")?;
    let ForkResult::Parent { child } = sys::fork().cannot("start a process")? else {
        drop(tell_done);
        let _ = done.read(&mut [0]);
        exit(0);
    };
    let memory = File::open(Caller { thread: child }.entry("mem"));
    drop(tell_done);
    waitpid(child, None).cannot("wait for a process")?;
    memory
        .map(drop)
        .cannot("read a child's memory, which needs kernel.yama.ptrace_scope to be 0 or 1")
}

/// Puts the supervisor's memory and descriptors out of its commands' reach.
pub fn hide() -> Result<(), Failure> {
    prctl::set_dumpable(false).cannot("hide the supervisor")
}

/// Gates all that the supervisor itself starts from now on.
pub fn gate_own_queries() -> Result<Listener, Failure> {
    sys::install_filter()
        .and_then(Listener::new)
        .cannot("install the exec gate's seccomp filter")
}
