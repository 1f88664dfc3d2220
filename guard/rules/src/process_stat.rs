//! What `/proc` says about a process.

use std::fs;

use nix::unistd::Pid;

/// The fields of a process's `stat` file that the guard reads.
pub struct Stat {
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
