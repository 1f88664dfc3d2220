//! The files that a dev container is made from: read from the disk for review, or as they were
//! approved.
//!
//! Paths here are plain and relative to the workspace's root, which is the empty path.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use globset::Glob;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::format::WorkspacePath;
use crate::trust::read_untrusted;

/// A source of a `COPY` with more files than this is taken to be the project's code, which is too
/// much to review with the Dockerfile.
pub const MAX_FILES_IN_SOURCE: usize = 64;
/// These bound the work that an agent can cause by writing a Dockerfile.
const MAX_ENTRIES_VISITED: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 16 << 20;

/// A record of every file and listing that was read from the disk.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub texts: BTreeMap<String, String>,
    /// The files that each source of a `COPY` stands for. One that stands for too many is absent.
    copied: BTreeMap<String, Vec<String>>,
}

impl Snapshot {
    /// The first file that a build would copy and a mask hides, whose last part may be a pattern.
    pub fn masked_file(&self, masks: &[WorkspacePath]) -> Option<&str> {
        let mut copied = self
            .copied
            .values()
            .flatten()
            .filter(|path| self.texts.contains_key(*path));
        copied
            .find(|path| masks.iter().any(|mask| mask.covers(path)))
            .map(String::as_str)
    }
}

pub struct Files<'a> {
    /// `None` when only the snapshot may answer.
    workspace: Option<&'a Path>,
    snapshot: Cow<'a, Snapshot>,
    entries_visited: usize,
}

impl<'a> Files<'a> {
    pub fn on_disk(workspace: &'a Path) -> Self {
        Self {
            workspace: Some(workspace),
            snapshot: Cow::default(),
            entries_visited: 0,
        }
    }

    pub fn in_snapshot(snapshot: &'a Snapshot) -> Self {
        Self {
            workspace: None,
            snapshot: Cow::Borrowed(snapshot),
            entries_visited: 0,
        }
    }

    pub fn into_snapshot(self) -> Snapshot {
        self.snapshot.into_owned()
    }

    /// `None` unless it is a text file of up to 1 MiB in the workspace.
    pub fn text(&mut self, path: &str) -> Option<String> {
        if !self.snapshot.texts.contains_key(path)
            && let Some(workspace) = self.workspace
            && self.snapshot.texts.values().map(String::len).sum::<usize>() < MAX_TOTAL_BYTES
        {
            let text = read_untrusted(workspace, path).ok()??;
            self.snapshot.to_mut().texts.insert(path.to_owned(), text);
        }
        self.snapshot.texts.get(path).cloned()
    }

    /// The files that a source of `COPY` stands for, which may be a directory or have wildcards.
    /// `None` if they are the whole project, or too many.
    pub fn copied(&mut self, context: &str, source: &str) -> Option<Vec<String>> {
        let key = child(context, source);
        if !self.snapshot.copied.contains_key(&key)
            && let Some(workspace) = self.workspace
        {
            let found = self.search(workspace, context, source)?;
            self.snapshot.to_mut().copied.insert(key.clone(), found);
        }
        self.snapshot.copied.get(&key).cloned()
    }

    fn search(&mut self, workspace: &Path, context: &str, source: &str) -> Option<Vec<String>> {
        if context.is_empty() && matches!(source, "" | "*" | "**") {
            return None;
        }
        let mut pending = vec![context.to_owned()];
        for part in source.split('/').filter(|part| !part.is_empty()) {
            let wildcard = part
                .contains(['*', '?', '['])
                .then(|| Glob::new(part).ok())
                .flatten();
            let wildcard = wildcard.map(|glob| glob.compile_matcher());
            for directory in std::mem::take(&mut pending) {
                match &wildcard {
                    None => pending.push(child(&directory, part)),
                    Some(wildcard) => {
                        let names = self.visit(workspace, &directory)?.into_iter();
                        pending.extend(
                            names
                                .filter(|it| wildcard.is_match(it))
                                .map(|it| child(&directory, &it)),
                        );
                    }
                }
            }
        }
        let ignored = docker_ignore(workspace, context);
        let mut found = Vec::new();
        while let Some(path) = pending.pop() {
            let Ok(metadata) = workspace.join(&path).symlink_metadata() else {
                continue;
            };
            if metadata.is_dir() {
                pending.extend(
                    self.visit(workspace, &path)?
                        .iter()
                        .map(|name| child(&path, name)),
                );
            } else if !ignored
                .matched_path_or_any_parents(below(context, &path), false)
                .is_ignore()
            {
                found.push(path);
            }
            if found.len() > MAX_FILES_IN_SOURCE {
                return None;
            }
        }
        found.sort();
        Some(found)
    }

    fn visit(&mut self, workspace: &Path, directory: &str) -> Option<Vec<String>> {
        let names =
            (self.entries_visited < MAX_ENTRIES_VISITED).then(|| names_in(workspace, directory))?;
        self.entries_visited += names.len() + 1;
        (self.entries_visited < MAX_ENTRIES_VISITED).then_some(names)
    }
}

/// Docker's patterns are git's, except that each starts at the top of the context.
fn docker_ignore(workspace: &Path, context: &str) -> Gitignore {
    let text = read_untrusted(workspace, &child(context, ".dockerignore"))
        .ok()
        .flatten()
        .unwrap_or_default();
    let mut patterns = GitignoreBuilder::new("");
    for line in text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (sign, pattern) = line
            .strip_prefix('!')
            .map_or(("", line), |pattern| ("!", pattern));
        // A pattern that does not parse matches nothing.
        let _ = patterns.add_line(
            None,
            &format!(
                "{sign}/{}",
                pattern.trim_start_matches("./").trim_matches('/')
            ),
        );
    }
    patterns.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Sorted, without `.git`. A link to a directory outside the workspace holds none.
pub fn names_in(workspace: &Path, directory: &str) -> Vec<String> {
    let inside = fs::canonicalize(workspace.join(directory))
        .ok()
        .filter(|path| path.starts_with(workspace));
    let entries = inside
        .and_then(|path| fs::read_dir(path).ok())
        .into_iter()
        .flatten()
        .flatten();
    let names = entries
        .take(MAX_ENTRIES_VISITED)
        .filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<String> = names.filter(|name| name != ".git").collect();
    names.sort();
    names
}

/// Where a relative path leads from a directory. `None` if that is outside the workspace or in
/// `.git`.
pub fn join(directory: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in directory
        .split('/')
        .chain(path.split('/'))
        .filter(|part| !matches!(*part, "" | "."))
    {
        match part {
            ".." => drop(parts.pop()?),
            _ if part.eq_ignore_ascii_case(".git") => return None,
            _ => parts.push(part),
        }
    }
    (!path.starts_with(['/', '~'])).then(|| parts.join("/"))
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The path as seen from a directory that holds it.
pub fn below<'p>(directory: &str, path: &'p str) -> &'p str {
    path.strip_prefix(directory)
        .unwrap_or(path)
        .trim_start_matches('/')
}

fn child(directory: &str, name: &str) -> String {
    if directory.is_empty() {
        name.to_owned()
    } else {
        format!("{directory}/{name}")
    }
}
