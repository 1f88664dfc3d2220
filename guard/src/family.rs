//! A process as a parent: its commands, the orphans that it adopts, and the signals that it passes on.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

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

/// A killed process that takes longer to end is stuck in the kernel, and will run no more code.
const LONGEST_DEATH: Duration = Duration::from_secs(1);

pub(crate) enum News {
    Ended(Pid, ExitStatus),
    /// `sender` is `None` for the kernel, and 0 for a process outside the PID namespace.
    Signalled {
        signal: Signal,
        sender: Option<Pid>,
    },
}

/// Belongs to the main thread, which is the one that orphans pass to.
pub(crate) struct Family(SignalFd);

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

    /// Waits for a child in this process group, and passes on the signals that would miss it.
    /// `on_signal` hears of each one that is passed on.
    pub fn wait_for(&self, child: Pid, mut on_signal: impl FnMut(Signal)) -> ExitStatus {
        loop {
            match self.wait() {
                News::Ended(process, status) if process == child => return status,
                News::Signalled { signal, sender } if misses_child(signal, sender, child) => {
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

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).map_or(u8::MAX, |code| code as u8)
}

/// Every living process below `ancestor`, parents first.
fn descendants(ancestor: Pid) -> Vec<Pid> {
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let process = entry.file_name().to_str().and_then(|name| name.parse().ok()).map(Pid::from_raw);
        if let Some((process, parent)) = process.zip(process.and_then(parent_if_alive)) {
            children.entry(parent).or_default().push(process);
        }
    }
    let mut found = children.remove(&ancestor).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(parent).unwrap_or_default());
        next += 1;
    }
    found
}

fn parent_if_alive(process: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    // The name, in brackets, can hold anything.
    let mut fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace();
    fields.next().filter(|state| *state != "Z")?;
    fields.next()?.parse().ok().map(Pid::from_raw)
}

/// Stops every process below a supervisor, or lets them go on.
pub fn set_frozen_below(supervisor: u32, frozen: bool) {
    let signal = if frozen { Signal::SIGSTOP } else { Signal::SIGCONT };
    let mut done = HashSet::new();
    // One may have forked between the listing and its signal.
    loop {
        let fresh: Vec<_> =
            descendants(Pid::from_raw(supervisor.cast_signed())).into_iter().filter(|it| done.insert(*it)).collect();
        fresh.iter().for_each(|process| _ = kill(*process, signal));
        if fresh.is_empty() || !frozen {
            return;
        }
    }
}

/// Kills the chosen processes below this one, which must be a subreaper, and waits until they have ended.
pub(crate) fn kill_descendants(chosen: impl Fn(Pid) -> bool) {
    let deadline = Instant::now() + LONGEST_DEATH;
    let is_killed = |process: &Pid| chosen(*process) && kill(*process, Signal::SIGKILL).is_ok();
    while descendants(getpid()).into_iter().filter(is_killed).count() > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
}
