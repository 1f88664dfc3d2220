//! Walks a directory tree without following symbolic links, and without recursion.

use std::fs::{self, FileType};
use std::path::{Path, PathBuf};

pub struct Entry {
    pub path: PathBuf,
    pub kind: FileType,
    /// Zero for the root of the walk.
    pub depth: usize,
}

/// Visits `root`, and the entries of each directory for which `visit` returns true.
pub fn walk(root: &Path, mut visit: impl FnMut(&Entry) -> bool) {
    let root = root.symlink_metadata().map(|file| Entry { path: root.to_owned(), kind: file.file_type(), depth: 0 });
    let mut pending: Vec<Entry> = root.into_iter().collect();
    while let Some(entry) = pending.pop() {
        if visit(&entry) && entry.kind.is_dir() {
            let children = fs::read_dir(&entry.path).into_iter().flatten().flatten();
            pending.extend(children.filter_map(|child| {
                Some(Entry { kind: child.file_type().ok()?, path: child.path(), depth: entry.depth + 1 })
            }));
        }
    }
}

pub fn children(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|child| child.path())
}
