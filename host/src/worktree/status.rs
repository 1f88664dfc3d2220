//! How many files have changed in each worktree.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::num::NonZero;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use scc_base::checkout::Checkout;
use scc_base::error::{Describe, Result};
use scc_base::git::Git;
use scc_base::{folder, git_config};

use super::{Repository, Worktree};

const TIMEOUT: Duration = Duration::from_secs(5);

/// The repository's configuration must not hide untracked files, nor a submodule's run anything.
const STATUS: [&str; 4] = [
    "status",
    "--porcelain",
    "--untracked-files=normal",
    "--ignore-submodules=dirty",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub staged: usize,
    pub modified: usize,
    pub untracked: usize,
}

impl Changes {
    /// Waits for as long as git takes.
    pub(super) fn of(git: &Git) -> Result<Self> {
        Self::read(&git.run(&STATUS)?[..]).describe("cannot read git's answer")
    }

    fn read(listing: impl Read) -> io::Result<Self> {
        let mut changes = Self::default();
        for line in BufReader::new(listing).split(b'\n') {
            changes.count(&line?);
        }
        Ok(changes)
    }

    fn count(&mut self, line: &[u8]) {
        match line {
            [b'?', ..] => self.untracked += 1,
            [index, tree, ..] => {
                self.staged += usize::from(*index != b' ');
                self.modified += usize::from(*tree != b' ');
            }
            _ => {}
        }
    }

    pub fn is_clean(self) -> bool {
        self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Known(Changes),
    TimedOut,
    Missing,
    Unreadable,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(changes) if changes.is_clean() => f.write_str("."),
            Self::Known(changes) => [
                ('+', changes.staged),
                ('!', changes.modified),
                ('?', changes.untracked),
            ]
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .try_for_each(|(symbol, count)| write!(f, "{symbol}{count}")),
            Self::TimedOut => f.write_str("…"),
            Self::Missing => f.write_str("missing"),
            Self::Unreadable => f.write_str("unreadable"),
        }
    }
}

/// The status of each worktree, asked in parallel.
pub fn statuses(repository: &Repository, worktrees: &[Worktree]) -> Result<Vec<Status>> {
    let same_config = worktrees_share_config(&repository.current);
    let status = |worktree: &Worktree| {
        let Some(checkout) = &worktree.checkout else {
            return Status::Missing;
        };
        let git = if same_config {
            Ok(checkout.adopt(&repository.git))
        } else {
            checkout.git_with_developers_filters()
        };
        git.ok()
            .and_then(|git| timed_status(&git))
            .unwrap_or(Status::Unreadable)
    };

    // Twice the cores, since git also waits for the disk.
    let workers =
        (2 * thread::available_parallelism().map_or(1, NonZero::get)).min(worktrees.len());
    let pool = ThreadPoolBuilder::new()
        .num_threads(workers)
        .build()
        .describe("cannot start threads")?;
    Ok(pool.install(|| worktrees.par_iter().with_max_len(1).map(status).collect()))
}

/// Whether all worktrees have the same git configuration. If so, one listing of the drivers to
/// switch off serves them all, which halves the number of processes.
fn worktrees_share_config(checkout: &Checkout) -> bool {
    folder::read_file(&checkout.common_dir.join("config"), git_config::MAX_BYTES).is_ok_and(
        |config| {
            let config = String::from_utf8_lossy(&config).to_lowercase();
            !config.contains("include") && !config.contains("worktreeconfig")
        },
    )
}

fn timed_status(git: &Git) -> Option<Status> {
    let mut command = git.command();
    let mut child = command
        .args(STATUS)
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let listing = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(Changes::read(listing)));
    let Ok(changes) = receiver.recv_timeout(TIMEOUT) else {
        // Git may have ended by itself just now. It is not awaited: a dead disk can hold it.
        let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
        return Some(Status::TimedOut);
    };
    child
        .wait()
        .ok()?
        .success()
        .then_some(Status::Known(changes.ok()?))
}
