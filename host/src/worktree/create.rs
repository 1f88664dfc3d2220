//! Adding a worktree.

use std::ffi::OsStr;
use std::path::PathBuf;

use scc_base::checkout::Checkout;
use scc_base::error::{Error, Kind, Result};
use scc_base::output;
use scc_base::store::Paths;

use super::names::{BRANCH_PREFIX, clean};
use super::{Repository, Worktree};
use crate::remote;

/// Where a worktree goes, and on which branch.
#[derive(Clone, Debug)]
pub struct NewWorktree {
    pub path: PathBuf,
    pub branch: String,
}

impl NewWorktree {
    /// `<repository>-worktrees/<name>` on the branch `scc/<name>`.
    pub fn named(repository: &Repository, name: &str) -> Result<Self> {
        let cleaned = clean(name);
        if cleaned.is_empty() {
            return Err(
                Error::new(Kind::Usage, format!("`{name}` cannot name a worktree"))
                    .hint("use a name with letters or digits, such as `feature-auth`"),
            );
        }
        let mut parent = repository.root().into_os_string();
        parent.push("-worktrees");
        Ok(Self {
            path: PathBuf::from(parent).join(&cleaned),
            branch: format!("{BRANCH_PREFIX}{cleaned}"),
        })
    }
}

impl Repository {
    /// Creates the worktree called `name`. A branch left by an earlier one of that name is reused.
    pub fn create(&self, paths: &Paths, name: &str, base: Option<&str>) -> Result<Checkout> {
        let new = NewWorktree::named(self, name)?;
        require_vacant(&new)?;
        if !self.has_branch(&new.branch)? {
            return self.add(paths, &new, Some(&self.starting_point(paths, base)?));
        }
        if base.is_some() {
            return Err(Error::new(
                Kind::Validation,
                format!("the branch `{}` already exists", new.branch),
            )
            .hint("leave out `--base` to continue that branch, or choose another name"));
        }
        output::note(format!("continuing the existing branch `{}`", new.branch));
        self.add(paths, &new, None)
    }

    /// The worktree that [`Self::create`] made for `name`, if it is still there.
    pub fn existing(&self, name: &str) -> Result<Option<Checkout>> {
        let NewWorktree { path, branch } = NewWorktree::named(self, name)?;
        let is_wanted = |worktree: &Worktree| {
            worktree.path == path || worktree.branch.as_ref() == Some(&branch)
        };
        Ok(self
            .worktrees()?
            .into_iter()
            .filter(is_wanted)
            .find_map(|worktree| worktree.checkout))
    }

    /// Gives a worktree to a branch that exists here or on `origin`.
    pub fn check_out(&self, paths: &Paths, branch: &str) -> Result<Checkout> {
        let named = NewWorktree::named(self, branch.strip_prefix(BRANCH_PREFIX).unwrap_or(branch))?;
        let new = NewWorktree {
            branch: branch.to_owned(),
            ..named
        };
        require_vacant(&new)?;
        if !self.has_branch(branch)? {
            self.git.run(&[
                "branch",
                "--track",
                "--",
                branch,
                &format!("refs/remotes/origin/{branch}"),
            ])?;
        }
        self.add(paths, &new, None)
    }

    /// Adds a worktree on a new branch at the commit `start`, or with none on an existing branch.
    pub fn add(&self, paths: &Paths, new: &NewWorktree, start: Option<&str>) -> Result<Checkout> {
        let failed = |error: Error| {
            error.within(format!(
                "cannot create the worktree `{}`",
                new.path.display()
            ))
        };
        let mut args = ["worktree", "add", "--quiet", "--no-checkout"]
            .map(OsStr::new)
            .to_vec();
        if start.is_some() {
            args.extend(["-b", &new.branch].map(OsStr::new));
        }
        args.extend([
            OsStr::new("--"),
            new.path.as_os_str(),
            OsStr::new(start.unwrap_or(&new.branch)),
        ]);
        self.git
            .run(&args)
            .map_err(|error| failed(error).hint("`scc worktree list` shows those that exist"))?;

        let checkout = fill(new)
            .map_err(failed)
            .inspect_err(|_| self.abandon(new, start))?;
        output::note(format!(
            "created `{}` on the branch `{}`",
            checkout.path.display(),
            new.branch
        ));
        if checkout.common_dir.join("lfs").is_dir() {
            output::note("run `git lfs pull` in the new worktree to get its large files");
        }
        scc_config::trust::inherit(paths, &self.current.path, &checkout.path)?;
        Ok(checkout)
    }

    /// Takes back a half-made worktree. The failure that led here is the one to report.
    fn abandon(&self, new: &NewWorktree, start: Option<&str>) {
        let _ = self.unregister(&new.path);
        if let Some(start) = start {
            let _ = self.git.run(&[
                "update-ref",
                "-d",
                &format!("refs/heads/{}", new.branch),
                start,
            ]);
        }
    }

    /// The commit of `base`, or of the current branch, as `origin` has it now unless ours is newer.
    fn starting_point(&self, paths: &Paths, base: Option<&str>) -> Result<String> {
        let base = match (base, self.branch_in(&self.current.git_dir)?) {
            (Some(base), _) => base.to_owned(),
            (None, Some(current)) => current,
            (None, None) => self.default_branch()?.unwrap_or_else(|| "HEAD".to_owned()),
        };
        let branch = base.strip_prefix("origin/").unwrap_or(&base);
        let ours = self.commit(&base)?;
        let tracking = format!("refs/remotes/origin/{branch}");
        let may_be_on_origin =
            base != "HEAD" && (ours.is_none() || self.commit(&tracking)?.is_some());
        if may_be_on_origin && let Err(error) = remote::fetch_branch(paths, &self.current, branch) {
            output::warn(format!("`{branch}` was not fetched from origin: {error}"));
        }

        let theirs = if may_be_on_origin {
            self.commit(&tracking)?
        } else {
            None
        };
        match (ours, theirs) {
            (Some(ours), Some(theirs)) if branch == base && self.contains(&ours, &theirs)? => {
                Ok(ours)
            }
            (Some(ours), Some(theirs)) if branch == base && !self.contains(&theirs, &ours)? => {
                output::warn(format!(
                    "`{base}` and `origin/{base}` have diverged; starting from `origin/{base}`"
                ));
                Ok(theirs)
            }
            (ours, theirs) => theirs.or(ours).ok_or_else(|| {
                Error::new(
                    Kind::Validation,
                    format!("`{base}` names no commit to start from"),
                )
                .hint("make a first commit, or name a branch with `--base`")
            }),
        }
    }

    fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self
            .git
            .ask(&["merge-base", "--is-ancestor", ancestor, commit])?
            .is_some())
    }
}

fn require_vacant(new: &NewWorktree) -> Result<()> {
    if new.path.symlink_metadata().is_ok() {
        return Err(Error::new(
            Kind::Validation,
            format!("`{}` already exists", new.path.display()),
        )
        .hint("go there with `scc worktree enter`, or choose another name"));
    }
    Ok(())
}

/// Checks the files out as a step of its own, because a repository can configure filters that
/// apply only in the new worktree. LFS would reach a server that the repository names.
fn fill(new: &NewWorktree) -> Result<Checkout> {
    let checkout = Checkout::at(&new.path)
        .ok_or_else(|| Error::new(Kind::General, "git did not register it"))?;
    checkout
        .git_with_developers_filters()?
        .for_checkout()
        .with_env("GIT_LFS_SKIP_SMUDGE", "1")
        .run(&["read-tree", "--reset", "-u", "HEAD"])?;
    Ok(checkout)
}
