//! Removes from an undo's plan whatever belongs to the repository's other worktrees.
//!
//! What another worktree has done since the checkpoint stays. What is missing or broken in it comes
//! back, since the agent may be the one who broke it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use scc_base::checkout::resolve;
use scc_base::git_config::{ConfigFile, split_key};

use super::ref_files::{
    branch_of, is_object_name, lines, message, packed_refs, reflog_entries, visited,
};
use crate::format::read_file;
use crate::git_index;
use crate::objects::Reader;
use crate::snapshot::{Change, Node, Snapshot};
use crate::timeline::WorkedIn;

/// What all worktrees share. The rest of the common directory is the main worktree's own.
const SHARED: &str = "branches config description hooks info lfs logs/refs objects packed-refs refs reftable rr-cache worktrees";

#[derive(Debug, Default)]
pub struct Sparing {
    /// Files that combine the checkpoint's content with the present one, and the bytes to write.
    pub merged: BTreeMap<PathBuf, Vec<u8>>,
    pub notes: Vec<String>,
}

struct Other {
    git_dir: PathBuf,
    /// Set if it lies inside the workspace.
    nested_checkout: Option<PathBuf>,
    branches: Branches,
    /// Whether it may have committed, switched or reset since.
    has_moved: bool,
    /// Whether its `HEAD` has changed with none of the reflog entries that git would have made
    /// there.
    has_foreign_head: bool,
}

/// What a worktree's `HEAD` reflog tells of the time since the checkpoint.
#[derive(Default)]
struct Activity {
    is_logged: bool,
    has_moved: bool,
    has_committed: bool,
    visited: Branches,
}

type Branches = BTreeSet<Vec<u8>>;

struct Sides<'a> {
    now: &'a Snapshot,
    then: &'a Snapshot,
    common: PathBuf,
    reader: &'a mut Reader,
    /// Shared files that stay as they are.
    spared: BTreeSet<PathBuf>,
    sparing: Sparing,
}

pub fn spare(
    changes: &mut Vec<Change>,
    now: &Snapshot,
    then: &Snapshot,
    worked_in: &WorkedIn,
    reader: &mut Reader,
) -> io::Result<Sparing> {
    let common = then.layout.common_dir();
    let registry = common.join("worktrees");
    // A worktree inside the workspace can have been edited without any change to the repository.
    let has_linked = now.get(&registry).is_some();
    if !changes
        .iter()
        .any(|change| has_linked || change.path.starts_with(&common))
    {
        return Ok(Sparing::default());
    }
    let mut sides = Sides {
        now,
        then,
        common,
        reader,
        spared: BTreeSet::new(),
        sparing: Sparing::default(),
    };
    let (others, git_dirs_in_use) = sides.others(worked_in)?;
    // A worktree that its owner has removed is not registered again.
    changes.retain(|change| {
        let git_dir = change
            .path
            .ancestors()
            .find(|path| path.parent() == Some(&registry));
        git_dir.is_none_or(|git_dir| change.after.is_none() || git_dirs_in_use.contains(git_dir))
    });
    if !others.is_empty() {
        others
            .iter()
            .try_for_each(|other| sides.spare_own_files(other, changes))?;
        let has_any_moved = others.iter().any(|other| other.has_moved);
        let branches: Branches = others
            .into_iter()
            .flat_map(|other| other.branches)
            .collect();
        sides.spare_refs(&branches, changes)?;
        sides.spare_stashes(&branches)?;
        sides.spare_upstreams(&branches)?;
        sides.spare_shared_files(has_any_moved, changes);
    }
    Ok(sides.sparing)
}

impl Other {
    fn owns(&self, path: &Path, common: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.git_dir) else {
            return false;
        };
        let leads_to_shared =
            |shared: &str| inside.starts_with(shared) || Path::new(shared).starts_with(inside);
        self.git_dir != common || !SHARED.split(' ').any(leads_to_shared)
    }
}

