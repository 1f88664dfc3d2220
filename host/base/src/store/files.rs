//! Private directories, atomic writes and locks.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{Describe, Result};

/// Creates the directory and its missing parents, for the user's eyes only.
pub fn create_private_dir(directory: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)
        .cannot("create", directory)
}

fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    create_private_dir(parent)?;
    Ok(parent)
}

pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).cannot("read", path),
    }
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    removed(fs::remove_file(path), path)
}

pub fn remove_directory_if_present(path: &Path) -> Result<()> {
    removed(fs::remove_dir_all(path), path)
}

fn removed(result: std::io::Result<()>, path: &Path) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.cannot("remove", path),
    }
}

/// Replaces the file with mode 0600. A crash or a full disk leaves the old content whole.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let mut draft = NamedTempFile::new_in(create_parent(path)?).cannot("write", path)?;
    draft
        .write_all(content)
        .and_then(|()| draft.as_file().sync_all())
        .cannot("write", path)?;
    draft.persist(path).cannot("replace", path)?;
    Ok(())
}

/// An advisory lock between `scc` processes, released on drop or when its holder dies.
#[derive(Debug)]
pub struct Lock {
    file: File,
}

/// A child that another thread has just forked shares the descriptor, so closing it would not
/// unlock.
impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

impl Lock {
    pub fn exclusive(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock().cannot("lock", path)?;
        Ok(Self { file })
    }

    pub fn shared(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock_shared().cannot("lock", path)?;
        Ok(Self { file })
    }

    /// `None` while any other lock is held.
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            result => result.map(|()| Some(Self { file })).cannot("lock", path),
        }
    }

    fn open(path: &Path) -> Result<File> {
        create_parent(path)?;
        File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
            .cannot("open", path)
    }
}
