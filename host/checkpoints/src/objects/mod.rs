//! The store: a bare git repository that only `scc` writes.
//!
//! Objects are written in-process, one pack for each checkpoint, because starting git would cost
//! more than the rest of a small checkpoint. Git reads and repacks them. They are named by SHA-256,
//! since an agent chooses their content.

mod pack;
mod reader;
mod writer;

use std::fmt::{self, Display};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use pack::Pack;
pub use reader::Reader;
use scc_base::error::{Describe, Result};
use scc_base::git::Git;
use scc_base::store::{self, Lock};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
pub use writer::{Effort, Writer};

/// Refs stay loose, so that listing them needs no git.
const CONFIG: &str = "[core]\nrepositoryformatversion = 1\nbare = true\nlogAllRefUpdates = false\n\
    [extensions]\nobjectformat = sha256\n[gc]\nauto = 0\npackRefs = false\n[pack]\nwindowMemory = 128m\n";

const SMALL_PACK: u64 = 4 << 20;
const MAX_SMALL_PACKS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Oid(pub [u8; 32]);

impl Oid {
    fn of(kind: &str, data: &[u8]) -> Self {
        Self(
            Sha256::new_with_prefix(format!("{kind} {}\0", data.len()))
                .chain_update(data)
                .finalize()
                .into(),
        )
    }
}

impl Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Oid {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

/// The value is the type's number in a pack.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Commit = 1,
    Tree = 2,
    Blob = 3,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Commit => "commit",
            Self::Tree => "tree",
            Self::Blob => "blob",
        }
    }
}

pub fn corrupt(oid: Oid) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("object {oid} is missing or damaged in the checkpoint store"),
    )
}

#[derive(Clone, Debug)]
pub struct Objects {
    directory: PathBuf,
}

impl Objects {
    /// Creates the store, or mends the files that make it a repository.
    pub fn open(directory: &Path) -> Result<Self> {
        let objects = Self {
            directory: directory.to_owned(),
        };
        store::create_private_dir(&objects.pack_directory())?;
        store::create_private_dir(&directory.join("refs"))?;
        for (name, content) in [("config", CONFIG), ("HEAD", "ref: refs/heads/unused\n")] {
            let path = directory.join(name);
            if store::read_if_present(&path)?.as_deref() != Some(content.as_bytes()) {
                store::write_atomically(&path, content.as_bytes())?;
            }
        }
        Ok(objects)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    fn pack_directory(&self) -> PathBuf {
        self.directory.join("objects/pack")
    }

    /// Holds a directory of checkpoints for each workspace that shares the store.
    pub fn refs(&self) -> PathBuf {
        self.directory.join("refs/checkpoints")
    }

    pub fn git(&self) -> Git {
        Git::private(&self.directory).with_env("GIT_DIR", &self.directory)
    }

    /// While this is held, no object is removed.
    pub fn hold(&self) -> Result<Lock> {
        Lock::shared(&self.lock_path())
    }

    /// Locks the store exclusively, once no other process reads or writes it.
    pub fn lock_exclusive(&self) -> Result<Lock> {
        Lock::exclusive(&self.lock_path())
    }

    fn lock_path(&self) -> PathBuf {
        self.directory.join("scc.lock")
    }

    /// `draft` names the unfinished pack, and must be unique among concurrent writers.
    pub fn writer(&self, draft: &str) -> Result<Writer> {
        let directory = self.pack_directory();
        Writer::new(&directory, draft).cannot("read", &directory)
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.git())
    }

    pub fn size(&self) -> Result<u64> {
        Ok(self.files()?.iter().map(|(_, size)| size).sum())
    }

    fn files(&self) -> Result<Vec<(PathBuf, u64)>> {
        let directory = self.pack_directory();
        let entries = fs::read_dir(&directory)
            .cannot("read", &directory)?
            .flatten();
        Ok(entries
            .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.len())))
            .collect())
    }

    /// Merges the packs of many small checkpoints, which also stores similar files as deltas.
    pub fn merge_small_packs(&self) -> Result<()> {
        let small = || -> Result<Vec<PathBuf>> {
            let packs = self
                .files()?
                .into_iter()
                .filter(|(path, size)| *size < SMALL_PACK && pack::is_pack(path));
            Ok(packs.map(|(path, _)| path).collect())
        };
        if small()?.len() <= MAX_SMALL_PACKS {
            return Ok(());
        }
        let Some(_alone) = Lock::try_exclusive(&self.lock_path())? else {
            return Ok(());
        };
        let mut names = String::new();
        let mut merged = Vec::new();
        for path in small()? {
            if let Ok(oids) = Pack::open(&path).and_then(|pack| pack.oids()) {
                names.extend(oids.iter().map(|oid| format!("{oid}\n")));
                merged.extend([path.with_extension("idx"), path.with_extension("rev"), path]);
            }
        }
        self.repack(&[], names.as_bytes(), merged)
    }

    /// Removes all that `commits` do not need.
    pub fn keep_only(&self, commits: &[Oid], _alone: &Lock) -> Result<()> {
        let names: String = commits.iter().map(|oid| format!("{oid}\n")).collect();
        let mut old: Vec<PathBuf> = self.files()?.into_iter().map(|(path, _)| path).collect();
        old.sort();
        self.repack(&["--revs"], names.as_bytes(), old)
    }

    /// Git only adds a pack. The old ones are removed here, under the lock, because a git that
    /// outlived a killed `scc` would hold none.
    fn repack(&self, options: &[&str], input: &[u8], replaced: Vec<PathBuf>) -> Result<()> {
        let arguments = [
            &["pack-objects", "--quiet", "--delta-base-offset"],
            options,
            &["objects/pack/pack"],
        ]
        .concat();
        let written = self.git().feed(&arguments, input)?;
        let written: Vec<String> = String::from_utf8_lossy(&written)
            .lines()
            .map(|id| format!("pack-{id}"))
            .collect();
        let directory = self.pack_directory();
        fs::File::open(&directory)
            .and_then(|directory| directory.sync_all())
            .cannot("flush", &directory)?;
        let is_new = |path: &PathBuf| {
            written
                .iter()
                .any(|name| path.file_stem().is_some_and(|stem| stem == &**name))
        };
        replaced
            .iter()
            .filter(|path| !is_new(path))
            .try_for_each(|path| store::remove_if_present(path))
    }
}
