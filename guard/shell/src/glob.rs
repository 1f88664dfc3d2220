//! Pathname expansion, against the directory as it is now.

use std::fs;
use std::path::{Path, PathBuf};

use super::gap::{self, SPLITS, UNKNOWN};
use super::limits::{Budget, Unreadable};
use super::pattern::{self, Pattern};

/// The `shopt` settings that change what a glob matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GlobOptions {
    pub dotglob: bool,
    pub globstar: bool,
    pub nocaseglob: bool,
    pub nullglob: bool,
}

/// The words that `glob` becomes in `directory`. With no match, that is its own text.
pub fn expand(
    glob: &str,
    directory: &str,
    options: GlobOptions,
    budget: &Budget,
) -> Result<Vec<String>, Unreadable> {
    let directory = if glob.starts_with('/') {
        "/"
    } else {
        directory
    };
    let can_look = !gap::has_gap(glob) && !gap::has_gap(directory);
    let search = Search {
        directory,
        options,
        budget,
    };

    // Each path so far, with the slash that comes before the next component.
    let mut paths = vec![String::new()];
    let mut has_wildcard = false;
    for component in glob.split_inclusive('/') {
        let name = component.trim_end_matches('/');
        let slash = &component[name.len()..];
        let pattern = Pattern::new(&search.folded(name), budget)?;
        if pattern.is_plain() {
            let plain = pattern::unescape(component);
            budget.spend(paths.len() * plain.len())?;
            paths.iter_mut().for_each(|path| path.push_str(&plain));
            continue;
        }
        has_wildcard = true;
        let recursive = options.globstar && name == "**";
        match if can_look {
            search.children(paths, &pattern, slash, recursive)?
        } else {
            None
        } {
            Some(children) => paths = children,
            None => return Ok(vec![unlisted(glob)]),
        }
    }
    if has_wildcard {
        paths.retain(|path| !path.is_empty() && search.on_disk(path).symlink_metadata().is_ok());
        paths.sort();
    }
    if paths.is_empty() && !options.nullglob {
        paths.push(pattern::unescape(glob));
    }
    Ok(paths)
}

/// Stands for matches that cannot be listed: the plain start and end, around a gap.
fn unlisted(glob: &str) -> String {
    let start = glob.find(['*', '?', '[', '(', '\\']).map_or(glob, |index| {
        glob[..index].trim_end_matches(['+', '@', '!'])
    });
    let end = glob
        .rfind(['*', '?', ']', ')', '\\'])
        .map_or("", |index| &glob[index + 1..]);
    format!("{start}{UNKNOWN}{SPLITS}{end}")
}

struct Search<'a> {
    directory: &'a str,
    options: GlobOptions,
    budget: &'a Budget,
}

impl Search<'_> {
    fn on_disk(&self, path: &str) -> PathBuf {
        Path::new(&gap::to_outside(self.directory)).join(gap::to_outside(path))
    }

    fn folded(&self, name: &str) -> String {
        if self.options.nocaseglob {
            name.to_lowercase()
        } else {
            name.to_owned()
        }
    }

    /// The entries of `parents` that match, or `None` if there are too many to look through.
    fn children(
        &self,
        mut parents: Vec<String>,
        pattern: &Pattern,
        slash: &str,
        recursive: bool,
    ) -> Result<Option<Vec<String>>, Unreadable> {
        let shows_hidden = self.options.dotglob || pattern.starts_with_dot();
        let mut children = if recursive {
            parents.clone()
        } else {
            Vec::new()
        };
        while let Some(parent) = parents.pop() {
            self.budget.spend(4 * Budget::ITEM)?;
            for entry in fs::read_dir(self.on_disk(&parent))
                .into_iter()
                .flatten()
                .flatten()
            {
                if !self.budget.is_ample() {
                    return Ok(None);
                }
                let name = entry.file_name();
                let name = name.to_string_lossy();
                let name = gap::from_outside(&name);
                self.budget.spend(Budget::ITEM + parent.len())?;
                if name.starts_with('.') && !shows_hidden
                    || !pattern.matches(&self.folded(&name), self.budget)?
                {
                    continue;
                }
                let kind = entry.file_type().ok();
                if recursive && kind.is_some_and(|kind| kind.is_dir()) {
                    parents.push(format!("{parent}{name}/"));
                }
                if slash.is_empty() || !kind.is_some_and(|kind| kind.is_file()) {
                    children.push(format!("{parent}{name}{slash}"));
                }
            }
        }
        Ok(Some(children))
    }
}
