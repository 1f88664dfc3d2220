//! Walks directory trees without following symbolic links, and without recursion.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Bounds the memory that listings take, however large the tree.
const MAX_ENTRIES_REMEMBERED: usize = 20_000;

pub struct Entry {
    pub path: PathBuf,
    pub kind: FileType,
}

/// The directories that have been listed so far.
#[derive(Default)]
pub struct Tree {
    listings: RefCell<BTreeMap<OsString, Rc<[Entry]>>>,
    entries_listed: Cell<usize>,
}

impl Tree {
    /// Visits `root` at depth zero, and the entries of each directory for which `visit` returns
    /// true.
    pub fn walk(&self, root: &Path, mut visit: impl FnMut(&Entry, usize) -> bool) {
        let root = root.symlink_metadata().map(|file| Entry {
            path: root.to_owned(),
            kind: file.file_type(),
        });
        let mut pending: Vec<(Rc<[Entry]>, usize)> = vec![(root.into_iter().collect(), 0)];
        while let Some((entries, depth)) = pending.pop() {
            let entered = entries
                .iter()
                .filter(|entry| visit(entry, depth) && entry.kind.is_dir());
            pending.extend(entered.map(|directory| (self.children(&directory.path), depth + 1)));
        }
    }

    pub fn children(&self, directory: &Path) -> Rc<[Entry]> {
        if let Some(entries) = self.listings.borrow().get(directory.as_os_str()) {
            return Rc::clone(entries);
        }
        let children = fs::read_dir(directory).into_iter().flatten().flatten();
        let entries: Rc<[Entry]> = children
            .filter_map(|child| {
                Some(Entry {
                    kind: child.file_type().ok()?,
                    path: child.path(),
                })
            })
            .collect();
        self.entries_listed
            .update(|listed| listed + entries.len() + 1);
        if self.entries_listed.get() <= MAX_ENTRIES_REMEMBERED {
            self.listings
                .borrow_mut()
                .insert(directory.into(), Rc::clone(&entries));
        }
        entries
    }
}
