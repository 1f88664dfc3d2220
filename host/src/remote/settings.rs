//! The part of a repository's configuration that says where its remotes are and how to reach them.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use scc_base::git_config::parts;

use super::address::Credentials;

/// Bounds the search for submodules, since an agent can create any number of directories.
const MAX_DIRECTORIES_SEARCHED: usize = 1024;

/// The values of each key, in the file's order. Keys are as git lists them.
pub type Settings = IndexMap<String, Vec<String>>;

/// The remote whose address this key holds.
pub fn remote_of(key: &str) -> Option<&str> {
    match parts(key) {
        ("remote", remote, "url" | "pushurl") => remote,
        _ => None,
    }
}

/// Whether the key bears on how any remote is reached.
pub fn is_about_connecting(key: &str) -> bool {
    matches!(
        parts(key),
        ("credential" | "http" | "ssh" | "url", ..) | ("core", None, "sshcommand")
    )
}

pub fn holds_secret(key: &str, value: &str) -> bool {
    match parts(key) {
        ("http", _, "extraheader") => !value.is_empty(),
        ("credential", _, "helper") => value.contains("password="),
        (_, subsection, _) => subsection
            .into_iter()
            .chain([value])
            .any(|text| Credentials::of(text).is_some()),
    }
}

pub fn entries(settings: &Settings) -> impl Iterator<Item = (&str, &str)> {
    settings.iter().flat_map(|(key, values)| {
        values
            .iter()
            .map(move |value| (key.as_str(), value.as_str()))
    })
}

pub fn contains(settings: &Settings, key: &str, value: &str) -> bool {
    settings
        .get(key)
        .is_some_and(|values| values.iter().any(|held| held == value))
}

/// A repository's git directory, followed by those of its submodules in every worktree.
pub fn git_directories(common_dir: &Path) -> Vec<PathBuf> {
    let mut found = vec![common_dir.to_owned()];
    let mut pending = vec![common_dir.join("modules")];
    pending.extend(
        scc_base::checkout::registrations(common_dir)
            .iter()
            .map(|git_dir| git_dir.join("modules")),
    );
    for _ in 0..MAX_DIRECTORIES_SEARCHED {
        let Some(directory) = pending.pop() else {
            break;
        };
        if directory.is_symlink() {
            continue;
        }
        if directory.join("config").is_file() {
            pending.push(directory.join("modules"));
            found.push(directory);
        } else {
            pending.extend(
                fs::read_dir(directory)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path()),
            );
        }
    }
    found
}
