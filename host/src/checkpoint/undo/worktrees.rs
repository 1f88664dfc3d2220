//! Takes out of an undo whatever belongs to the repository's other worktrees.
//!
//! What another worktree has done since the checkpoint stays. What is missing or broken in it comes
//! back, since the agent may be the one who broke it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::checkpoint::format::read_file;
use crate::checkpoint::git_config::{GitConfig, split_key};
use crate::checkpoint::git_index;
use crate::checkpoint::layout::resolve;
use crate::checkpoint::objects::Reader;
use crate::checkpoint::snapshot::{Change, Entry, Node, Snapshot};

/// What all worktrees share. The rest of the common directory is the main worktree's own.
const SHARED: [&str; 13] = [
    "branches",
    "config",
    "description",
    "hooks",
    "info",
    "lfs",
    "logs/refs",
    "objects",
    "packed-refs",
    "refs",
    "reftable",
    "rr-cache",
    "worktrees",
];

#[derive(Debug, Default)]
pub struct Sparing {
    /// Files that both sides have a part in, with the bytes to write.
    pub merged: BTreeMap<PathBuf, Vec<u8>>,
    pub notes: Vec<String>,
}

struct Other {
    git_dir: PathBuf,
    /// Set if it lies inside the workspace.
    nested_checkout: Option<PathBuf>,
    branches: BTreeSet<Vec<u8>>,
}

struct Sides<'a> {
    now: &'a Snapshot,
    then: &'a Snapshot,
    common: PathBuf,
    reader: &'a mut Reader,
}

pub fn spare(changes: &mut Vec<Change>, now: &Snapshot, then: &Snapshot, reader: &mut Reader) -> io::Result<Sparing> {
    let (common, mut sparing) = (then.layout.common_dir(), Sparing::default());
    if !changes.iter().any(|change| change.path.starts_with(&common)) {
        return Ok(sparing);
    }
    let mut sides = Sides { now, then, common: common.clone(), reader };
    let (others, git_dirs_in_use) = sides.others()?;
    // A worktree that its owner has removed is not registered again.
    changes.retain(|change| {
        let git_dir = change.path.ancestors().find(|path| path.parent() == Some(&common.join("worktrees")));
        git_dir.is_none_or(|git_dir| change.after.is_none() || git_dirs_in_use.contains(git_dir))
    });
    if others.is_empty() {
        return Ok(sparing);
    }

    let branches: BTreeSet<Vec<u8>> = others.iter().flat_map(|other| other.branches.clone()).collect();
    let is_theirs = |reference: &[u8]| branch_of(reference).is_some_and(|branch| branches.contains(branch));
    let mut spared = BTreeSet::new();
    for other in &others {
        let index = other.git_dir.join("index");
        let index_is_sound = sides.read(now, &index)?.is_some_and(|index| git_index::parse(&index).is_some());
        changes.retain(|change| {
            let is_repair = change.before.is_none() && is_essential(&change.path, &other.git_dir);
            let in_checkout = other.nested_checkout.as_ref().is_some_and(|path| change.path.starts_with(path));
            let is_left = (other.owns(&change.path, &common) && !is_repair) || (in_checkout && change.before.is_some());
            !is_left || (change.path == index && !index_is_sound && change.after.is_some())
        });
        sparing.notes.extend(other.nested_checkout.iter().map(|path| {
            format!("the worktree `{}` has moved on, so only its missing files come back", then.layout.display(path))
        }));
    }

    let packed_path = common.join("packed-refs");
    let packed_now = packed_refs(&sides.read(now, &packed_path)?.unwrap_or_default());
    let mut packed = packed_refs(&sides.read(then, &packed_path)?.unwrap_or_default());
    let packed_then = packed.clone();
    let changed_refs = changes.iter().filter_map(|change| change.path.strip_prefix(&common).ok());
    let changed_refs =
        changed_refs.map(|path| path.strip_prefix("logs").unwrap_or(path).as_os_str().as_bytes().to_vec());
    let known_refs = changed_refs.chain(packed_now.keys().cloned()).chain(packed_then.keys().cloned());
    for reference in known_refs.filter(|reference| is_theirs(reference)).collect::<BTreeSet<_>>() {
        let name = Path::new(OsStr::from_bytes(&reference));
        let loose = sides.read(now, &common.join(name))?;
        if loose.map_or(packed_now.contains_key(&reference), |value| is_object_name(&value)) {
            spared.extend([common.join(name), common.join("logs").join(name)]);
            match packed_now.get(&reference) {
                Some(value) => packed.insert(reference, value.clone()),
                None => packed.remove(&reference),
            };
        }
    }
    if packed == packed_now {
        spared.insert(packed_path);
    } else if packed != packed_then {
        let lines = packed.iter().flat_map(|(name, value)| [value, &b" "[..], name, b"\n"].concat());
        sparing.merged.insert(packed_path, lines.collect());
    }
    sides.merge_stashes(&branches, &mut sparing.merged)?;
    sides.merge_config(&branches, &mut sparing.merged)?;
    for path in sparing.merged.keys().cloned().collect::<Vec<_>>() {
        if sides.read(now, &path)?.as_ref() == sparing.merged.get(&path) {
            sparing.merged.remove(&path);
            spared.insert(path);
        }
    }

    let reftable = common.join("reftable");
    let keeps_reftable = now.get(&reftable.join("tables.list")).is_some();
    if keeps_reftable && changes.iter().any(|change| change.path.starts_with(&reftable)) {
        sparing.notes.push(format!("other worktrees share `{}`; name it to restore refs", reftable.display()));
    }
    let own_git_dir = then.layout.git_dir();
    changes.retain(|change| {
        // Git never leaves an empty object, and one would spoil any later commit of that content.
        let is_empty =
            matches!(now.get(&change.path), Some(Node::File { seen: Some(seen), .. }) if seen.stamp.size == 0);
        let is_their_object = change.is_git_object() && change.after.is_none() && !is_empty;
        let is_their_lock = change.is_git_lock() && change.path.parent() != Some(&own_git_dir);
        let is_new_directory = matches!((change.before, change.after), (Some(Entry::Directory { .. }), None));
        let is_shared = is_their_object || is_their_lock || is_new_directory || spared.contains(&change.path);
        let is_shared = is_shared || (keeps_reftable && change.path.starts_with(&reftable));
        let is_own = own_git_dir != common && change.path.starts_with(&own_git_dir);
        !(is_shared && change.path.starts_with(&common)) || is_own
    });
    Ok(sparing)
}

