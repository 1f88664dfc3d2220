//! The links and moves that earlier steps of a text make, which the disk does not show yet.
//!
//! A step may be skipped or fail, so these only ever add to what a path may mean.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use scc_shell::pattern_matches;

use super::places::{resolve, resolve_entry};
use super::tree::Tree;

/// The limit for all the deletions of a text together, since each may follow the same moves again.
const MAX_PATHS_EXAMINED: usize = 200_000;
/// The limit for one path, which is the same as the kernel's.
const MAX_LINKS_FOLLOWED: usize = 40;

#[derive(Default)]
pub struct Rearranged {
    /// Where each symbolic link may lead. `None` is a target that the text does not show.
    links: BTreeMap<PathBuf, BTreeSet<Option<PathBuf>>>,
    /// What may be moved to each path.
    arrivals: BTreeMap<PathBuf, Vec<Move>>,
    /// Where each path may be moved to.
    departures: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    moves_made: usize,
    paths_examined: Cell<usize>,
}

/// Ordered by time.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Move {
    time: usize,
    from: PathBuf,
}

impl Rearranged {
    /// A relative `target` counts from the link's own directory.
    pub fn note_link(&mut self, link: PathBuf, target: Option<PathBuf>) {
        self.links.entry(link).or_default().insert(target);
    }

    /// `from` goes to one of `destinations`.
    pub fn note_move(&mut self, from: &Path, destinations: impl IntoIterator<Item = PathBuf>) {
        let time = self.moves_made;
        self.moves_made += 1;
        let targets: Vec<_> = self
            .links
            .get(from)
            .into_iter()
            .flatten()
            .take(MAX_LINKS_FOLLOWED)
            .cloned()
            .collect();
        for to in destinations {
            targets
                .iter()
                .for_each(|target| self.note_link(to.clone(), target.clone()));
            self.departures
                .entry(from.to_owned())
                .or_default()
                .insert(to.clone());
            self.arrivals.entry(to).or_default().push(Move {
                time,
                from: from.to_owned(),
            });
        }
    }

    pub fn destinations_of(&self, path: &Path) -> impl Iterator<Item = &Path> {
        self.departures
            .get(path)
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
    }

    /// The entries that `operand` names if it passes through a new link. `None` if they cannot be
    /// known.
    pub fn behind_links(
        &self,
        tree: &Tree,
        directory: &Path,
        operand: &str,
    ) -> Option<Vec<PathBuf>> {
        if self.links.is_empty() {
            return Some(Vec::new());
        }
        let mut spellings = vec![directory.join(operand).to_string_lossy().into_owned()];
        let mut next = 0;
        while let Some(path) = spellings.get(next).cloned() {
            next += 1;
            let mut splits = path
                .match_indices('/')
                .skip(1)
                .map(|(slash, _)| path.split_at(slash));
            let first_link = splits.find_map(|(start, rest)| {
                let entries = [resolve_entry(directory, start), resolve(start.as_ref())];
                Some((
                    entries
                        .iter()
                        .find_map(|entry| self.links.get_key_value(entry))?,
                    rest,
                ))
            });
            let Some(((link, targets), rest)) = first_link else {
                continue;
            };
            for target in targets {
                let spelling = format!("{}{rest}", link.parent()?.join(target.as_ref()?).display());
                if !spellings.contains(&spelling) {
                    spellings.push(spelling);
                }
                if spellings.len() > MAX_LINKS_FOLLOWED {
                    return None;
                }
            }
        }
        let entries = spellings[1..]
            .iter()
            .map(|spelling| resolve_entry(directory, spelling));
        Some(
            entries
                .flat_map(|entry| self.with_matches(tree, entry))
                .collect(),
        )
    }

    /// Where those things are now that will have been moved to `targets`, or into them. `None` if
    /// that is too much work to tell.
    pub fn moved_to(&self, tree: &Tree, targets: &[PathBuf]) -> Option<Vec<PathBuf>> {
        let now = self.moves_made;
        let deleted = if now > 0 { targets } else { &[] };
        let mut pending: BinaryHeap<Move> = deleted
            .iter()
            .map(|path| Move {
                time: now,
                from: path.clone(),
            })
            .collect();
        let mut seen = BTreeSet::new();
        let mut origins = Vec::new();
        // The latest comes first, so a path is followed once, through every move that came before.
        while let Some(Move { time, from: path }) = pending.pop() {
            if !seen.insert(path.clone()) {
                continue;
            }
            for (to, moves) in self.arrivals_near(&path) {
                self.note_examined(moves.len());
                self.is_within_limit().then_some(())?;
                if !to
                    .iter()
                    .zip(&path)
                    .all(|(name, pattern)| name == pattern || glob_matches(pattern, name))
                {
                    continue;
                }
                for Move { time, from } in moves.iter().filter(|arrival| arrival.time < time) {
                    let source = from
                        .iter()
                        .chain(path.iter().skip(to.iter().count()))
                        .collect();
                    pending.extend(
                        self.with_matches(tree, source)
                            .into_iter()
                            .map(|from| Move { time: *time, from }),
                    );
                    self.is_within_limit().then_some(())?;
                }
            }
            origins.extend((time < now).then_some(path));
        }
        Some(origins)
    }

    /// The moves to the directories around the start of `path` that has no wildcard, and to all
    /// below it.
    fn arrivals_near(&self, path: &Path) -> impl Iterator<Item = (&PathBuf, &Vec<Move>)> {
        let plain: PathBuf = path.iter().take_while(|name| !is_glob(name)).collect();
        let around: Vec<_> = plain
            .ancestors()
            .skip(1)
            .filter_map(|it| self.arrivals.get_key_value(it))
            .collect();
        self.arrivals
            .range(plain.clone()..)
            .take_while(move |(to, _)| to.starts_with(&plain))
            .chain(around)
    }

    /// `path`, and what it matches as a glob. A glob that matched nothing yet was left as it was
    /// written.
    fn with_matches(&self, tree: &Tree, path: PathBuf) -> Vec<PathBuf> {
        let mut matches = vec![PathBuf::new()];
        for name in &path {
            if !is_glob(name) {
                matches.iter_mut().for_each(|parent| parent.push(name));
                continue;
            }
            for parent in std::mem::take(&mut matches) {
                let children = tree.children(&parent);
                self.note_examined(children.len());
                let is_match = |child: &&PathBuf| {
                    child
                        .file_name()
                        .is_some_and(|child| glob_matches(name, child))
                };
                matches.extend(
                    children
                        .iter()
                        .map(|child| &child.path)
                        .filter(is_match)
                        .cloned(),
                );
            }
        }
        if !matches.contains(&path) {
            matches.push(path);
        }
        matches
    }

    fn note_examined(&self, paths: usize) {
        self.paths_examined.update(|prior| prior + paths);
    }

    /// Only moves are held to it: a link that is not followed would let a write through.
    fn is_within_limit(&self) -> bool {
        self.paths_examined.get() <= MAX_PATHS_EXAMINED
    }
}

fn is_glob(name: &OsStr) -> bool {
    name.as_encoded_bytes()
        .iter()
        .any(|byte| b"*?[".contains(byte))
}

fn glob_matches(pattern: &OsStr, name: &OsStr) -> bool {
    let text = pattern.to_string_lossy();
    let name = name.to_string_lossy();
    is_glob(pattern)
        && (!name.starts_with('.') || text.starts_with('.'))
        && pattern_matches(&text, &name) != Some(false)
}
