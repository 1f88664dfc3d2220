//! Resolves a path as the kernel will for the caller.
//!
//! Opening it ourselves would not do: the caller may have another root or mount namespace, and
//! `/proc/self`, which `/dev/fd` and any link can lead to, would mean the supervisor.

use std::ffi::{OsStr, OsString};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat, readlinkat};
use nix::sys::stat::{Mode, fstat};
use nix::sys::statfs::{PROC_SUPER_MAGIC, fstatfs};

use super::caller::Caller;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

pub struct Found {
    /// An `O_PATH` handle.
    pub file: OwnedFd,
    /// Each file name that the path went by: the one given, then that of each link's target.
    pub names: Vec<OsString>,
}

/// `start` is the caller's descriptor for a relative path, or for the file itself if `path` is
/// empty.
pub fn lookup(caller: Caller, start: Option<RawFd>, path: &OsStr) -> nix::Result<Found> {
    let mut walk = Walk {
        caller,
        pending: Vec::new(),
        names: Vec::new(),
        links: 0,
    };
    let mut here = match start {
        _ if Path::new(path).is_absolute() => caller.follow("root")?,
        Some(descriptor) if path.is_empty() => {
            walk.pending.push(descriptor.to_string().into());
            caller.follow("fd")?
        }
        Some(descriptor) => caller.follow(&format!("fd/{descriptor}"))?,
        None if path.is_empty() => return Err(Errno::ENOENT),
        None => caller.follow("cwd")?,
    };
    walk.prepend(path);
    while let Some(name) = walk.pending.pop() {
        here = walk.step(here, name)?;
    }
    Ok(Found {
        file: here,
        names: walk.names,
    })
}

struct Walk {
    caller: Caller,
    /// The components still to go, last first.
    pending: Vec<OsString>,
    names: Vec<OsString>,
    links: usize,
}

impl Walk {
    fn prepend(&mut self, path: &OsStr) {
        let components = path
            .as_bytes()
            .rsplit(|&byte| byte == b'/')
            .filter(|name| !matches!(*name, b"" | b"."));
        self.pending
            .extend(components.map(|name| OsStr::from_bytes(name).to_owned()));
    }

    fn step(&mut self, here: OwnedFd, name: OsString) -> nix::Result<OwnedFd> {
        let open = |flags| {
            openat(
                &here,
                &*name,
                flags | OFlag::O_PATH | OFlag::O_CLOEXEC,
                Mode::empty(),
            )
        };
        let on_procfs =
            || fstatfs(&here).map(|filesystem| filesystem.filesystem_type() == PROC_SUPER_MAGIC);
        let is_last = self.pending.is_empty();
        if is_last {
            self.names.push(name.clone());
        }

        match name.as_bytes() {
            b".." if self.is_root(&here)? => return Ok(here),
            b"self" if on_procfs()? => {
                return self.caller.leader().ok_or(Errno::ESRCH)?.follow(".");
            }
            b"thread-self" if on_procfs()? => {
                return self.caller.follow(&format!("task/{}", self.caller.thread));
            }
            _ => {}
        }
        // Most components are plain directories, which take one call.
        if !is_last {
            match open(OFlag::O_NOFOLLOW | OFlag::O_DIRECTORY) {
                Err(Errno::ENOTDIR | Errno::ELOOP) => {}
                opened => return opened,
            }
        }
        let target = match readlinkat(&here, &*name) {
            Err(Errno::EINVAL) if is_last => return open(OFlag::O_NOFOLLOW),
            Err(Errno::EINVAL) => return Err(Errno::ENOTDIR),
            target => target?,
        };

        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(Errno::ELOOP);
        }
        // Links such as `exe` and `fd/3` lead to a file that may have no path.
        if on_procfs()? {
            if is_last {
                self.names
                    .extend(Path::new(&target).file_name().map(OsStr::to_owned));
            }
            return open(OFlag::empty());
        }
        self.prepend(&target);
        if Path::new(&target).is_absolute() {
            self.caller.follow("root")
        } else {
            Ok(here)
        }
    }

    fn is_root(&self, directory: &OwnedFd) -> nix::Result<bool> {
        let directory = fstat(directory)?;
        let root = fstat(self.caller.follow("root")?)?;
        Ok((directory.st_dev, directory.st_ino) == (root.st_dev, root.st_ino))
    }
}
