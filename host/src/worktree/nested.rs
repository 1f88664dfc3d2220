//! Worktrees as `sclaude` keeps them: inside the repository, named as typed, and pruned once
//! merged.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use scc_base::checkout::Checkout;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_checkpoints::Timeline;

use super::{NewWorktree, Removal, Repository, Worktree};

const DIRECTORY: &str = ".worktrees";
const MAIN_REFS: [&str; 4] = ["origin/main", "origin/master", "main", "master"];

/// What a prune would do with one worktree.
pub struct PruneDecision {
    pub worktree: Worktree,
    /// `None` if it stays.
    pub removal: Option<Removal>,
    pub reason: String,
}

impl Repository {
    /// The worktree called `name`, which is created unless it exists. Nothing is fetched.
    pub fn open_nested(
        &self,
        paths: &Paths,
        name: &str,
        path: Option<PathBuf>,
        branch: Option<String>,
        base: Option<&str>,
    ) -> Result<Checkout> {
        let home = self.root().join(DIRECTORY);
        let path = match path {
            Some(path) => std::path::absolute(&path).cannot("use", &path)?,
            None if is_plain(name) => home.join(name),
            None => {
                return Err(Error::new(
                    Kind::Usage,
                    format!("`{name}` cannot name a worktree"),
                ));
            }
        };
        if let Some(checkout) =
            Checkout::at(&path).filter(|it| it.common_dir == self.current.common_dir)
        {
            let current = self.branch_in(&checkout.git_dir)?;
            if base.is_some() || branch.is_some_and(|branch| Some(branch) != current) {
                output::warn(format!(
                    "`{}` exists, so `--branch` and `--base` do not apply",
                    path.display()
                ));
            }
            return Ok(checkout);
        }

        let new = NewWorktree {
            path,
            branch: branch.unwrap_or_else(|| name.to_owned()),
        };
        let is_valid = self
            .git
            .ask(&["check-ref-format", &format!("refs/heads/{}", new.branch)])?
            .is_some();
        if !is_valid || new.branch.starts_with('-') {
            return Err(Error::new(Kind::Usage, format!("`{}` cannot name a branch", new.branch))
                .hint("choose another with `--branch`; to give Claude Code a prompt, use `sclaude run PROMPT`"));
        }
        let start = match self.has_branch(&new.branch)? {
            true if base.is_some() => {
                return Err(Error::new(
                    Kind::Validation,
                    format!("the branch `{}` already exists", new.branch),
                )
                .hint("leave out `--base` to continue that branch, or choose another name"));
            }
            true => None,
            false => Some(
                self.main_ref(&[&MAIN_REFS[..], &["HEAD"]].concat(), base)?
                    .1,
            ),
        };
        let checkout = self.add(paths, &new, start.as_deref())?;
        if new.path.starts_with(&home) {
            ignore_all_in(&home)?;
        }
        Ok(checkout)
    }

    /// The name and commit of `named`, or else of the first candidate that exists.
    fn main_ref<'a>(
        &self,
        candidates: &[&'a str],
        named: Option<&'a str>,
    ) -> Result<(&'a str, String)> {
        let candidates = named.map_or_else(|| candidates.to_vec(), |named| vec![named]);
        for &name in &candidates {
            if let Some(commit) = self.commit(name)? {
                return Ok((name, commit));
            }
        }
        Err(Error::new(
            Kind::Validation,
            format!("there is no commit at `{}`", candidates.join("`, `")),
        )
        .hint("name a branch that exists, or make a first commit"))
    }

    /// Every worktree, and whether it can go because `main_ref` has all of its work.
    pub fn prune_decisions(
        &self,
        paths: &Paths,
        main_ref: Option<&str>,
    ) -> Result<Vec<PruneDecision>> {
        let (main, main_commit) = self.main_ref(&MAIN_REFS, main_ref)?;
        let decision = |worktree: Worktree| match self.harmless_removal(
            paths,
            &worktree,
            main,
            &main_commit,
        ) {
            Ok((removal, reason)) => PruneDecision {
                worktree,
                removal,
                reason,
            },
            Err(error) => PruneDecision {
                worktree,
                removal: None,
                reason: error.causes.last().unwrap_or(&error.message).clone(),
            },
        };
        Ok(self.worktrees()?.into_iter().map(decision).collect())
    }

    fn harmless_removal(
        &self,
        paths: &Paths,
        worktree: &Worktree,
        main: &str,
        main_commit: &str,
    ) -> Result<(Option<Removal>, String)> {
        let removal = self.plan_removal(worktree)?;
        removal.require_harmless(false)?;
        if removal.checkout == self.current {
            return Ok((None, "you are in it".to_owned()));
        }
        Timeline::open(paths, &removal.checkout.path)?.require_idle()?;

        let git = removal.checkout.git_with_developers_filters()?;
        if git
            .ask(&["merge-base", "--is-ancestor", "HEAD", main_commit])?
            .is_some()
        {
            return Ok((Some(removal), format!("merged into {main}")));
        }
        // After a squash or a rebase, merging again changes nothing. Git before 2.38 cannot tell.
        let merged = git
            .ask(&["merge-tree", "--write-tree", main_commit, "HEAD"])
            .ok()
            .flatten();
        let tree = merged.as_deref().unwrap_or("HEAD");
        Ok(
            match git.ask(&["diff-tree", "--quiet", "-r", main_commit, tree])? {
                Some(_) => (Some(removal), format!("{main} has all of its changes")),
                None => (None, format!("not merged into {main}")),
            },
        )
    }
}

fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
}

/// Keeps the worktrees out of the main checkout's status, with no change to a tracked file.
fn ignore_all_in(directory: &Path) -> Result<()> {
    let file = directory.join(".gitignore");
    if fs::symlink_metadata(&file).is_ok() {
        return Ok(());
    }
    File::create_new(&file)
        .and_then(|mut file| file.write_all(b"*\n"))
        .cannot("write", &file)
}
