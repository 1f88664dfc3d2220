//! Removing worktrees and stale registrations without losing work.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use scc_base::checkout::Checkout;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::git::Git;
use scc_base::output::count;
use scc_base::store::Paths;
use scc_checkpoints::{Created, Timeline};

use super::{Changes, Repository, Worktree};
use crate::settings;

/// What git leaves in a git directory while it waits for the user, and what to call it.
const UNFINISHED: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("sequencer", "cherry-pick"),
    ("BISECT_LOG", "bisection"),
];

/// What removing one worktree would do.
#[derive(Debug)]
pub struct Removal {
    pub checkout: Checkout,
    /// Why it takes `--force`. Empty if nothing would be lost.
    pub objections: Vec<String>,
    /// `None` if there is none that could go with the worktree.
    pub branch: Option<Branch>,
}

#[derive(Debug)]
pub struct Branch {
    pub name: String,
    commit: String,
    /// Commits that no other branch, remote branch or tag holds.
    pub unmerged_commits: usize,
}

/// The registration of a worktree whose directory is gone.
#[derive(Debug)]
pub struct Stale {
    pub worktree: Worktree,
    pub objections: Vec<String>,
}

impl Removal {
    pub fn require_harmless(&self, force: bool) -> Result<()> {
        if force || self.objections.is_empty() {
            return Ok(());
        }
        let cause = format!("it holds {}", self.objections.join(", "));
        Err(self
            .refusal()
            .cause(cause)
            .hint("commit or move that work, or pass `--force`"))
    }

    fn refusal(&self) -> Error {
        Error::new(
            Kind::Validation,
            format!("refusing to remove `{}`", self.checkout.path.display()),
        )
    }
}

impl Repository {
    pub fn plan_removal(&self, worktree: &Worktree) -> Result<Removal> {
        let refuse = |why: &str| {
            Error::new(
                Kind::Validation,
                format!("cannot remove `{}`", worktree.path.display()),
            )
            .cause(why)
        };
        let Some(checkout) = worktree.checkout.clone() else {
            return Err(refuse("the worktree is no longer there").hint("run `scc worktree prune`"));
        };
        if !checkout.is_linked() {
            return Err(
                refuse("it is the main checkout").hint("`scc worktree list` shows the others")
            );
        }
        let is_inside = |other: &Worktree| {
            other.path != checkout.path && other.path.starts_with(&checkout.path)
        };
        if let Some(inner) = self
            .worktrees()?
            .iter()
            .find(|other| other.checkout.is_some() && is_inside(other))
        {
            return Err(refuse("it holds another worktree")
                .hint(format!("remove `{}` first", inner.path.display())));
        }

        let git = checkout.git_with_developers_filters()?;
        let changes = Changes::of(&git)?;
        let (unwatched, nested) = hidden_from_status(&git, &checkout.path)?;
        let mut objections = self.objections_in_git_dir(worktree)?;
        objections.extend(counted([
            (changes.staged, "staged file"),
            (changes.modified, "modified file"),
            (changes.untracked, "untracked path"),
            (unwatched, "skip-worktree or assume-unchanged file"),
            (nested, "checked-out submodule"),
        ]));
        Ok(Removal {
            branch: self.deletable_branch(worktree)?,
            checkout,
            objections,
        })
    }

    /// Takes a checkpoint, whose id it returns, and removes the worktree. Only with `force` does it
    /// go ahead when the checkpoint lacks a file.
    pub fn remove(
        &self,
        paths: &Paths,
        removal: &Removal,
        force: bool,
        delete_branch: bool,
    ) -> Result<u64> {
        let path = &removal.checkout.path;
        removal.require_harmless(force)?;
        Timeline::open(paths, path)?
            .require_idle()
            .map_err(|error| error.within(removal.refusal().message))?;
        let saved = take_checkpoint(paths, path, "before worktree remove")?;
        if !force && let Some(unkept) = saved.unkept.first() {
            let cause = format!("no checkpoint can keep `{}`", unkept.path);
            return Err(removal
                .refusal()
                .cause(cause)
                .hint("move it elsewhere, or pass `--force`"));
        }
        // The worktree that the command ran in may be the one to go.
        let git = Git::in_workspace(&removal.checkout.common_dir)?;
        self.unregister(path)?;
        if delete_branch && let Some(branch) = removal.branch.as_ref() {
            let still_at = git.ask(&[
                "rev-parse",
                "--verify",
                "--quiet",
                &format!("refs/heads/{}", branch.name),
            ])?;
            if still_at.as_ref() == Some(&branch.commit) {
                git.run(&["branch", "--delete", "--force", "--", &branch.name])?;
            }
        }
        Ok(saved.id)
    }

