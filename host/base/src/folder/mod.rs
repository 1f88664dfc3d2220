//! Access to a directory that an agent can write, perhaps at this very moment.
//!
//! Every step is one name relative to an open descriptor, so no symlink is followed, whenever it
//! was planted. Nothing here blocks on a FIFO, and taking away permissions hides nothing.

mod workers;

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Component, Path, PathBuf};

use nix::dir::{Dir, Type};
use nix::errno::Errno;
use nix::fcntl::{self, AT_FDCWD, AtFlags, OFlag};
use nix::sys::stat::{self, FchmodatFlags, FileStat, Mode, SFlag};
use nix::unistd::{self, UnlinkatFlags};
use serde::{Deserialize, Serialize};

pub use workers::on_workers;

const PERMISSIONS: u32 = 0o7777;
const OWNER_READS: u32 = 0o400;
const OWNER_LISTS: u32 = 0o500;
const OWNER_ALL: u32 = 0o700;

/// Where new content waits for its rename. The name is fixed, so that a crash leaves at most one.
const DRAFT: &str = ".scc-draft";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    File,
    Directory,
    Symlink,
    /// A FIFO, socket or device.
    Special,
}

/// What changes when a file does. An agent can forge `modified`, but not `changed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified: (i64, i64),
    pub changed: (i64, i64),
}

#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub shape: Shape,
    pub mode: u32,
    pub stamp: Stamp,
}

impl From<FileStat> for Status {
    #[allow(clippy::useless_conversion, reason = "`mode_t` is narrower on macOS")]
    fn from(stat: FileStat) -> Self {
        let shape = match SFlag::from_bits_truncate(stat.st_mode) & SFlag::S_IFMT {
            SFlag::S_IFREG => Shape::File,
            SFlag::S_IFDIR => Shape::Directory,
            SFlag::S_IFLNK => Shape::Symlink,
            _ => Shape::Special,
        };
        let stamp = Stamp {
            inode: stat.st_ino,
            size: stat.st_size.unsigned_abs(),
            modified: (stat.st_mtime, stat.st_mtime_nsec),
            changed: (stat.st_ctime, stat.st_ctime_nsec),
        };
        Self {
            shape,
            mode: u32::from(stat.st_mode) & PERMISSIONS,
            stamp,
        }
    }
}

/// Whether an error only says that the name no longer holds what it held a moment ago.
pub fn is_gone(error: &io::Error) -> bool {
    let errno = error.raw_os_error().map(Errno::from_raw);
    matches!(
        errno,
        Some(
            Errno::ENOENT
                | Errno::ENOTDIR
                | Errno::ELOOP
                | Errno::ENXIO
                | Errno::EINVAL
                | Errno::ESTALE
        )
    )
}

/// The content of a regular file of at most `limit` bytes. No part of its path may be a symlink, so
/// a caller that accepts links resolves them first, and checks where they lead.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::EINVAL)?;
    Folder::open(parent)?
        .read(name.as_ref(), limit)
        .map_err(|error| {
            if error.kind() == ErrorKind::FileTooLarge {
                io::Error::new(
                    error.kind(),
                    format!("it is larger than {}", size_in_words(limit)),
                )
            } else if error.kind() == ErrorKind::InvalidInput {
                io::Error::new(error.kind(), "it is not a regular file")
            } else {
                error
            }
        })
}

fn size_in_words(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) {
        format!("{} MiB", bytes >> 20)
    } else {
        format!("{bytes} bytes")
    }
}

#[derive(Debug)]
pub struct Folder {
    handle: File,
    found: Metadata,
    /// The mode to put back, if it had to be widened.
    narrow_mode: Option<u32>,
}

impl Folder {
    /// Opens a canonical path, and fails if any part of it has since become a symlink.
    pub fn open(root: &Path) -> io::Result<Self> {
        if root.canonicalize()? != root {
            return Err(Errno::ELOOP.into());
        }
        Self::open_at(AT_FDCWD, root.as_os_str())
    }

    pub fn child(&self, name: &OsStr) -> io::Result<Self> {
        Self::open_at(self.handle.as_fd(), name)
    }

    /// Opens a directory any number of levels down.
    pub fn descend(&self, relative: &Path) -> io::Result<Self> {
        relative
            .components()
            .try_fold(
                self.child(".".as_ref())?,
                |folder, component| match component {
                    Component::Normal(name) => folder.child(name),
                    _ => Err(Errno::EINVAL.into()),
                },
            )
    }