impl Other {
    fn owns(&self, path: &Path, common: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.git_dir) else { return false };
        let leads_to_shared = |shared: &&str| inside.starts_with(shared) || Path::new(shared).starts_with(inside);
        self.git_dir != common || !SHARED.iter().any(leads_to_shared)
    }
}

impl Sides<'_> {
    fn read(&mut self, side: &Snapshot, path: &Path) -> io::Result<Option<Vec<u8>>> {
        read_file(side.get(path), self.reader)
    }

    /// The worktrees to spare, and the git directories of all whose checkout is or will be there.
    fn others(&mut self) -> io::Result<(Vec<Other>, BTreeSet<PathBuf>)> {
        let (now, then, own) = (self.now, self.then, self.then.layout.git_dir());
        let linked = self.common.join("worktrees");
        let names =
            [now, then].into_iter().filter_map(|side| side.get(&linked)?.directory()).flat_map(|d| d.nodes.keys());
        let git_dirs: BTreeSet<PathBuf> = names.map(|name| linked.join(name)).chain([self.common.clone()]).collect();
        let own_branch = self.branch(then, &own)?;

        let (mut others, mut in_use) = (Vec::new(), BTreeSet::from([own.clone()]));
        for git_dir in git_dirs.into_iter().filter(|git_dir| *git_dir != own) {
            let pointer = git_dir.join("gitdir");
            let gitfile = self.read(then, &pointer)?.or(self.read(now, &pointer)?).map(|path| resolve(&git_dir, &path));
            let checkout = gitfile.as_deref().and_then(Path::parent).map(Path::to_owned);
            let nested_checkout = checkout.filter(|path| path.starts_with(&then.layout.workspace));
            let is_there = git_dir == self.common || gitfile.is_some_and(|path| path.symlink_metadata().is_ok());
            let (was_known, is_known) = (then.get(&git_dir).is_some(), now.get(&git_dir).is_some());
            if is_there || is_known || nested_checkout.is_some() {
                in_use.insert(git_dir.clone());
            }

            let head = self.read(now, &git_dir.join("HEAD"))?.unwrap_or_default();
            if !head.starts_with(b"ref: refs/") && !is_object_name(&head) {
                continue;
            }
            let log = git_dir.join("logs/HEAD");
            let (log_now, log_then) = (self.read(now, &log)?, self.read(then, &log)?);
            // Expiry rewrites a reflog, so the old one is not always the start of the new.
            let logged_then: BTreeSet<_> = reflog_entries(log_then.as_deref()).collect();
            let logged_since: Vec<_> =
                reflog_entries(log_now.as_deref()).filter(|entry| !logged_then.contains(entry)).collect();
            let has_moved = !logged_since.is_empty() || reflog_entries(log_now.as_deref()).next().is_none();
            let is_spared = match nested_checkout {
                Some(_) => was_known && is_there && !logged_since.is_empty(),
                None => is_there || was_known,
            };
            if !is_spared {
                continue;
            }
            // If it has not moved its branch, then whoever did so was not that worktree.
            let (current, former) = (self.branch(now, &git_dir)?, self.branch(then, &git_dir)?);
            let rebased = self.read(now, &git_dir.join("rebase-merge/head-name"))?;
            let rebased = rebased.as_deref().and_then(|name| branch_of(name.trim_ascii_end())).map(<[u8]>::to_vec);
            let mut branches: BTreeSet<_> = visited(&logged_since).chain(rebased).collect();
            branches.retain(|branch| Some(branch) != own_branch.as_ref());
            branches.extend(current.clone().filter(|_| has_moved && !(current == former && current == own_branch)));
            others.push(Other { git_dir, nested_checkout, branches });
        }
        Ok((others, in_use))
    }

    fn branch(&mut self, side: &Snapshot, git_dir: &Path) -> io::Result<Option<Vec<u8>>> {
        let head = self.read(side, &git_dir.join("HEAD"))?.unwrap_or_default();
        Ok(head.trim_ascii_end().strip_prefix(b"ref: refs/heads/").map(<[u8]>::to_vec))
    }

    /// The stash is one list for all worktrees. Entries made since on their branches stay on top.
    fn merge_stashes(
        &mut self,
        branches: &BTreeSet<Vec<u8>>,
        merged: &mut BTreeMap<PathBuf, Vec<u8>>,
    ) -> io::Result<()> {
        let path = self.common.join("logs/refs/stash");
        let (now, then) =
            (self.read(self.now, &path)?.unwrap_or_default(), self.read(self.then, &path)?.unwrap_or_default());
        let commit = |entry: &[u8]| entry.split(|&byte| byte == b' ').nth(1).unwrap_or_default().to_vec();
        let saved: BTreeSet<_> = lines(&then).map(commit).collect();
        let is_theirs = |entry: &&[u8]| {
            let message = message(entry);
            let on = message.strip_prefix(b"WIP on ").or(message.strip_prefix(b"On ")).unwrap_or_default();
            branches.contains(on.split(|&byte| byte == b':').next().unwrap_or_default())
        };
        let theirs: Vec<_> = lines(&now).filter(is_theirs).filter(|entry| !saved.contains(&commit(entry))).collect();
        if let Some(top) = theirs.last() {
            merged.insert(self.common.join("refs/stash"), [&commit(top)[..], b"\n"].concat());
            merged.insert(path, lines(&then).chain(theirs).flat_map(|entry| [entry, b"\n"].concat()).collect());
        }
        Ok(())
    }

    /// Their branches keep their upstreams.
    fn merge_config(
        &mut self,
        branches: &BTreeSet<Vec<u8>>,
        merged: &mut BTreeMap<PathBuf, Vec<u8>>,
    ) -> io::Result<()> {
        let path = self.common.join("config");
        if let (Some(now), Some(then)) = (self.read(self.now, &path)?, self.read(self.then, &path)?)
            && now != then
            && let (Ok(now), Ok(then)) = (GitConfig::parse(now), GitConfig::parse(then))
        {
            let is_theirs =
                |key: &Vec<u8>| matches!(split_key(key), (b"branch", Some(name), _) if branches.contains(name));
            let theirs: BTreeSet<_> = now.differences(&then).into_keys().filter(is_theirs).collect();
            if !theirs.is_empty() {
                merged.insert(path, then.with_keys_from(&now, &theirs));
            }
        }
        Ok(())
    }
}

