//! Tar archives, which are how files travel to the engine.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Result};
use tar::{Builder, EntryType, Header};

/// Everything in it belongs to root and is readable by all. The same files give the same bytes.
pub struct Archive {
    builder: Builder<Vec<u8>>,
    directories: BTreeSet<PathBuf>,
}

impl Default for Archive {
    fn default() -> Self {
        Self::new()
    }
}

impl Archive {
    pub fn new() -> Self {
        let mut builder = Builder::new(Vec::new());
        builder.follow_symlinks(false);
        Self {
            builder,
            directories: BTreeSet::new(),
        }
    }

    /// Fails if `path` is absolute or holds `..`.
    pub fn add(&mut self, path: &Path, content: &[u8], executable: bool) -> Result<()> {
        let parents: Vec<_> = path
            .ancestors()
            .skip(1)
            .filter(|parent| !parent.as_os_str().is_empty())
            .collect();
        for parent in parents.into_iter().rev() {
            if self.directories.insert(parent.to_owned()) {
                self.append(parent, EntryType::Directory, 0o755, &[])
                    .cannot("pack", path)?;
            }
        }
        self.append(
            path,
            EntryType::Regular,
            if executable { 0o755 } else { 0o644 },
            content,
        )
        .cannot("pack", path)
    }

    /// Adds what a directory on the host holds, with its own modes.
    pub fn add_tree(&mut self, directory: &Path) -> Result<()> {
        self.builder
            .append_dir_all("", directory)
            .cannot("pack", directory)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.builder
            .into_inner()
            .describe("cannot pack files for the container engine")
    }

    fn append(
        &mut self,
        path: &Path,
        kind: EntryType,
        mode: u32,
        content: &[u8],
    ) -> io::Result<()> {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(1);
        header.set_size(content.len() as u64);
        self.builder.append_data(&mut header, path, content)
    }
}
