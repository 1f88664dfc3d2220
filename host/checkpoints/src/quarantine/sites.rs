//! Finds the files through which a repository can make git run something, and reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use scc_base::checkout::is_git_dir;
use scc_base::error::{Describe, Result};
use scc_base::folder::{Folder, Shape, is_gone, on_workers, open_under};
use scc_base::store::RawBytes;
use serde::{Deserialize, Serialize};

const MAX_READ_BYTES: u64 = 1 << 20;

/// How many levels one walk holds open. Deeper ones are walked afterwards.
const LEVELS_AT_ONCE: usize = 48;

/// Git cannot open a longer path.
const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Config,
    CommonDir,
    Gitfile,
    Alternates,
    /// A hook, or a symlink on the way to any of the above. No change to it is harmless.
    Fixed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    File {
        mode: u32,
        bytes: RawBytes,
    },
    Symlink(RawBytes),
    /// A file that is too large to read, or is not a regular file. Any write changes these fields.
    Opaque {
        inode: u64,
        changed: (i64, i64),
    },
}

impl Content {
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { bytes, .. } => Some(&bytes.0),
            _ => None,
        }
    }

    pub fn put(&self, folder: &Folder, name: &OsStr) -> io::Result<()> {
        match self {
            Self::File { mode, bytes } => {
                folder.put_file(name, *mode, |file| io::Write::write_all(file, &bytes.0))
            }
            Self::Symlink(target) => folder.put_symlink(name, target.path().as_os_str()),
            Self::Opaque { .. } => folder.remove(name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    GitDir(PathBuf),
    Gitfile(PathBuf),
}

impl Site {
    /// The sites that a change to this path could have made.
    pub fn near(path: &Path, roots: &[PathBuf]) -> Vec<Self> {
        let at = |directory: &Path| {
            let listing = open_under(roots, directory).ok()?.list().ok()?;
            Some(Self::listed(directory, &listing))
        };
        path.ancestors().take(3).filter_map(at).flatten().collect()
    }

    fn listed(directory: &Path, listing: &[(std::ffi::OsString, bool)]) -> Vec<Self> {
        // The host's file system may ignore case.
        let find = |wanted: &str| {
            listing
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
        };
        let git_dir = is_git_dir(directory.file_name().unwrap_or_default(), |name| {
            find(name).is_some()
        });
        let gitfile = find(".git").map(|_| Self::Gitfile(directory.join(".git")));
        git_dir
            .then(|| Self::GitDir(directory.to_owned()))
            .into_iter()
            .chain(gitfile)
            .collect()
    }
}

/// Every site under the roots, in build and dependency directories too.
pub fn find_all(roots: &[PathBuf]) -> Result<BTreeSet<Site>> {
    on_workers(|| {
        let mut sites = BTreeSet::new();
        let mut pending = roots.to_vec();
        while let Some(path) = pending.pop() {
            let (found, deeper) = walk(open_under(roots, &path), path, 0)?;
            sites.extend(found);
            pending.extend(deeper);
        }
        Ok(sites)
    })
}

/// The sites in and below a directory, and the directories left for a later walk.
fn walk(
    folder: io::Result<Folder>,
    path: PathBuf,
    depth: usize,
) -> Result<(Vec<Site>, Vec<PathBuf>)> {
    if depth == LEVELS_AT_ONCE {
        return Ok((
            Vec::new(),
            Vec::from_iter((path.as_os_str().len() < MAX_PATH_BYTES).then_some(path)),
        ));
    }
    let opened = folder.and_then(|folder| Ok((folder.list()?, folder)));
    let Some((listing, folder)) = if_reachable(opened).cannot("search", &path)? else {
        return Ok(Default::default());
    };
    let mut sites = Site::listed(&path, &listing);
    let mut deeper = Vec::new();
    let directories: Vec<_> = listing
        .iter()
        .filter(|(_, is_directory)| *is_directory)
        .collect();
    let below = directories
        .par_iter()
        .map(|(name, _)| walk(folder.child(name), path.join(name), depth + 1));
    for (found, left) in below.collect::<Result<Vec<_>>>()? {
        sites.extend(found);
        deeper.extend(left);
    }
    Ok((sites, deeper))
}

/// Skips what this user may not read, since the agent cannot reach it either.
fn if_reachable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_gone(&error) || error.kind() == ErrorKind::PermissionDenied => Ok(None),
        result => result.map(Some),
    }
}

