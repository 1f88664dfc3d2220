//! The watched tools that were installed when the supervisor started, to know their copies by.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::iter::once;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use scc_protocol::policy::SANDBOX_DIRECTORY;

/// Searched after `PATH`. The last two hold the dynamic loaders.
const DIRECTORIES: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin", "/lib", "/lib64"];
const CHUNK: usize = 64 << 10;

/// A file that is held open, so that moving or deleting it does not make us forget it.
#[derive(Debug)]
pub struct Original {
    file: File,
    metadata: Metadata,
}

impl Original {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)?;
        Ok(Self {
            metadata: file.metadata()?,
            file,
        })
    }

    /// Whether `file` is this one or has the same content.
    pub fn matches(&self, file: &File, metadata: &Metadata) -> bool {
        same_file(&self.metadata, metadata)
            || (self.metadata.len() == metadata.len() && self.same_bytes(file))
    }

    fn same_bytes(&self, other: &File) -> bool {
        let mut ours = vec![0; CHUNK];
        let mut theirs = vec![0; CHUNK];
        (0..self.metadata.len()).step_by(CHUNK).all(|offset| {
            let length = (self.metadata.len() - offset).min(CHUNK as u64) as usize;
            let ours = &mut ours[..length];
            let theirs = &mut theirs[..length];
            self.file
                .read_exact_at(ours, offset)
                .and(other.read_exact_at(theirs, offset))
                .is_ok()
                && ours == theirs
        })
    }
}

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub original: Original,
    directory: PathBuf,
    listed_at: SystemTime,
}

impl Tool {
    /// Whether the same file already stood beside this tool under another name. Then it is a
    /// program of many names, such as BusyBox, and under that name it is not this tool.
    pub fn is_also_installed_as(&self, name: &str) -> bool {
        let path = self.directory.join(name);
        fs::symlink_metadata(&path).is_ok_and(|entry| changed_at(&entry) < self.listed_at)
            && fs::metadata(&path).is_ok_and(|file| same_file(&file, &self.original.metadata))
    }
}

pub fn find_tools(is_watched: impl Fn(&str) -> bool) -> Vec<Tool> {
    let listed_at = SystemTime::now();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let directories = once(SANDBOX_DIRECTORY.into()).chain(std::env::split_paths(&path));
    let directories = directories.chain(DIRECTORIES.iter().map(PathBuf::from));
    let directories = directories.filter_map(|directory| directory.canonicalize().ok());

    let mut tools = Vec::new();
    let mut searched = HashSet::new();
    for directory in directories.filter(|directory| searched.insert(directory.clone())) {
        let entries = fs::read_dir(&directory).into_iter().flatten().flatten();
        for name in entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| is_watched(name))
        {
            if let Ok(original) = Original::open(&directory.join(&name))
                && original.metadata.is_file()
                && original.metadata.len() > 0
            {
                tools.push(Tool {
                    name,
                    original,
                    directory: directory.clone(),
                    listed_at,
                });
            }
        }
    }
    tools
}

/// The `ctime`, which a program cannot set.
pub fn changed_at(file: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH
        + Duration::new(
            file.ctime().try_into().unwrap_or(0),
            file.ctime_nsec() as u32,
        )
}

fn same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}
