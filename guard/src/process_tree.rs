//! The processes below one process, as `/proc` shows them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid};

/// A killed process that takes longer to end is stuck in the kernel, and will run no more code.
const LONGEST_DEATH: Duration = Duration::from_secs(1);

/// The fields of a process's `stat` file that the guard reads.
pub(crate) struct Stat {
    /// The first 15 bytes of the program's name.
    pub name: String,
    pub is_zombie: bool,
    pub parent: Pid,
    pub started: u64,
}

impl Stat {
    pub fn of(process: Pid) -> Option<Self> {
        let line = fs::read(format!("/proc/{process}/stat")).ok()?;
        // The second field is a name, in brackets, that can hold anything.
        let line = String::from_utf8_lossy(&line);
        let (name, after_name) = line.split_once('(')?.1.rsplit_once(')')?;
        // Numbered as in proc(5).
        let field = |number: usize| after_name.split_whitespace().nth(number - 3);
        Some(Self {
            name: name.to_owned(),
            is_zombie: field(3)? == "Z",
            parent: Pid::from_raw(field(4)?.parse().ok()?),
            started: field(22)?.parse().ok()?,
        })
    }
}

/// The process, its parent and so on. With no `/proc` there are none.
pub(crate) fn lineage(process: Pid) -> impl Iterator<Item = (Pid, Stat)> {
    let with_stat = |process| Some((process, Stat::of(process)?));
    std::iter::successors(with_stat(process), move |(_, stat)| with_stat(stat.parent))
}

/// Every living process below `ancestor`, parents first.
fn descendants(ancestor: Pid) -> Vec<Pid> {
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let process = entry.file_name().to_str().and_then(|name| name.parse().ok()).map(Pid::from_raw);
        if let Some((process, Stat { is_zombie: false, parent, .. })) = process.zip(process.and_then(Stat::of)) {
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
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) fn kill_descendants(chosen: impl Fn(Pid) -> bool) {
    let deadline = Instant::now() + LONGEST_DEATH;
    let is_killed = |process: &Pid| chosen(*process) && kill(*process, Signal::SIGKILL).is_ok();
    while descendants(getpid()).into_iter().filter(is_killed).count() > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
}