    /// The worktrees whose directories are gone. A locked one does not count, since its disk may
    /// only be unmounted.
    pub fn stale(&self) -> Result<Vec<Stale>> {
        let is_stale = |worktree: &Worktree| {
            !worktree.is_locked()
                && worktree
                    .path
                    .join(".git")
                    .try_exists()
                    .is_ok_and(|exists| !exists)
        };
        let examine = |worktree: Worktree| {
            let mut objections = self.objections_in_git_dir(&worktree)?;
            if worktree.git_dir.join("index").is_file() {
                let staged = [
                    "diff-index",
                    "--cached",
                    "--quiet",
                    "--ignore-submodules=dirty",
                    "HEAD",
                    "--",
                ];
                if !matches!(self.git_in(&worktree.git_dir).ask(&staged), Ok(Some(_))) {
                    objections.push("staged changes".to_owned());
                }
            }
            Ok(Stale {
                worktree,
                objections,
            })
        };
        self.worktrees()?
            .into_iter()
            .filter(is_stale)
            .map(examine)
            .collect()
    }

    /// Takes a checkpoint and drops the registrations. `git worktree prune` cannot spare any.
    pub fn prune(&self, paths: &Paths, stale: &[&Stale]) -> Result<()> {
        if !stale.is_empty() {
            take_checkpoint(paths, &self.current.path, "before worktree prune")?;
        }
        let mut git_dirs = stale.iter().map(|stale| &stale.worktree.git_dir);
        git_dirs.try_for_each(|git_dir| fs::remove_dir_all(git_dir).cannot("remove", git_dir))
    }

    fn objections_in_git_dir(&self, worktree: &Worktree) -> Result<Vec<String>> {
        let holds = |name: &str| worktree.git_dir.join(name).exists();
        let unfinished = UNFINISHED.iter().filter(|(marker, _)| holds(marker));
        let mut objections: Vec<_> = unfinished
            .map(|(_, what)| format!("an unfinished {what}"))
            .collect();
        objections.extend(worktree.is_locked().then(|| "a lock".to_owned()));
        objections
            .extend(holds("modules").then(|| "the repositories of its submodules".to_owned()));
        if worktree.branch.is_none() && holds("HEAD") {
            let detached = unmerged_commits(&self.git_in(&worktree.git_dir), "HEAD", None)?;
            objections.extend(counted([(detached, "detached commit")]));
        }
        Ok(objections)
    }

    fn deletable_branch(&self, worktree: &Worktree) -> Result<Option<Branch>> {
        let Some(name) = worktree.branch.clone() else {
            return Ok(None);
        };
        let Some(commit) = self.commit(&format!("refs/heads/{name}"))? else {
            return Ok(None);
        };
        if self.default_branch()?.as_ref() == Some(&name) {
            return Ok(None);
        }
        Ok(Some(Branch {
            unmerged_commits: unmerged_commits(&self.git, &commit, Some(&name))?,
            name,
            commit,
        }))
    }
}

fn take_checkpoint(paths: &Paths, root: &Path, label: &str) -> Result<Created> {
    scc_checkpoints::create(
        paths,
        root,
        settings::load_checkpoint_limits(paths, root)?,
        Some(label),
    )
}

fn unmerged_commits(git: &Git, tip: &str, own_branch: Option<&str>) -> Result<usize> {
    let exclusion = own_branch.map(|branch| format!("--exclude={branch}"));
    let mut args = vec!["rev-list", "--count", tip, "--not"];
    args.extend(exclusion.as_deref());
    args.extend(["--branches", "--remotes", "--tags", "--"]);
    git.text(&args)?
        .parse()
        .describe("git did not count the commits")
}

/// Counts the files that git was told not to look at, and the submodules with files of their own.
fn hidden_from_status(git: &Git, root: &Path) -> Result<(usize, usize)> {
    let mut unwatched = 0;
    let mut nested = 0;
    for entry in git
        .run(&["ls-files", "-z", "-v", "--stage"])?
        .split(|&byte| byte == 0)
    {
        let Some(tab) = entry.iter().position(|&byte| byte == b'\t') else {
            continue;
        };
        let path = || root.join(OsStr::from_bytes(&entry[tab + 1..]));
        match entry {
            [_, b' ', b'1', b'6', ..] => nested += usize::from(path().join(".git").exists()),
            [b'S' | b'a'..=b'z', ..] => unwatched += usize::from(path().exists()),
            _ => {}
        }
    }
    Ok((unwatched, nested))
}

fn counted<const N: usize>(counts: [(usize, &str); N]) -> impl Iterator<Item = String> {
    counts
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun))
}