/// Whether a worktree does not work without this file.
fn is_essential(path: &Path, git_dir: &Path) -> bool {
    ["commondir", "gitdir", "logs", "logs/HEAD"].iter().any(|name| git_dir.join(name) == path)
}

/// The branch that a local or remote-tracking ref stands for.
fn branch_of(reference: &[u8]) -> Option<&[u8]> {
    let tracking = || reference.strip_prefix(b"refs/remotes/")?.splitn(2, |&byte| byte == b'/').nth(1);
    reference.strip_prefix(b"refs/heads/").or_else(tracking)
}

fn is_object_name(line: &[u8]) -> bool {
    let name = line.trim_ascii_end();
    matches!(name.len(), 40 | 64) && name.iter().all(u8::is_ascii_hexdigit)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

fn reflog_entries(log: Option<&[u8]>) -> impl Iterator<Item = &[u8]> {
    let is_entry = |line: &&[u8]| line.split(|&byte| byte == b' ').next().is_some_and(is_object_name);
    lines(log.unwrap_or_default()).filter(is_entry).map(<[u8]>::trim_ascii_end)
}

fn message(reflog_entry: &[u8]) -> &[u8] {
    reflog_entry.splitn(2, |&byte| byte == b'\t').nth(1).unwrap_or_default()
}

/// The branches that a `HEAD` reflog moves from or to.
fn visited(entries: &[&[u8]]) -> impl Iterator<Item = Vec<u8>> {
    let moves = entries.iter().filter_map(|entry| message(entry).strip_prefix(b"checkout: moving from "));
    moves.flat_map(|words| words.split(|&byte| byte == b' ').step_by(2).map(<[u8]>::to_vec))
}

/// Each packed ref's value. Git peels tags again by itself.
fn packed_refs(file: &[u8]) -> BTreeMap<Vec<u8>, Vec<u8>> {
    let entry = |line: &[u8]| {
        let (value, name) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
        is_object_name(value).then(|| (name[1..].to_vec(), value.to_vec()))
    };
    lines(file).filter_map(entry).collect()
}
