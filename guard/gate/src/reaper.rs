//! Waits for children and adopted orphans to end, and forwards signals to them.

use std::process::ExitStatus;

use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{Pid, getpid, getsid};

use crate::sys;

const FORWARDED: [Signal; 7] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
];

pub enum ChildEvent {
    Ended(Pid, ExitStatus),
    /// `sender` is `None` for the kernel, and 0 for a process outside the PID namespace.
    Signalled {
        signal: Signal,
        sender: Option<Pid>,
    },
}

/// Belongs to the main thread, which is the one that orphans pass to.
pub struct Reaper(SignalFd);

impl Reaper {
    /// Call this before any thread starts, so that they all leave these signals to it.
    pub fn new() -> nix::Result<Self> {
        sys::reset_signal(Signal::SIGCHLD);
        let signals: SigSet = FORWARDED.into_iter().chain([Signal::SIGCHLD]).collect();
        signals.thread_block()?;
        SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC).map(Self)
    }

    pub fn wait(&self) -> ChildEvent {
        loop {
            if let Some((child, status)) = sys::reap() {
                return ChildEvent::Ended(child, status);
            }
            if let Ok(Some(details)) = self.0.read_signal()
                && let Ok(signal) = Signal::try_from(details.ssi_signo as i32)
                && signal != Signal::SIGCHLD
            {
                let sender = (details.ssi_code != libc::SI_KERNEL)
                    .then(|| Pid::from_raw(details.ssi_pid as i32));
                return ChildEvent::Signalled { signal, sender };
            }
        }
    }

    /// Waits for a child in this process group, and passes on the signals that would miss it.
    /// `on_signal` hears of each one that is passed on.
    pub fn wait_for(&self, child: Pid, mut on_signal: impl FnMut(Signal)) -> ExitStatus {
        loop {
            match self.wait() {
                ChildEvent::Ended(process, status) if process == child => return status,
                ChildEvent::Signalled { signal, sender } if misses_child(signal, sender, child) => {
                    on_signal(signal);
                    let _ = kill(child, signal);
                }
                _ => {}
            }
        }
    }
}

/// The child shares our process group, so it already has what the terminal sends, and what it
/// sends to the group itself. A hang-up goes to the session's leader alone.
fn misses_child(signal: Signal, sender: Option<Pid>, child: Pid) -> bool {
    match sender {
        Some(sender) => sender != child,
        None => signal == Signal::SIGHUP && getsid(None) == Ok(getpid()),
    }
}
