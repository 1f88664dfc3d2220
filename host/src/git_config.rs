//! Git's configuration as data: its keys, its listings and its file format.

use crate::error::Result;
use crate::git::Git;

/// A key's section, its subsection if it has one, and its name.
pub fn parts(key: &str) -> (&str, Option<&str>, &str) {
    let (section, rest) = key.split_once('.').unwrap_or((key, ""));
    rest.rsplit_once('.').map_or((section, None, rest), |(subsection, name)| (section, Some(subsection), name))
}

/// One entry of `git config -z`. A key with no value is true.
pub fn split_entry(entry: &str) -> (&str, &str) {
    entry.split_once('\n').unwrap_or((entry, "true"))
}

/// What the user's and the system's files set where `git` runs, `includeIf` and all. The
/// repository's own settings are left out: its includes could name any file on the host.
pub fn users_own(git: &Git) -> Result<Vec<(String, String)>> {
    let listing = git.text(&["config", "--list", "--show-scope", "-z"])?;
    let fields: Vec<_> = listing.split_terminator('\0').collect();
    let own = fields.chunks_exact(2).filter(|pair| matches!(pair[0], "system" | "global"));
    Ok(own.map(|pair| split_entry(pair[1])).map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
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

/// Variables that set `entries` above every file, after the `inherited` ones that are set that way.
pub fn as_variables(entries: &[(String, String)], inherited: usize) -> Vec<(String, String)> {
    let pairs = (inherited..).zip(entries).flat_map(|(index, (key, value))| {
        [(format!("GIT_CONFIG_KEY_{index}"), key.clone()), (format!("GIT_CONFIG_VALUE_{index}"), value.clone())]
    });
    pairs.chain([("GIT_CONFIG_COUNT".to_owned(), (inherited + entries.len()).to_string())]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_reads_back_what_is_rendered() {
        let written = [("url.https://a\"b\\c@x.y/.insteadof", "\"; #\\\n[core]"), ("http.extraheader", " spaced ")];
        let listing = Git::private("/").feed(&["config", "--file", "-", "--list", "-z"], render(written).as_bytes());
        let listing = String::from_utf8(listing.unwrap()).unwrap();
        assert_eq!(listing.split_terminator('\0').map(split_entry).collect::<Vec<_>>(), written);
    }
}