    fn open_at(parent: BorrowedFd<'_>, name: &OsStr) -> io::Result<Self> {
        let (handle, narrow_mode) = open_by_force(parent, name, OFlag::O_DIRECTORY, OWNER_LISTS)?;
        let mut folder = Self {
            found: handle.metadata()?,
            handle,
            narrow_mode,
        };
        folder.widen(OWNER_LISTS)?;
        Ok(folder)
    }

    /// A path that leads to this very directory for as long as it is open, whatever is renamed.
    /// Linux has one for each descriptor, and macOS one for each inode.
    pub fn lasting_path(&self) -> Option<PathBuf> {
        let by_descriptor = format!("/proc/self/fd/{}", self.handle.as_raw_fd());
        let by_inode = format!("/.vol/{}/{}", self.found.dev(), self.found.ino());
        [by_descriptor, by_inode]
            .into_iter()
            .map(PathBuf::from)
            .find(|path| path.is_dir())
    }

    pub fn mode(&self) -> u32 {
        self.narrow_mode.unwrap_or(self.found.mode() & PERMISSIONS)
    }

    pub fn set_mode(mut self, mode: u32) -> io::Result<()> {
        self.narrow_mode = None;
        self.handle.set_permissions(Permissions::from_mode(mode))
    }

    /// Allows changes to a read-only directory for as long as it is open.
    pub fn writable(mut self) -> io::Result<Self> {
        self.widen(OWNER_ALL)?;
        Ok(self)
    }

    fn widen(&mut self, needed: u32) -> io::Result<()> {
        let mode = self.mode();
        if mode & needed != needed && self.found.uid() == unistd::geteuid().as_raw() {
            self.handle
                .set_permissions(Permissions::from_mode(mode | needed))?;
            self.narrow_mode = Some(mode);
        }
        Ok(())
    }

