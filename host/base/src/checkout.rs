//! The files that tie a working tree to its repository.
//!
//! An agent can write every one of them, so a link between a working tree and a git directory
//! counts only if both point at each other.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::error::Result;
use crate::folder;
use crate::git::Git;

const MAX_LINK_BYTES: u64 = 8192;

/// A working tree and its git directories. All three paths are canonical.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    pub path: PathBuf,
    pub git_dir: PathBuf,
    /// Where refs, objects and configuration live.
    pub common_dir: PathBuf,
}

impl Checkout {
    /// `None` unless `path` is the top of a working tree, and it and its git directory point at
    /// each other.
    pub fn at(path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let dot_git = path.join(".git");
        let git_dir = if dot_git.symlink_metadata().ok()?.is_dir() {
            dot_git
        } else {
            read_link_file(&dot_git, "gitdir: ")?.canonicalize().ok()?
        };
        let Some(common_dir) = read_link_file(&git_dir.join("commondir"), "") else {
            let belongs = git_dir.starts_with(&path) || configured_tree(&git_dir)? == path;
            return belongs.then(|| Self {
                path,
                common_dir: git_dir.clone(),
                git_dir,
            });
        };
        let common_dir = common_dir.canonicalize().ok()?;
        let registered = git_dir.parent() == Some(&common_dir.join("worktrees"))
            && common_dir.join("HEAD").is_file()
            && common_dir.join("objects").is_dir()
            && registered_tree(&git_dir)?.canonicalize().ok()? == path;
        registered.then_some(Self {
            path,
            git_dir,
            common_dir,
        })
    }

    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The repository, if a sandbox needs it mounted beside the working tree.
    pub fn outside_repository(&self) -> Option<&Path> {
        (!self.common_dir.starts_with(&self.path)).then_some(&self.common_dir)
    }

    pub fn git(&self) -> Result<Git> {
        Ok(self.adopt(&Git::in_workspace(&self.path)?))
    }

    pub fn git_with_developers_filters(&self) -> Result<Git> {
        Ok(self.adopt(&Git::with_developers_filters(&self.path)?))
    }

    /// `git` for this working tree, whatever `core.worktree` says.
    pub fn adopt(&self, git: &Git) -> Git {
        let above = self.path.parent().unwrap_or(&self.path);
        git.at(&self.path)
            .with_env("GIT_WORK_TREE", &self.path)
            .with_env("GIT_CEILING_DIRECTORIES", above)
    }
}

/// The git directory of every linked worktree, present or not.
pub fn registrations(common_dir: &Path) -> Vec<PathBuf> {
    let parent = common_dir.join("worktrees");
    if parent.is_symlink() {
        return Vec::new();
    }
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let mut directories: Vec<_> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect();
    directories.sort();
    directories
}

/// Where a linked worktree's git directory says that its files are.
pub fn registered_tree(git_dir: &Path) -> Option<PathBuf> {
    Some(
        read_link_file(&git_dir.join("gitdir"), "")?
            .parent()?
            .to_owned(),
    )
}

/// Where a submodule's git directory says that its files are.
fn configured_tree(git_dir: &Path) -> Option<PathBuf> {
    let config = Some(git_dir.join("config")).filter(|config| config.is_file())?;
    let tree = Git::for_settings("/")
        .with_env("GIT_CONFIG", config)
        .path(&["config", "core.worktree"])
        .ok()?;
    git_dir.join(tree).canonicalize().ok()
}

/// The path in a one-line file, which may be relative to that file.
fn read_link_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    let line = read_line_file(file)?;
    Some(
        file.parent()?
            .join(OsStr::from_bytes(line.strip_prefix(prefix.as_bytes())?)),
    )
}

/// Reads only a regular file: a pipe in its place would block for ever.
pub fn read_line_file(file: &Path) -> Option<Vec<u8>> {
    let content = folder::read_file(&file.canonicalize().ok()?, MAX_LINK_BYTES).ok()?;
    Some(content.trim_ascii_end().to_owned())
}

/// Whether git could take a directory with these entries for a repository, or for part of one.
pub fn is_git_dir(name: &OsStr, has: impl Fn(&str) -> bool) -> bool {
    name.eq_ignore_ascii_case(".git")
        || (has("objects") && has("refs") && (has("HEAD") || has("worktrees")))
        || (has("commondir") && has("HEAD"))
}

/// Where the `.git` file of `checkout` points.
pub fn gitfile_target(checkout: &Path, content: &[u8]) -> Option<PathBuf> {
    Some(resolve(checkout, content.strip_prefix(b"gitdir: ")?))
}

/// A path that git wrote in a file, made absolute without looking at the disk.
pub fn resolve(base: &Path, written: &[u8]) -> PathBuf {
    normalized(&base.join(OsStr::from_bytes(written.trim_ascii_end())))
}

pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}
