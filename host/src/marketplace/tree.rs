//! A directory's files, held in memory, so that nothing from a download is unpacked on the host.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use flate2::read::GzDecoder;
use scc_base::error::Result;
use scc_config::fetch::read_limited;
use scc_config::format::{Document, Syntax};
use serde_json::Value;
use tar::EntryType;

pub(super) const MAX_BYTES: u64 = 256 << 20;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone, Debug)]
pub(super) struct File {
    pub content: Vec<u8>,
    pub executable: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    pub files: BTreeMap<PathBuf, File>,
    /// Links and devices, which are never followed or copied.
    pub irregular: Vec<PathBuf>,
}

impl Tree {
    pub fn from_archive(archive: &[u8]) -> io::Result<Self> {
        if archive.starts_with(&GZIP_MAGIC) {
            return Self::from_tar(&read_limited(GzDecoder::new(archive), MAX_BYTES)?);
        }
        Self::from_tar(archive)
    }

    fn from_tar(archive: &[u8]) -> io::Result<Self> {
        let mut tree = Self::default();
        for entry in tar::Archive::new(archive).entries()? {
            let mut entry = entry?;
            let written = entry.path()?;
            let path = inside(&written)
                .ok_or_else(|| io::Error::other(format!("`{}` leaves it", written.display())))?;
            match entry.header().entry_type() {
                EntryType::Directory | EntryType::XGlobalHeader => {}
                EntryType::Regular => {
                    let mut content = Vec::new();
                    let executable = entry.header().mode()? & 0o100 != 0;
                    if entry.read_to_end(&mut content)? as u64 != entry.size() {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                    tree.files.insert(
                        path,
                        File {
                            content,
                            executable,
                        },
                    );
                }
                _ => tree.irregular.push(path),
            }
        }
        Ok(tree)
    }

    pub fn from_directory(root: &Path) -> io::Result<Self> {
        let mut tree = Self::default();
        let mut pending = vec![PathBuf::new()];
        let mut total = 0;
        while let Some(directory) = pending.pop() {
            for entry in fs::read_dir(root.join(&directory))? {
                let entry = entry?;
                let path = directory.join(entry.file_name());
                let metadata = entry.metadata()?;
                total += metadata.len();
                if total > MAX_BYTES {
                    return Err(io::Error::other(format!(
                        "it is larger than {} MiB",
                        MAX_BYTES >> 20
                    )));
                } else if entry.file_name() == ".git" {
                    continue;
                } else if metadata.is_dir() {
                    pending.push(path);
                } else if metadata.is_file() {
                    let executable = metadata.permissions().mode() & 0o100 != 0;
                    tree.files.insert(
                        path,
                        File {
                            content: fs::read(entry.path())?,
                            executable,
                        },
                    );
                } else {
                    tree.irregular.push(path);
                }
            }
        }
        Ok(tree)
    }

    pub fn below(&self, directory: &Path) -> Self {
        let relative = |path: &PathBuf| path.strip_prefix(directory).ok().map(Path::to_owned);
        let files = self
            .files
            .range(directory.to_owned()..)
            .map_while(|(path, file)| Some((relative(path)?, file.clone())));
        Self {
            files: files.collect(),
            irregular: self.irregular.iter().filter_map(relative).collect(),
        }
    }

    pub fn get(&self, path: &str) -> Option<&File> {
        self.files.get(&inside(Path::new(path))?)
    }

    /// `None` if there is no such file.
    pub fn json(&self, path: &str) -> Option<Result<Value>> {
        self.get(path)
            .map(|file| Document::decode(path, &file.content, Syntax::Json)?.parse())
    }

    pub fn put(&mut self, path: &str, content: impl Into<Vec<u8>>) {
        self.files.insert(
            path.into(),
            File {
                content: content.into(),
                executable: false,
            },
        );
    }
}

/// The path without its `.` parts, unless it is absolute or climbs.
pub(super) fn inside(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts
        .map(|part| matches!(part, Component::Normal(_)).then_some(part))
        .collect()
}
