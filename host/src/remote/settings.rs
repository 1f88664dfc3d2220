//! The part of a repository's configuration that says where its remotes are and how to reach them.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::address::Credentials;
use crate::error::{Error, Kind, Result};
use crate::git::Git;

/// An agent can create directories without end.
const MOST_DIRECTORIES_SEARCHED: usize = 1024;

/// The values of each key, in the file's order. Keys are as git lists them.
pub type Settings = IndexMap<String, Vec<String>>;

/// A key's section, its subsection if it has one, and its name.
pub fn parts(key: &str) -> (&str, Option<&str>, &str) {
    let (section, rest) = key.split_once('.').unwrap_or((key, ""));
    rest.rsplit_once('.').map_or((section, None, rest), |(subsection, name)| (section, Some(subsection), name))
}

/// The remote whose address this key holds.
pub fn remote_of(key: &str) -> Option<&str> {
    match parts(key) {
        ("remote", remote, "url" | "pushurl") => remote,
        _ => None,
    }
}

/// Whether the key bears on how any remote is reached.
pub fn is_about_connecting(key: &str) -> bool {
    matches!(parts(key), ("credential" | "http" | "ssh" | "url", ..) | ("core", None, "sshcommand"))
}

pub fn holds_secret(key: &str, value: &str) -> bool {
    match parts(key) {
        ("http", _, "extraheader") => !value.is_empty(),
        ("credential", _, "helper") => value.contains("password="),
        (_, subsection, _) => subsection.into_iter().chain([value]).any(|text| Credentials::of(text).is_some()),
    }
}

pub fn entries(settings: &Settings) -> impl Iterator<Item = (&str, &str)> {
    settings.iter().flat_map(|(key, values)| values.iter().map(move |value| (key.as_str(), value.as_str())))
}

pub fn contains(settings: &Settings, key: &str, value: &str) -> bool {
    settings.get(key).is_some_and(|values| values.iter().any(|held| held == value))
}

/// One entry of `git config -z`. A key with no value is true.
pub fn split_entry(entry: &str) -> (&str, &str) {
    entry.split_once('\n').unwrap_or((entry, "true"))
}

/// One repository's `config`, read and written from outside, with no include followed.
#[derive(Debug)]
pub struct ConfigFile(PathBuf);

impl ConfigFile {
    pub fn of(git_dir: &Path) -> Result<Self> {
        let path = git_dir.join("config");
        if !path.is_file() || path.canonicalize().ok().as_ref() != Some(&path) {
            return Err(Error::new(Kind::Validation, format!("`{}` is not a plain file", path.display())));
        }
        Ok(Self(path))
    }

    pub fn read(&self) -> Result<Settings> {
        let mut settings = Settings::new();
        for (key, value) in self.git(&["--no-includes", "-z", "--list"])?.split_terminator('\0').map(split_entry) {
            settings.entry(key.to_owned()).or_default().push(value.to_owned());
        }
        Ok(settings)
    }

    pub fn add(&self, key: &str, value: &str) -> Result<()> {
        self.git(&["--add", "--", key, value]).map(drop)
    }

    pub fn replace(&self, key: &str, old: &str, new: &str) -> Result<()> {
        self.git(&["--fixed-value", "--replace-all", "--", key, new, old]).map(drop)
    }

    pub fn remove(&self, key: &str, value: &str) -> Result<()> {
        self.git(&["--fixed-value", "--unset-all", "--", key, value]).map(drop)
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        Git::private("/").with_env("GIT_CONFIG", &self.0).text(&[&["config"], args].concat())
    }
}

/// The text of a configuration file.
pub fn render<K: AsRef<str>, V: AsRef<str>>(entries: impl IntoIterator<Item = (K, V)>) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let stanza = |(key, value): (K, V)| {
        let (section, subsection, name) = parts(key.as_ref());
        let subsection = subsection.map(|subsection| format!(" {}", quoted(subsection))).unwrap_or_default();
        format!("[{section}{subsection}]\n\t{name} = {}\n", quoted(value.as_ref()))
    };
    entries.into_iter().map(stanza).collect()
}

/// A repository's git directory, followed by those of its submodules in every worktree.
pub fn git_directories(common_dir: &Path) -> Vec<PathBuf> {
    let mut found = vec![common_dir.to_owned()];
    let mut pending = vec![common_dir.join("modules")];
    pending.extend(crate::checkout::registrations(common_dir).iter().map(|git_dir| git_dir.join("modules")));
    for _ in 0..MOST_DIRECTORIES_SEARCHED {
        let Some(directory) = pending.pop() else { break };
        if directory.is_symlink() {
            continue;
        }
        if directory.join("config").is_file() {
            pending.push(directory.join("modules"));
            found.push(directory);
        } else {
            pending.extend(fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_reads_back_what_is_rendered() {
        let directory = tempfile::tempdir().unwrap();
        let git_dir = directory.path().canonicalize().unwrap();
        let written = [("url.https://a\"b\\c@x.y/.insteadof", "\"; #\\\n[core]"), ("http.extraheader", " spaced ")];
        fs::write(git_dir.join("config"), render(written)).unwrap();
        let read = ConfigFile::of(&git_dir).unwrap().read().unwrap();
        assert_eq!(entries(&read).collect::<Vec<_>>(), written);
    }
}