    /// Each name, and whether it is a directory.
    pub fn list(&self) -> io::Result<Vec<(OsString, bool)>> {
        let mut listing = Vec::new();
        for entry in Dir::openat(
            &self.handle,
            ".",
            OFlag::O_DIRECTORY | OFlag::O_CLOEXEC,
            Mode::empty(),
        )? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "." && name != ".." {
                let is_directory = match entry.file_type() {
                    Some(kind) => kind == Type::Directory,
                    None => self
                        .status(name)?
                        .is_some_and(|status| status.shape == Shape::Directory),
                };
                listing.push((name.to_owned(), is_directory));
            }
        }
        Ok(listing)
    }

    pub fn status(&self, name: &OsStr) -> io::Result<Option<Status>> {
        match stat::fstatat(&self.handle, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
            Err(Errno::ENOENT) => Ok(None),
            result => Ok(Some(result?.into())),
        }
    }

    /// Opens a regular file, and nothing else.
    pub fn file(&self, name: &OsStr) -> io::Result<(File, Status)> {
        let (file, narrow_mode) =
            open_by_force(self.handle.as_fd(), name, OFlag::O_NOCTTY, OWNER_READS)?;
        if let Some(mode) = narrow_mode {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        let status = Status::from(stat::fstat(&file)?);
        if status.shape == Shape::File {
            Ok((file, status))
        } else {
            Err(Errno::EINVAL.into())
        }
    }

    /// The content of a regular file of at most `limit` bytes, any number of levels down.
    pub fn read(&self, relative: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let (parent, name) = relative
            .parent()
            .zip(relative.file_name())
            .ok_or(Errno::EINVAL)?;
        let (file, status) = self.descend(parent)?.file(name)?;
        if status.stamp.size > limit {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let mut content = Vec::with_capacity(status.stamp.size as usize);
        file.take(status.stamp.size).read_to_end(&mut content)?;
        Ok(content)
    }

    pub fn link_target(&self, name: &OsStr) -> io::Result<OsString> {
        Ok(fcntl::readlinkat(&self.handle, name)?)
    }

    /// Puts a new file in the place of whatever has the name, so that no hard link is written
    /// through.
    pub fn put_file(
        &self,
        name: &OsStr,
        mode: u32,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        self.put(name, || {
            let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
            let mut file = File::from(fcntl::openat(
                &self.handle,
                DRAFT,
                flags,
                Mode::S_IRUSR | Mode::S_IWUSR,
            )?);
            fill(&mut file)?;
            self.adopt(&file)?;
            file.set_permissions(Permissions::from_mode(mode))
        })
    }

    pub fn put_symlink(&self, name: &OsStr, target: &OsStr) -> io::Result<()> {
        self.put(name, || Ok(unistd::symlinkat(target, &self.handle, DRAFT)?))
    }

    fn put(&self, name: &OsStr, draft: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.remove(DRAFT.as_ref())?;
        draft()
            .and_then(|()| self.rename(DRAFT.as_ref(), name))
            .inspect_err(|_| {
                // The first error is the one to report.
                let _ = self.remove(DRAFT.as_ref());
            })
    }

    pub fn make_directory(&self, name: &OsStr) -> io::Result<()> {
        match stat::mkdirat(&self.handle, name, Mode::S_IRWXU) {
            Err(Errno::EEXIST) => Ok(()),
            made => made
                .map_err(io::Error::from)
                .and_then(|()| self.adopt(&self.child(name)?.handle)),
        }
    }

    /// When `scc` runs as root, gives a new file to the owner of its directory.
    fn adopt(&self, created: &File) -> io::Result<()> {
        if unistd::geteuid().is_root() && self.found.uid() != 0 {
            fchown(created, Some(self.found.uid()), Some(self.found.gid()))?;
        }
        Ok(())
    }

    pub fn remove(&self, name: &OsStr) -> io::Result<()> {
        match unistd::unlinkat(&self.handle, name, UnlinkatFlags::NoRemoveDir) {
            Err(Errno::ENOENT) => Ok(()),
            result => Ok(result?),
        }
    }

    /// Whether the directory is gone; one that still holds anything stays.
    pub fn remove_if_empty(&self, name: &OsStr) -> io::Result<bool> {
        match unistd::unlinkat(&self.handle, name, UnlinkatFlags::RemoveDir) {
            Ok(()) | Err(Errno::ENOENT) => Ok(true),
            Err(Errno::ENOTEMPTY | Errno::EEXIST | Errno::EBUSY) => Ok(false),
            Err(errno) => Err(errno.into()),
        }
    }

    /// Frees a name without losing what it holds, and returns the new name.
    pub fn set_aside(&self, name: &OsStr, why: &str) -> io::Result<OsString> {
        let stem: String = name.to_string_lossy().chars().take(48).collect();
        let aside = OsString::from(format!(
            "{stem}.{}.{why}",
            jiff::Timestamp::now().as_nanosecond()
        ));
        self.rename(name, &aside)?;
        Ok(aside)
    }

    fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        Ok(fcntl::renameat(&self.handle, from, &self.handle, to)?)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if let Some(mode) = self.narrow_mode {
            // At worst the owner keeps access to a directory of their own.
            let _ = self.handle.set_permissions(Permissions::from_mode(mode));
        }
    }
}

/// Opens for reading. If the owner lacked `needed`, grants it and also returns the former mode.
fn open_by_force(
    parent: BorrowedFd<'_>,
    name: &OsStr,
    flags: OFlag,
    needed: u32,
) -> io::Result<(File, Option<u32>)> {
    let flags = flags | OFlag::O_RDONLY | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    let open = || fcntl::openat(parent, name, flags, Mode::empty()).map(File::from);
    match open() {
        Err(Errno::EACCES) => {
            let mode =
                Status::from(stat::fstatat(parent, name, AtFlags::AT_SYMLINK_NOFOLLOW)?).mode;
            let wider = Mode::from_bits_truncate((mode | needed) as stat::mode_t);
            stat::fchmodat(parent, name, wider, FchmodatFlags::NoFollowSymlink)
                .map_err(|_| Errno::EACCES)?;
            Ok((open()?, Some(mode)))
        }
        result => Ok((result?, None)),
    }
}

pub fn is_under(path: &Path, roots: &[PathBuf]) -> bool {
    roots.iter().any(|root| path.starts_with(root))
}

/// Opens a directory through whichever root holds it.
pub fn open_under(roots: &[PathBuf], directory: &Path) -> io::Result<Folder> {
    let split = |root: &'_ PathBuf| Some((root.clone(), directory.strip_prefix(root).ok()?));
    let (root, relative) = roots.iter().find_map(split).ok_or(Errno::ENOENT)?;
    let root = Folder::open(&root)?;
    if relative.as_os_str().is_empty() {
        Ok(root)
    } else {
        root.descend(relative)
    }
}