impl Sides<'_> {
    fn read(&mut self, side: &Snapshot, path: &Path) -> io::Result<Option<Vec<u8>>> {
        read_file(side.get(path), self.reader)
    }

    /// The worktrees to spare, and the git directories of all whose checkout is or will be there.
    fn others(&mut self, worked_in: &WorkedIn) -> io::Result<(Vec<Other>, BTreeSet<PathBuf>)> {
        let now = self.now;
        let then = self.then;
        let own = self.then.layout.git_dir();
        let linked = self.common.join("worktrees");
        let names = [now, then]
            .into_iter()
            .filter_map(|side| side.get(&linked)?.directory())
            .flat_map(|d| d.nodes.keys());
        let git_dirs: BTreeSet<PathBuf> = names
            .map(|name| linked.join(name))
            .chain([self.common.clone()])
            .collect();
        let own_branch = self.branch(then, &own)?;

        let mut others = Vec::new();
        let mut in_use = BTreeSet::from([own.clone()]);
        for git_dir in git_dirs.into_iter().filter(|git_dir| *git_dir != own) {
            let pointer = git_dir.join("gitdir");
            let gitfile = self
                .read(then, &pointer)?
                .or(self.read(now, &pointer)?)
                .map(|path| resolve(&git_dir, &path));
            let gitfile = gitfile.map(|path| then.origin.translate(&path, &then.layout));
            let checkout = gitfile
                .as_deref()
                .and_then(Path::parent)
                .map(Path::to_owned);
            let nested_checkout = checkout.filter(|path| path.starts_with(&then.layout.workspace));
            let is_there = git_dir == self.common
                || gitfile.is_some_and(|path| path.symlink_metadata().is_ok());
            let was_known = then.get(&git_dir).is_some();
            let is_known = now.get(&git_dir).is_some();
            if is_there || is_known || nested_checkout.is_some() {
                in_use.insert(git_dir.clone());
            }

            let head = self.read(now, &git_dir.join("HEAD"))?.unwrap_or_default();
            // A sandbox cannot delete the main checkout's `HEAD`, even where it deletes all else.
            let is_wrecked = git_dir == self.common && now.get(&git_dir.join("objects")).is_none();
            if is_wrecked || (!head.starts_with(b"ref: refs/") && !is_object_name(&head)) {
                continue;
            }
            let activity = self.activity(&git_dir)?;
            let is_spared = match &nested_checkout {
                Some(path) if worked_in.contains(path) => is_there,
                Some(_) if was_known => is_there && activity.has_moved,
                Some(_) => is_there && activity.has_committed,
                None => is_there || was_known,
            };
            if !is_spared {
                continue;
            }
            // If this worktree's reflog shows no move, then something else changed its branch, and
            // the undo restores that branch.
            let current = self.branch(now, &git_dir)?;
            let former = self.branch(then, &git_dir)?;
            let rebased = self.read(now, &git_dir.join("rebase-merge/head-name"))?;
            let rebased = rebased
                .as_deref()
                .and_then(|name| branch_of(name.trim_ascii_end()))
                .map(<[u8]>::to_vec);
            let has_moved = activity.has_moved || !activity.is_logged;
            let has_foreign_head = !has_moved
                && self
                    .read(then, &git_dir.join("HEAD"))?
                    .is_some_and(|old| old != head);
            let mut branches: Branches = activity.visited.into_iter().chain(rebased).collect();
            branches.retain(|branch| Some(branch) != own_branch.as_ref());
            let stayed_on_own_branch = current == former && current == own_branch;
            if has_moved && !stayed_on_own_branch {
                branches.extend(current);
            }
            others.push(Other {
                git_dir,
                nested_checkout,
                branches,
                has_moved,
                has_foreign_head,
            });
        }
        Ok((others, in_use))
    }

    fn activity(&mut self, git_dir: &Path) -> io::Result<Activity> {
        let now = self.now;
        let then = self.then;
        let tables = git_dir.join("reftable/tables.list");
        if let Some(tables_now) = self.read(now, &tables)? {
            // A linked worktree has its own reftables for `HEAD`. The main worktree's tables hold
            // the refs of all worktrees.
            let has_moved = self.read(then, &tables)? != Some(tables_now);
            let has_committed = now.get(&git_dir.join("COMMIT_EDITMSG")).is_some();
            return Ok(Activity {
                is_logged: true,
                has_moved,
                has_committed,
                ..Activity::default()
            });
        }
        let log = git_dir.join("logs/HEAD");
        let log_now = self.read(now, &log)?;
        let log_then = self.read(then, &log)?;
        // Expiry rewrites a reflog, so the old one is not always the start of the new.
        let logged_then: BTreeSet<_> = reflog_entries(log_then.as_deref()).collect();
        let since: Vec<_> = reflog_entries(log_now.as_deref())
            .filter(|entry| !logged_then.contains(entry))
            .collect();
        Ok(Activity {
            is_logged: reflog_entries(log_now.as_deref()).next().is_some(),
            has_moved: !since.is_empty(),
            has_committed: since
                .iter()
                .any(|entry| message(entry).starts_with(b"commit")),
            visited: visited(&since).collect(),
        })
    }

    fn branch(&mut self, side: &Snapshot, git_dir: &Path) -> io::Result<Option<Vec<u8>>> {
        let head = self.read(side, &git_dir.join("HEAD"))?.unwrap_or_default();
        Ok(head
            .trim_ascii_end()
            .strip_prefix(b"ref: refs/heads/")
            .map(<[u8]>::to_vec))
    }

    fn spare_own_files(&mut self, other: &Other, changes: &mut Vec<Change>) -> io::Result<()> {
        let index = other.git_dir.join("index");
        // An index is large, so it is read only if the undo would replace it.
        let is_replaced = changes
            .iter()
            .any(|change| change.path == index && change.after.is_some());
        let content = if is_replaced {
            self.read(self.now, &index)?
        } else {
            None
        };
        let staged = content.and_then(|index| Some(git_index::parse(&index)?.len()));
        let index_is_sound = staged.is_some_and(|entries| entries > 0 || other.has_moved);
        changes.retain(|change| {
            let is_repair = (change.before.is_none() && is_essential(&change.path, &other.git_dir))
                || (other.has_foreign_head && change.path == other.git_dir.join("HEAD"))
                || (change.path == index && !index_is_sound && change.after.is_some());
            let in_checkout = other
                .nested_checkout
                .as_ref()
                .is_some_and(|path| change.path.starts_with(path));
            is_repair
                || !(other.owns(&change.path, &self.common)
                    || (in_checkout && change.before.is_some()))
        });
        if let Some(path) = &other.nested_checkout {
            // This is what keeps a directory of worktrees out of `git status`.
            let workspace = &self.then.layout.workspace;
            let holders = path
                .ancestors()
                .skip(1)
                .filter(|holder| holder.parent().is_some_and(|it| it.starts_with(workspace)));
            for file in holders.map(|holder| holder.join(".gitignore")) {
                if self
                    .read(self.now, &file)?
                    .is_some_and(|rules| rules == b"*\n")
                {
                    changes.retain(|change| change.path != file || change.after.is_some());
                }
            }
            let path = self.then.layout.display(path);
            self.sparing.notes.push(format!(
                "the worktree `{path}` has moved on; name it to restore its files too"
            ));
        }
        Ok(())
    }

    /// Each branch of the other worktrees that is not broken keeps its value, loose or packed, and
    /// its reflog.
    fn spare_refs(&mut self, branches: &Branches, changes: &[Change]) -> io::Result<()> {
        let common = self.common.clone();
        let packed_path = self.common.join("packed-refs");
        let packed_now = packed_refs(&self.read(self.now, &packed_path)?.unwrap_or_default());
        let packed_then = packed_refs(&self.read(self.then, &packed_path)?.unwrap_or_default());
        let changed = changes
            .iter()
            .filter_map(|change| change.path.strip_prefix(&common).ok());
        let changed = changed.map(|path| {
            path.strip_prefix("logs")
                .unwrap_or(path)
                .as_os_str()
                .as_bytes()
        });
        let mut theirs: BTreeSet<&[u8]> = changed
            .chain(
                packed_now
                    .keys()
                    .chain(packed_then.keys())
                    .map(Vec::as_slice),
            )
            .collect();
        theirs.retain(|reference| {
            branch_of(reference).is_some_and(|branch| branches.contains(branch))
        });

        let mut packed = packed_then.clone();
        for reference in theirs {
            let name = Path::new(OsStr::from_bytes(reference));
            let loose = self.read(self.now, &common.join(name))?;
            if loose.map_or(packed_now.contains_key(reference), |value| {
                is_object_name(&value)
            }) {
                self.spared
                    .extend([common.join(name), common.join("logs").join(name)]);
                packed.remove(reference);
                packed.extend(
                    packed_now
                        .get(reference)
                        .map(|value| (reference.to_vec(), value.clone())),
                );
            }
        }
        if packed != packed_then && packed == packed_now {
            self.spared.insert(packed_path);
        } else if packed != packed_then {
            let lines = packed
                .iter()
                .flat_map(|(name, value)| [value, &b" "[..], name, b"\n"].concat());
            self.merge(packed_path, lines.collect())?;
        }
        Ok(())
    }

    /// Objects are only added, since any worktree may need any of them.
    fn spare_shared_files(&mut self, has_any_moved: bool, changes: &mut Vec<Change>) {
        let own_git_dir = self.then.layout.git_dir();
        let reftable = self.common.join("reftable");
        let keeps_reftable = has_any_moved && self.now.get(&reftable.join("tables.list")).is_some();
        if keeps_reftable
            && changes
                .iter()
                .any(|change| change.path.starts_with(&reftable))
        {
            self.sparing.notes.push(format!(
                "other worktrees share `{}`; name it to restore refs",
                reftable.display()
            ));
        }
        // Git never leaves an empty object, and one would spoil any later commit of that content.
        let is_empty = |path: &Path| matches!(self.now.get(path), Some(Node::File { seen: Some(seen), .. }) if seen.stamp.size == 0);
        let is_spared = |change: &Change| {
            self.spared.contains(&change.path)
                || (change.is_git_object() && change.after.is_none() && !is_empty(&change.path))
                || (change.is_git_lock() && change.path.parent() != Some(&own_git_dir))
                || (keeps_reftable && change.path.starts_with(&reftable))
        };
        let is_own = |path: &Path| own_git_dir != self.common && path.starts_with(&own_git_dir);
        changes.retain(|change| {
            !change.path.starts_with(&self.common) || is_own(&change.path) || !is_spared(change)
        });
    }

    fn merge(&mut self, path: PathBuf, bytes: Vec<u8>) -> io::Result<()> {
        if self.read(self.now, &path)?.as_ref() == Some(&bytes) {
            self.spared.insert(path);
        } else {
            self.sparing.merged.insert(path, bytes);
        }
        Ok(())
    }

    /// The stash is one list for all worktrees. Entries made since on their branches stay on top.
    fn spare_stashes(&mut self, branches: &Branches) -> io::Result<()> {
        let path = self.common.join("logs/refs/stash");
        let now = self.read(self.now, &path)?.unwrap_or_default();
        let then = self.read(self.then, &path)?.unwrap_or_default();
        let commit = |entry: &[u8]| {
            entry
                .split(|&byte| byte == b' ')
                .nth(1)
                .unwrap_or_default()
                .to_vec()
        };
        let saved: BTreeSet<_> = lines(&then).map(commit).collect();
        let is_theirs = |entry: &&[u8]| {
            let message = message(entry);
            let on = message
                .strip_prefix(b"WIP on ")
                .or(message.strip_prefix(b"On "))
                .unwrap_or_default();
            branches.contains(on.split(|&byte| byte == b':').next().unwrap_or_default())
        };
        let theirs: Vec<_> = lines(&now)
            .filter(is_theirs)
            .filter(|entry| !saved.contains(&commit(entry)))
            .collect();
        if let Some(top) = theirs.last() {
            self.merge(
                self.common.join("refs/stash"),
                [&commit(top)[..], b"\n"].concat(),
            )?;
            self.merge(
                path,
                lines(&then)
                    .chain(theirs)
                    .flat_map(|entry| [entry, b"\n"].concat())
                    .collect(),
            )?;
        }
        Ok(())
    }

    fn spare_upstreams(&mut self, branches: &Branches) -> io::Result<()> {
        let path = self.common.join("config");
        if let (Some(now), Some(then)) = (self.read(self.now, &path)?, self.read(self.then, &path)?)
            && now != then
            && let (Ok(now), Ok(then)) = (ConfigFile::parse(now), ConfigFile::parse(then))
        {
            let is_theirs = |key: &Vec<u8>| matches!(split_key(key), (b"branch", Some(name), _) if branches.contains(name));
            let theirs: BTreeSet<_> = now
                .differences(&then)
                .into_keys()
                .filter(is_theirs)
                .collect();
            if !theirs.is_empty() {
                self.merge(path, then.with_keys_from(&now, &theirs))?;
            }
        }
        Ok(())
    }
}

/// Whether a worktree needs this file in order to work.
fn is_essential(path: &Path, git_dir: &Path) -> bool {
    ["commondir", "gitdir", "logs", "logs/HEAD"]
        .iter()
        .any(|name| git_dir.join(name) == path)
}
