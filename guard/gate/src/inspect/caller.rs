//! The thread that asked for an exec, as `/proc` shows it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use nix::unistd::Pid;
use scc_rules::process_stat::Stat;

use crate::sys::{self, Credentials};

#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub thread: Pid,
}

/// A process, told apart from a later one with the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    pub id: Pid,
    started: u64,
}

impl Caller {
    /// The path of an entry in the thread's directory under `/proc`.
    pub fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }

    /// A handle on what an entry such as `cwd` or `fd/3` leads to. It opens nothing for reading.
    pub fn follow(self, name: &str) -> nix::Result<OwnedFd> {
        open(
            &self.entry(name),
            OFlag::O_PATH | OFlag::O_CLOEXEC,
            Mode::empty(),
        )
    }

    /// The working directory. One that is deleted, or in another mount namespace, has no path of
    /// ours but the one through `/proc`.
    pub fn directory(self) -> PathBuf {
        let link = self.entry("cwd");
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        fs::read_link(&link)
            .ok()
            .filter(|path| identity(path) == identity(&link))
            .unwrap_or(link)
    }

    /// The arguments of the program that is running now. A forked child has its parent's.
    pub fn argv(self) -> Vec<OsString> {
        let listing = fs::read(self.entry("cmdline")).unwrap_or_default();
        let words = listing
            .strip_suffix(b"\0")
            .unwrap_or(&listing)
            .split(|&byte| byte == 0);
        words
            .map(|word| OsStr::from_bytes(word).to_owned())
            .collect()
    }

    pub fn process(self) -> Option<Process> {
        Some(Process {
            id: self.thread,
            started: Stat::of(self.thread)?.started,
        })
    }

    pub fn parent(self) -> Option<Self> {
        Some(Self {
            thread: Stat::of(self.thread)?.parent,
        })
    }

    /// The process's first thread, which is what `/proc/self` means to all of them.
    pub fn leader(self) -> Option<Self> {
        let [id] = self.status(["Tgid:"])?;
        Some(Self {
            thread: Pid::from_raw((*id.first()?).try_into().ok()?),
        })
    }

    pub fn credentials(self) -> Option<Credentials> {
        const EFFECTIVE: usize = 1;
        let [users, primary_groups, groups] = self.status(["Uid:", "Gid:", "Groups:"])?;
        Some(Credentials {
            user: *users.get(EFFECTIVE)?,
            group: *primary_groups.get(EFFECTIVE)?,
            groups,
        })
    }

    /// The numbers on each of these lines of `status`.
    fn status<const N: usize>(self, labels: [&str; N]) -> Option<[Vec<u32>; N]> {
        let status = fs::read(self.entry("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        Some(labels.map(|label| {
            let line = status
                .lines()
                .find_map(|line| line.strip_prefix(label))
                .unwrap_or_default();
            line.split_whitespace()
                .filter_map(|number| number.parse().ok())
                .collect()
        }))
    }

    /// The caller's own descriptor if the runtime lets us borrow it, since a socket cannot be
    /// opened again and a file would get a second offset. Docker's default profile does not.
    pub fn stderr(self) -> io::Result<File> {
        sys::borrow_from_process(self.thread, libc::STDERR_FILENO)
            .map(File::from)
            .or_else(|_| {
                let link = self.entry("fd/2");
                // The link's mode is the descriptor's. We must not write where the caller could
                // only read.
                if fs::symlink_metadata(&link)?.mode() & libc::S_IWUSR == 0 {
                    return Err(io::ErrorKind::PermissionDenied.into());
                }
                File::options()
                    .append(true)
                    .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
                    .open(link)
            })
    }
}
