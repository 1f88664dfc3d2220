//! The processes below one process, as `/proc` shows them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid};
use scc_rules::process_stat::Stat;

/// A killed process that takes longer to end is stuck in the kernel, and will run no more code.
const KILL_TIMEOUT: Duration = Duration::from_secs(1);

/// Every living process below `ancestor`, parents first.
fn descendants(ancestor: Pid) -> Vec<Pid> {
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let process = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok())
            .map(Pid::from_raw);
        if let Some((
            process,
            Stat {
                is_zombie: false,
                parent,
                ..
            },
        )) = process.zip(process.and_then(Stat::of))
        {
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

/// Stops every process below a supervisor, or lets them go on.
pub fn set_frozen_below(supervisor: u32, frozen: bool) {
    let signal = if frozen {
        Signal::SIGSTOP
    } else {
        Signal::SIGCONT
    };
    let mut done = HashSet::new();
    // One may have forked between the listing and its signal.
    loop {
        let fresh: Vec<_> = descendants(Pid::from_raw(supervisor.cast_signed()))
            .into_iter()
            .filter(|it| done.insert(*it))
            .collect();
        fresh.iter().for_each(|process| _ = kill(*process, signal));
        if fresh.is_empty() || !frozen {
            return;
        }
    }
}

/// Kills the chosen processes below this one, which must be a subreaper, and waits until they have
/// ended.
pub fn kill_descendants(chosen: impl Fn(Pid) -> bool) {
    let deadline = Instant::now() + KILL_TIMEOUT;
    let is_killed = |process: &Pid| chosen(*process) && kill(*process, Signal::SIGKILL).is_ok();
    while descendants(getpid()).into_iter().filter(is_killed).count() > 0
        && Instant::now() < deadline
    {
        std::thread::sleep(Duration::from_millis(2));
    }
}
