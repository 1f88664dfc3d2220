//! The links and moves that earlier steps of a text make, which the disk does not show yet.
//!
//! A step may be skipped or fail, so these only ever add to what a path may mean.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::places::{resolve, resolve_entry};
use super::tree::Tree;
use crate::shell::pattern_matches;

/// For all the deletions of a text together, since each may follow the same moves again.
const MOST_MOVES_FOLLOWED: usize = 100_000;
/// For one path, as in the kernel.
const MOST_LINKS_FOLLOWED: usize = 40;

#[derive(Default)]
pub struct Rearranged {
    /// Where each symbolic link may lead. `None` is a target that the text does not show.
    links: BTreeMap<PathBuf, BTreeSet<Option<PathBuf>>>,
    /// What may be moved to each path.
    arrivals: BTreeMap<PathBuf, Vec<Move>>,
    /// Where each path may be moved to.
    departures: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    moves_made: usize,
    moves_followed: usize,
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
        let targets: Vec<_> = self.links.get(from).into_iter().flatten().take(MOST_LINKS_FOLLOWED).cloned().collect();
        for to in destinations {
            targets.iter().for_each(|target| self.note_link(to.clone(), target.clone()));
            self.departures.entry(from.to_owned()).or_default().insert(to.clone());
            self.arrivals.entry(to).or_default().push(Move { time, from: from.to_owned() });
        }
    }

    pub fn destinations_of(&self, path: &Path) -> impl Iterator<Item = &Path> {
        self.departures.get(path).into_iter().flatten().map(PathBuf::as_path)
    }

    /// The entries that `operand` names if it passes through a new link. `None` if they cannot be known.
    pub fn behind_links(&self, tree: &Tree, directory: &Path, operand: &str) -> Option<Vec<PathBuf>> {
        if self.links.is_empty() {
            return Some(Vec::new());
        }
        let mut spellings = vec![directory.join(operand).to_string_lossy().into_owned()];
        let mut next = 0;
        while let Some(path) = spellings.get(next).cloned() {
            next += 1;
            let mut splits = path.match_indices('/').skip(1).map(|(slash, _)| path.split_at(slash));
            let first_link = splits.find_map(|(start, rest)| {
                let entries = [resolve_entry(directory, start), resolve(start.as_ref())];
                Some((entries.iter().find_map(|entry| self.links.get_key_value(entry))?, rest))
            });
            let Some(((link, targets), rest)) = first_link else { continue };
            for target in targets {
                let spelling = format!("{}{rest}", link.parent()?.join(target.as_ref()?).display());
                if !spellings.contains(&spelling) {
                    spellings.push(spelling);
                }
                if spellings.len() > MOST_LINKS_FOLLOWED {
                    return None;
                }
            }
        }
        let entries = spellings[1..].iter().map(|spelling| resolve_entry(directory, spelling));
        Some(entries.flat_map(|entry| with_matches(tree, entry)).collect())
    }

    /// Where those things are now that will have been moved to `targets`, or into them. `None` if they are too many.
    pub fn moved_to(&mut self, tree: &Tree, targets: &[PathBuf]) -> Option<Vec<PathBuf>> {
        if self.arrivals.is_empty() {
            return Some(Vec::new());
        }
        let now = self.moves_made;
        let doomed = targets.iter().map(PathBuf::as_path).chain(swept(tree, targets));
        let mut pending: BinaryHeap<Move> = doomed.map(|path| Move { time: now, from: path.to_owned() }).collect();
        let (mut seen, mut origins) = (BTreeSet::new(), Vec::new());
        // The latest comes first, so a path is followed once, through every move that came before.
        while let Some(Move { time, from: path }) = pending.pop() {
            if !seen.insert(path.clone()) {
                continue;
            }
            let from_here = self.arrivals.range::<Path, _>((Bound::Included(path.as_path()), Bound::Unbounded));
            let inside = from_here.take_while(|(to, _)| to.starts_with(&path));
            let around = path.ancestors().skip(1).filter_map(|ancestor| self.arrivals.get_key_value(ancestor));
            for (to, arrival) in inside.chain(around).flat_map(|(to, moves)| moves.iter().map(move |it| (to, it))) {
                let sources = match path.strip_prefix(to) {
                    _ if arrival.time >= time => Vec::new(),
                    Ok(part) if *to != path => with_matches(tree, arrival.from.join(part)),
                    _ => vec![arrival.from.clone()],
                };
                self.moves_followed += sources.len().max(1);
                if self.moves_followed > MOST_MOVES_FOLLOWED {
                    return None;
                }
                pending.extend(sources.into_iter().map(|from| Move { time: arrival.time, from }));
            }
            origins.extend((time < now).then_some(path));
        }
        Some(origins)
    }
}

/// The directories whose every entry is among `targets`. A glob lists what is there now, but takes what arrives too.
fn swept<'a>(tree: &Tree, targets: &'a [PathBuf]) -> BTreeSet<&'a Path> {
    let targets: BTreeSet<&Path> = targets.iter().map(PathBuf::as_path).collect();
    let mut parents: BTreeSet<&Path> = targets.iter().filter_map(|target| target.parent()).collect();
    parents.retain(|parent| {
        let children = tree.children(parent);
        let is_visible = |path: &&Path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."));
        let mut visible = children.iter().map(|child| child.path.as_path()).filter(is_visible);
        // A glob with no match stays as it is written, and one entry alone may well be meant by name.
        targets.contains(parent.join("*").as_path())
            || visible.clone().nth(1).is_some() && visible.all(|path| targets.contains(path))
    });
    parents
}

/// `path`, and what it matches as a glob. Below a name that did not exist, a glob was left as it was written.
fn with_matches(tree: &Tree, path: PathBuf) -> Vec<PathBuf> {
    let mut matches = vec![PathBuf::new()];
    for name in &path {
        let pattern = name.to_string_lossy();
        if !pattern.contains(['*', '?', '[']) {
            matches.iter_mut().for_each(|parent| parent.push(name));
            continue;
        }
        let is_match = |child: &PathBuf| {
            let name = child.file_name().unwrap_or_default().to_string_lossy();
            (!name.starts_with('.') || pattern.starts_with('.')) && pattern_matches(&pattern, &name) != Some(false)
        };
        let children = |parent: &PathBuf| tree.children(parent).iter().map(|it| it.path.clone()).collect::<Vec<_>>();
        matches = matches.iter().flat_map(children).filter(is_match).collect();
    }
    if !matches.contains(&path) {
        matches.push(path);
    }
    matches
}