/// The guarded files that exist at one moment.
pub struct Survey<'a> {
    roots: &'a [PathBuf],
    pub found: BTreeMap<PathBuf, (Role, Content)>,
}

impl<'a> Survey<'a> {
    pub fn new(roots: &'a [PathBuf]) -> Self {
        Self {
            roots,
            found: BTreeMap::new(),
        }
    }

    pub fn add_site(&mut self, site: &Site) -> Result<()> {
        let git_dir = match site {
            Site::Gitfile(path) => return self.add_file(path, Role::Gitfile),
            Site::GitDir(git_dir) => git_dir,
        };
        let Some(folder) =
            if_reachable(open_under(self.roots, git_dir)).cannot("inspect", git_dir)?
        else {
            return Ok(());
        };
        let guarded = [
            ("config", Role::Config),
            ("config.worktree", Role::Config),
            ("commondir", Role::CommonDir),
            ("objects/info/alternates", Role::Alternates),
            ("hooks", Role::Fixed),
        ];
        guarded
            .into_iter()
            .try_for_each(|(name, role)| self.add(&folder, git_dir, Path::new(name), role))
    }

    pub fn add_file(&mut self, path: &Path, role: Role) -> Result<()> {
        let roots = self.roots;
        let Some((root, relative)) = roots
            .iter()
            .find_map(|root| Some((root, path.strip_prefix(root).ok()?)))
        else {
            return Ok(());
        };
        let folder = if_reachable(Folder::open(root)).cannot("inspect", root)?;
        folder.map_or(Ok(()), |folder| self.add(&folder, root, relative, role))
    }

    fn add(&mut self, folder: &Folder, base: &Path, relative: &Path, role: Role) -> Result<()> {
        if_reachable(self.observe(folder, base, relative, role, 0))
            .map(drop)
            .cannot("inspect", &base.join(relative))
    }

    fn observe(
        &mut self,
        folder: &Folder,
        base: &Path,
        relative: &Path,
        role: Role,
        level: usize,
    ) -> io::Result<()> {
        let mut names = relative.iter();
        let Some(name) = names.next() else {
            return Ok(());
        };
        let Some(status) = folder.status(name)? else {
            return Ok(());
        };
        let path = base.join(name);
        let rest = names.as_path();
        let is_last = rest.as_os_str().is_empty();
        let opaque = Content::Opaque {
            inode: status.stamp.inode,
            changed: status.stamp.changed,
        };

        let content = match status.shape {
            Shape::Symlink => Content::Symlink(folder.link_target(name)?.as_bytes().into()),
            Shape::Directory if !is_last => {
                return self.observe(&folder.child(name)?, &path, rest, role, level);
            }
            Shape::Directory if role == Role::Fixed && level < LEVELS_AT_ONCE => {
                let hooks = folder.child(name)?;
                for (hook, _) in hooks
                    .list()?
                    .iter()
                    .filter(|(hook, _)| !hook.as_bytes().ends_with(b".sample"))
                {
                    if_reachable(self.observe(&hooks, &path, hook.as_ref(), role, level + 1))?;
                }
                return Ok(());
            }
            Shape::Directory if role != Role::Fixed => return Ok(()),
            _ if !is_last => return Ok(()),
            Shape::File if status.stamp.size <= MAX_READ_BYTES => {
                match folder.read(name.as_ref(), MAX_READ_BYTES) {
                    Err(error) if error.kind() == ErrorKind::FileTooLarge => opaque,
                    bytes => Content::File {
                        mode: status.mode,
                        bytes: RawBytes(bytes?),
                    },
                }
            }
            _ => opaque,
        };
        self.found
            .insert(path, (if is_last { role } else { Role::Fixed }, content));
        Ok(())
    }
}
