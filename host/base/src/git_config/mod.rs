//! Git's configuration as data: its keys, its listings and its file format.

mod file;

use std::path::PathBuf;

use crate::error::Result;
use crate::git::Git;
pub use file::{ConfigFile, Key, Setting, quoted, split_key};

/// A larger configuration file is not read.
pub const MAX_BYTES: u64 = 16 << 20;

/// Says how many settings the environment holds.
pub const COUNT_VARIABLE: &str = "GIT_CONFIG_COUNT";

/// [`split_key`] for a key that is text.
pub fn parts(key: &str) -> (&str, Option<&str>, &str) {
    let (section, subsection, name) = split_key(key.as_bytes());
    let text = |part| str::from_utf8(part).unwrap_or_default();
    (text(section), subsection.map(text), text(name))
}

/// A key and its value, and the file that sets them.
#[derive(Debug)]
pub struct Sourced {
    pub file: Option<PathBuf>,
    pub entry: (String, String),
}

/// What is set in these scopes where `git` runs, `includeIf` and all. A key with no value is true.
pub fn in_scopes(git: &Git, scopes: &[&str]) -> Result<Vec<Sourced>> {
    selected(git, |scope, _| scopes.contains(&scope))
}

/// `is_wanted` is given each setting's scope and key.
fn selected(git: &Git, is_wanted: impl Fn(&str, &str) -> bool) -> Result<Vec<Sourced>> {
    let listing = git.text(&["config", "--list", "--show-scope", "--show-origin", "-z"])?;
    let fields: Vec<_> = listing.split_terminator('\0').collect();
    let sourced = |[_, origin, entry]: &[&str; 3]| {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        Sourced {
            file: origin.strip_prefix("file:").map(PathBuf::from),
            entry: (key.to_owned(), value.to_owned()),
        }
    };
    let all = fields
        .as_chunks()
        .0
        .iter()
        .map(|fields| (fields[0], sourced(fields)));
    Ok(all
        .filter(|(scope, setting)| is_wanted(scope, &setting.entry.0))
        .map(|(_, setting)| setting)
        .collect())
}

/// What the user's and the system's files set where `git` runs. The repository's own settings are
/// left out: its includes could name any file on the host.
pub fn users_own(git: &Git) -> Result<Vec<(String, String)>> {
    users_own_and(git, |_| false)
}

/// Like [`users_own`], followed by the repository's own values of the chosen keys.
pub fn users_own_and(
    git: &Git,
    from_repository: fn(&str) -> bool,
) -> Result<Vec<(String, String)>> {
    let is_wanted = |scope: &str, key: &str| match scope {
        "system" | "global" => true,
        "local" | "worktree" => from_repository(key),
        _ => false,
    };
    Ok(selected(git, is_wanted)?
        .into_iter()
        .map(|setting| setting.entry)
        .collect())
}

/// The text of a configuration file.
pub fn render<K: AsRef<str>, V: AsRef<str>>(entries: impl IntoIterator<Item = (K, V)>) -> String {
    let setting = |(key, value): (K, V)| Setting {
        key: key.as_ref().into(),
        value: Some(value.as_ref().into()),
    };
    let settings: Vec<_> = entries.into_iter().map(setting).collect();
    String::from_utf8_lossy(&file::with_appended(Vec::new(), &settings)).into_owned()
}

/// Variables that set `entries` above every file, after the `inherited` ones that are set that way.
pub fn as_variables(entries: &[(String, String)], inherited: usize) -> Vec<(String, String)> {
    let pairs = (inherited..)
        .zip(entries)
        .flat_map(|(index, (key, value))| {
            [
                (format!("GIT_CONFIG_KEY_{index}"), key.clone()),
                (format!("GIT_CONFIG_VALUE_{index}"), value.clone()),
            ]
        });
    pairs
        .chain([(
            COUNT_VARIABLE.to_owned(),
            (inherited + entries.len()).to_string(),
        )])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_reads_back_what_is_rendered() {
        let written = [
            ("url.https://a\"b\\c@x.y/.insteadof", "\"; #\\\n[core]"),
            ("http.extraheader", " spaced "),
        ];
        let read = ConfigFile::parse(render(written).into()).unwrap().settings;
        assert_eq!(
            read,
            written.map(|(key, value)| Setting {
                key: key.into(),
                value: Some(value.into())
            })
        );
    }
}
