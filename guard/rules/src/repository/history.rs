//! Which commits a ref, a stash or a reflog alone holds.

use std::path::PathBuf;

use super::query::{Answer, CannotTell, Repository};

/// The refs that count as keeping a commit.
const KEEPING_REFS: [&str; 3] = ["refs/heads", "refs/tags", "refs/remotes"];

pub struct Worktree {
    pub path: PathBuf,
    pub branch: Option<String>,
}

impl Repository<'_> {
    /// The id of the object that a revision names.
    pub fn resolve(&self, revision: &str) -> Answer<Option<String>> {
        self.look_up(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            revision,
        ])
    }

    /// The full name of the ref that a symbolic ref such as `HEAD` points at.
    pub fn symbolic_target(&self, name: &str) -> Answer<Option<String>> {
        self.look_up(&["symbolic-ref", "--quiet", "--end-of-options", name])
    }

    /// The short name of the branch that a revision such as `@{-1}` stands for.
    pub fn abbreviate(&self, revision: &str) -> Answer<Option<String>> {
        self.look_up(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--abbrev-ref",
            "--end-of-options",
            revision,
        ])
    }

    /// The commit at which `HEAD` and `tip` part, unless they are unrelated.
    pub fn merge_base(&self, tip: &str) -> Answer<Option<String>> {
        self.look_up(&["merge-base", "HEAD", tip])
    }

    pub fn is_bare(&self) -> Answer<bool> {
        Ok(self
            .look_up(&["rev-parse", "--is-bare-repository"])?
            .as_deref()
            == Some("true"))
    }

    /// The full names of the refs that match one of these prefixes or globs.
    pub fn refs(&self, patterns: &[&str]) -> Answer<Vec<String>> {
        self.lines(&[&["for-each-ref", "--format=%(refname)", "--"], patterns].concat())
    }

    /// The newest commit under `tip` that nothing keeps once the `released` refs are gone. The
    /// commits in `kept` stay reachable.
    pub fn commit_held_only_by(
        &self,
        tip: &str,
        released: &[String],
        kept: &[String],
    ) -> Answer<Option<String>> {
        let mut selection = vec![tip.to_owned(), "--not".to_owned()];
        selection.extend_from_slice(kept);
        for namespace in KEEPING_REFS {
            selection.extend(released.iter().map(|name| format!("--exclude={name}")));
            selection.push(format!("--glob={namespace}"));
        }
        self.newest_commit(&selection.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// The newest commit of a `rev-list` selection, as its short id and subject.
    pub fn newest_commit(&self, selection: &[&str]) -> Answer<Option<String>> {
        let args = [
            &["rev-list", "--max-count=1", "--oneline"],
            selection,
            &["--"],
        ]
        .concat();
        Ok(self.lines(&args)?.pop())
    }

    /// The newest commit that no remote is known to have, and that `elsewhere` does not keep
    /// either.
    pub fn unpushed_commit(&self, elsewhere: Option<&Repository>) -> Answer<Option<String>> {
        let tips = elsewhere
            .map(|elsewhere| elsewhere.lines(&["rev-parse", "--branches", "--tags"]))
            .transpose()?;
        let mut selection = vec![
            "--ignore-missing",
            "--branches",
            "HEAD",
            "refs/stash",
            "--not",
            "--remotes",
        ];
        selection.extend(tips.iter().flatten().map(String::as_str));
        // A clone made at a tag has that tag, and perhaps no remote branch.
        if self.config(&[])?.text("remote.origin.url").is_some() && !self.has_made_commits()? {
            selection.push("--tags");
        }
        self.newest_commit(&selection)
    }

    fn has_made_commits(&self) -> Answer<bool> {
        let making = "--grep-reflog=^(am|cherry-pick|commit|rebase|revert)|Merge made";
        Ok(self
            .newest_commit(&[
                "--ignore-missing",
                "--walk-reflogs",
                "--extended-regexp",
                making,
                "HEAD",
            ])?
            .is_some())
    }

    /// A commit that no ref or reflog reaches, and that only its id can bring back.
    pub fn unreachable_commit(&self) -> Answer<Option<String>> {
        let listing =
            self.lines(&["fsck", "--connectivity-only", "--dangling", "--no-progress"])?;
        Ok(listing
            .iter()
            .find_map(|line| line.strip_prefix("dangling commit "))
            .map(str::to_owned))
    }

    /// Seconds from a date in any of git's spellings until now.
    pub fn age_of(&self, date: &str) -> Answer<i64> {
        let times = self.read(
            self.git_nearby()?,
            &["rev-parse", "--until=now", &format!("--until={date}")],
        )?;
        let seconds = |index: usize| {
            times
                .lines()
                .nth(index)?
                .strip_prefix("--min-age=")?
                .parse::<i64>()
                .ok()
        };
        let age = seconds(0)
            .zip(seconds(1))
            .map(|(now, then)| now.saturating_sub(then));
        age.ok_or_else(|| CannotTell::because(format!("`{date}` is not a date")))
    }

    /// The id and the message of each stash, newest first.
    pub fn stashes(&self) -> Answer<Vec<(String, String)>> {
        self.list_stashes("--format=%H %s")
    }

    /// As `stashes`, with the message that `git stash list` shows. `git stash store` sets only that
    /// one.
    pub fn stash_entries(&self) -> Answer<Vec<(String, String)>> {
        self.list_stashes("--format=%H %gs")
    }

    fn list_stashes(&self, format: &str) -> Answer<Vec<(String, String)>> {
        let args = [
            "log",
            "--walk-reflogs",
            format,
            "--ignore-missing",
            "refs/stash",
            "--",
        ];
        let listing = self.lines(&args)?;
        Ok(listing
            .iter()
            .filter_map(|line| line.split_once(' '))
            .map(|(id, message)| (id.into(), message.into()))
            .collect())
    }

    /// Whether a ref holds the stash, or the working tree holds its changes.
    pub fn stash_is_saved(&self, id: &str) -> Answer<bool> {
        if self.commit_held_only_by(id, &[], &[])?.is_none() {
            return Ok(true);
        }
        Ok(self.working_tree_holds(&[&format!("{id}^1"), id])?
            && self.untracked_files_are_back(id)?)
    }

    pub(super) fn untracked_files_are_back(&self, stash: &str) -> Answer<bool> {
        let untracked = self.resolve(&format!("{stash}^3"))?;
        untracked.map_or(Ok(true), |untracked| self.working_tree_holds(&[&untracked]))
    }

    pub fn worktrees(&self) -> Answer<Vec<Worktree>> {
        let mut worktrees = Vec::new();
        for field in self
            .read(self.git()?, &["worktree", "list", "--porcelain", "-z"])?
            .split('\0')
        {
            if let Some(path) = field.strip_prefix("worktree ") {
                worktrees.push(Worktree {
                    path: path.into(),
                    branch: None,
                });
            } else if let Some((branch, worktree)) = field
                .strip_prefix("branch refs/heads/")
                .zip(worktrees.last_mut())
            {
                worktree.branch = Some(branch.to_owned());
            }
        }
        Ok(worktrees)
    }

    /// Whether a merge, rebase, cherry-pick, revert or `am` waits to be finished or aborted.
    pub fn is_mid_operation(&self) -> Answer<bool> {
        let git_directory = self.git_directory()?;
        let markers = [
            "MERGE_HEAD",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
            "rebase-merge",
            "rebase-apply",
        ];
        Ok(markers
            .iter()
            .any(|marker| git_directory.join(marker).exists()))
    }

    pub(super) fn lines(&self, args: &[&str]) -> Answer<Vec<String>> {
        Ok(self
            .read(self.git()?, args)?
            .lines()
            .map(str::to_owned)
            .collect())
    }
}
