//! The supervisor as a parent: its commands, the orphans it adopts, and signals.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::keeper::{Keeper, Tree};
use crate::sys::{self, Listener};

const FORWARDED: [Signal; 7] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGALRM,
];

pub enum News {
    Ended(Pid, ExitStatus),
    /// `sender` is `None` for the kernel, and 0 for a process outside the PID namespace.
    Signalled {
        signal: Signal,
        sender: Option<Pid>,
    },
}

/// Belongs to the main thread, which is the one that orphans pass to.
pub struct Family(SignalFd);

impl Family {
    /// Call this before any thread starts, so that they all leave these signals to it.
    pub fn new() -> nix::Result<Self> {
        sys::reset_signal(Signal::SIGCHLD);
        let signals: SigSet = FORWARDED.into_iter().chain([Signal::SIGCHLD]).collect();
        signals.thread_block()?;
        SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC).map(Self)
    }

    pub fn wait(&self) -> News {
        loop {
            if let Some((child, status)) = sys::reap() {
                return News::Ended(child, status);
            }
            if let Ok(Some(details)) = self.0.read_signal()
                && let Ok(signal) = Signal::try_from(details.ssi_signo as i32)
                && signal != Signal::SIGCHLD
            {
                let sender = (details.ssi_code != libc::SI_KERNEL).then(|| Pid::from_raw(details.ssi_pid as i32));
                return News::Signalled { signal, sender };
            }
        }
    }
}

/// A command that has handed itself over. It starts when `starter` is dropped.
pub struct Newcomer {
    pub id: Pid,
    /// Where warnings go. Dropping it lets whoever reads that stream see its end.
    pub stderr: Arc<File>,
    pub starter: OwnedFd,
}

impl Newcomer {
    /// The other side of `entrance::enter`.
    pub fn admit(socket: &UnixStream, keeper: &Arc<Keeper>, gated: bool) -> io::Result<Self> {
        let mut id = [0; size_of::<i32>()];
        let mut descriptors = sys::receive_with_descriptors(socket, &mut id)?.into_iter();
        let mut next = || descriptors.next().ok_or(io::ErrorKind::InvalidData);
        let (stderr, starter) = (Arc::new(File::from(next()?)), next()?);
        if gated {
            keeper.watch(Listener::new(next()?)?, Tree::Command { stderr: Arc::downgrade(&stderr) })?;
        }
        Ok(Self { id: Pid::from_raw(i32::from_ne_bytes(id)), stderr, starter })
    }
}

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).map_or(u8::MAX, |code| code as u8)
}
