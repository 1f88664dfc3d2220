//! A repository and the list of its worktrees.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use scc_base::checkout::{Checkout, read_line_file, registered_tree, registrations};
use scc_base::error::{Error, Kind, Result};
use scc_base::git::Git;
use scc_base::store::Paths;
use scc_base::workspace::Workspace;

/// What `HEAD` holds when the real one is in a reftable.
const REFTABLE_HEAD: &str = ".invalid";

#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    pub git_dir: PathBuf,
    /// `None` if HEAD is detached.
    pub branch: Option<String>,
    /// `None` if the directory is gone, or no longer belongs to this repository.
    pub checkout: Option<Checkout>,
}

impl Worktree {
    pub fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn is_locked(&self) -> bool {
        self.git_dir.join("locked").exists()
    }

    /// For pickers and lists of candidates.
    pub fn label(&self) -> String {
        format!(
            "{}  {}",
            self.branch.as_deref().unwrap_or("(detached)"),
            self.path.display()
        )
    }
}

#[derive(Debug)]
pub struct Repository {
    /// The worktree that the command was run in, or was given.
    pub current: Checkout,
    pub(super) git: Git,
}

impl Repository {
    /// The repository that holds `given`, or else the current directory.
    pub fn locate(paths: &Paths, given: Option<&Path>) -> Result<Self> {
        let workspace = Workspace::locate(paths, given)?;
        let root = workspace.root();
        let current = Checkout::at(root).ok_or_else(|| {
            let error = Error::new(Kind::Validation, format!("`{}` is not a git repository", root.display()));
            if root.join(".git").exists() {
                error
                    .cause("its `.git` names a repository that does not name it back")
                    .hint("after a move, run `git worktree repair`; with a separate git directory, set `core.worktree`")
            } else {
                error.hint("run this inside a repository, or name one")
            }
        })?;
        Ok(Self {
            git: current.git_with_developers_filters()?,
            current,
        })
    }

    /// `None` for a bare repository.
    pub fn main_checkout(&self) -> Option<Checkout> {
        if !self.current.is_linked() {
            return Some(self.current.clone());
        }
        let common_dir = &self.current.common_dir;
        Checkout::at(common_dir.parent()?).filter(|main| main.git_dir == *common_dir)
    }

    /// The directory that stands for the whole repository.
    pub fn root(&self) -> PathBuf {
        self.main_checkout().map_or_else(
            || self.current.common_dir.with_extension(""),
            |main| main.path,
        )
    }

    /// The main checkout first. This starts no process, so that `switch` is instant.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let main = self
            .main_checkout()
            .map(|main| self.worktree(main.git_dir.clone(), main.path.clone(), Some(main)));
        let linked = registrations(&self.current.common_dir)
            .into_iter()
            .map(|git_dir| {
                let path = registered_tree(&git_dir).unwrap_or_else(|| git_dir.clone());
                let checkout = Checkout::at(&path).filter(|checkout| checkout.git_dir == git_dir);
                self.worktree(
                    git_dir,
                    checkout
                        .as_ref()
                        .map_or(path, |checkout| checkout.path.clone()),
                    checkout,
                )
            });
        main.into_iter().chain(linked).collect()
    }

    fn worktree(
        &self,
        git_dir: PathBuf,
        path: PathBuf,
        checkout: Option<Checkout>,
    ) -> Result<Worktree> {
        Ok(Worktree {
            branch: self.branch_in(&git_dir)?,
            path,
            git_dir,
            checkout,
        })
    }

    pub(super) fn branch_in(&self, git_dir: &Path) -> Result<Option<String>> {
        let head = read_line_file(&git_dir.join("HEAD")).unwrap_or_default();
        match String::from_utf8_lossy(&head).strip_prefix("ref: refs/heads/") {
            Some(REFTABLE_HEAD) => {
                self.git_in(git_dir)
                    .ask(&["symbolic-ref", "--quiet", "--short", "HEAD"])
            }
            branch => Ok(branch.map(str::to_owned)),
        }
    }

    /// Git with another worktree's HEAD and index, for commands that touch no working-tree file.
    pub(super) fn git_in(&self, git_dir: &Path) -> Git {
        self.git.clone().with_env("GIT_DIR", git_dir)
    }

    /// Forced twice, so that git minds no lock and runs no status of its own in submodules.
    pub(super) fn unregister(&self, path: &Path) -> Result<()> {
        let args = ["worktree", "remove", "--force", "--force", "--"].map(OsStr::new);
        self.git
            .for_checkout()
            .run(&[&args[..], &[path.as_os_str()]].concat())
            .map(drop)
    }

    /// The branch that `origin` calls its default, else `main` or `master`.
    pub fn default_branch(&self) -> Result<Option<String>> {
        let origin_head = self
            .git
            .ask(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"])?;
        if let Some(branch) = origin_head
            .as_deref()
            .and_then(|head| head.strip_prefix("refs/remotes/origin/"))
        {
            return Ok(Some(branch.to_owned()));
        }
        for branch in ["main", "master"] {
            if self.has_branch(branch)? {
                return Ok(Some(branch.to_owned()));
            }
        }
        Ok(None)
    }

    pub fn has_branch(&self, branch: &str) -> Result<bool> {
        Ok(self.commit(&format!("refs/heads/{branch}"))?.is_some())
    }

    pub(super) fn commit(&self, revision: &str) -> Result<Option<String>> {
        self.git.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
    }

    /// The local branches and `origin`'s that no worktree has checked out, by their local names.
    pub fn branches_without_worktree(&self) -> Result<Vec<String>> {
        let taken: Vec<_> = self
            .worktrees()?
            .into_iter()
            .filter_map(|worktree| worktree.branch)
            .collect();
        let refs = self.git.text(&[
            "for-each-ref",
            "--format=%(refname)",
            "refs/heads",
            "refs/remotes/origin",
        ])?;
        let mut branches: Vec<_> = (refs.lines())
            .filter_map(|name| {
                name.strip_prefix("refs/heads/")
                    .or(name.strip_prefix("refs/remotes/origin/"))
            })
            .filter(|branch| *branch != "HEAD" && !taken.iter().any(|taken| taken == branch))
            .map(str::to_owned)
            .collect();
        branches.sort();
        branches.dedup();
        Ok(branches)
    }
}
