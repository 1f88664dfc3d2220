//! The links and moves that earlier steps of a text make, which the disk does not show yet.
//!
//! A step may be skipped or fail, so these only ever add to what a path may mean.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::places::{resolve, resolve_entry};
use super::tree::Tree;
use crate::shell::pattern_matches;

/// Keeps the work linear in a text that has thousands of moves and deletions.
const MOST_MOVES_FOLLOWED: usize = 256;
/// For one path, as in the kernel.
const MOST_LINKS_FOLLOWED: usize = 40;

#[derive(Default)]
pub struct Rearranged {
    /// Where each symbolic link may lead. `None` is a target that the text does not show.
    links: BTreeMap<PathBuf, BTreeSet<Option<PathBuf>>>,
    /// Where files and directories came from, and where they went.
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Rearranged {
    /// A relative `target` counts from the link's own directory.
    pub fn note_link(&mut self, link: PathBuf, target: Option<PathBuf>) {
        self.links.entry(link).or_default().insert(target);
    }

    pub fn note_move(&mut self, from: PathBuf, to: PathBuf) {
        if let Some(targets) = self.links.get(&from).cloned() {
            self.links.entry(to.clone()).or_default().extend(targets.into_iter().take(MOST_LINKS_FOLLOWED));
        }
        self.moves.push((from, to));
    }

    pub fn destinations_of(&self, path: &Path) -> impl Iterator<Item = &Path> {
        self.moves.iter().filter(move |(from, _)| from == path).map(|(_, to)| to.as_path())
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

    /// Where those things are now that will have been moved to `targets`, or into them.
    pub fn moved_to(&self, tree: &Tree, targets: &[PathBuf]) -> Vec<PathBuf> {
        let mut doomed: BTreeSet<PathBuf> = targets.iter().filter(|_| !self.moves.is_empty()).cloned().collect();
        let mut origins = Vec::new();
        for (from, to) in self.moves.iter().rev().take(MOST_MOVES_FOLLOWED) {
            let found: Vec<PathBuf> = if to.ancestors().any(|ancestor| doomed.contains(ancestor)) {
                vec![from.clone()]
            } else {
                let later = doomed.range::<Path, _>((Bound::Excluded(to.as_path()), Bound::Unbounded));
                let parts = later.map_while(|path| path.strip_prefix(to).ok()).take(MOST_MOVES_FOLLOWED);
                parts.flat_map(|part| with_matches(tree, from.join(part))).collect()
            };
            origins.extend(found.into_iter().filter(|origin| doomed.insert(origin.clone())));
        }
        origins
    }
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
