//! Edits one git configuration file in memory. Git itself parses it, so the two cannot disagree.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Result;
use crate::git::Git;

/// A key as git lists it: `section.subsection.name`, lower case but for the subsection.
pub type Key = Vec<u8>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub key: Key,
    /// `None` for a key with no `=`.
    pub value: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub struct ConfigFile {
    pub text: Vec<u8>,
    pub settings: Vec<Setting>,
}

/// The section, the subsection if any, and the name.
pub fn split_key(key: &[u8]) -> (&[u8], Option<&[u8]>, &[u8]) {
    let is_dot = |byte: &u8| *byte == b'.';
    match key
        .iter()
        .position(is_dot)
        .zip(key.iter().rposition(is_dot))
    {
        Some((first, last)) => (&key[..first], key.get(first + 1..last), &key[last + 1..]),
        None => (b"", None, key),
    }
}

impl ConfigFile {
    /// Follows no include.
    pub fn parse(text: Vec<u8>) -> Result<Self> {
        let listing = Git::private("/").feed(
            &["config", "--no-includes", "--file", "-", "--null", "--list"],
            &text,
        )?;
        let settings = listing
            .split(|&byte| byte == 0)
            .filter(|entry| !entry.is_empty())
            .map(|entry| {
                let mut parts = entry.splitn(2, |&byte| byte == b'\n').map(<[u8]>::to_vec);
                Setting {
                    key: parts.next().unwrap_or_default(),
                    value: parts.next(),
                }
            });
        Ok(Self {
            settings: settings.collect(),
            text,
        })
    }

    fn by_key(&self) -> BTreeMap<&[u8], Vec<&Setting>> {
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for setting in &self.settings {
            by_key.entry(&setting.key[..]).or_default().push(setting);
        }
        by_key
    }

    /// The keys whose values differ from those in `other`, each with the settings that it has here.
    pub fn differences(&self, other: &Self) -> BTreeMap<Key, Vec<&Setting>> {
        let ours = self.by_key();
        let theirs = other.by_key();
        let differing = ours
            .keys()
            .chain(theirs.keys())
            .filter(|key| ours.get(*key) != theirs.get(*key));
        differing
            .map(|key| (key.to_vec(), ours.get(key).cloned().unwrap_or_default()))
            .collect()
    }

    /// This file, but with `keys` as they are in `source`. Where the result only adds to one of the
    /// two files, that file's text is kept, comments and all.
    pub fn with_keys_from(&self, source: &Self, keys: &BTreeSet<Key>) -> Vec<u8> {
        let kept = self
            .settings
            .iter()
            .filter(|setting| !keys.contains(&setting.key));
        let taken = source
            .settings
            .iter()
            .filter(|setting| keys.contains(&setting.key));
        let wanted = Self {
            settings: kept.chain(taken).cloned().collect(),
            text: Vec::new(),
        };

        let wanted_keys = wanted.by_key();
        let nothing = Self::default();
        let is_part = |base: &&Self| {
            // A final backslash would join the next line to a value.
            !base.text.trim_ascii_end().ends_with(b"\\")
                && base
                    .by_key()
                    .iter()
                    .all(|(key, settings)| wanted_keys.get(key) == Some(settings))
        };
        let base = [source, self].into_iter().find(is_part).unwrap_or(&nothing);
        let present = base.by_key();
        with_appended(
            base.text.clone(),
            wanted
                .settings
                .iter()
                .filter(|setting| !present.contains_key(&setting.key[..])),
        )
    }
}

/// The text of a file that sets these too.
pub(super) fn with_appended<'a>(
    mut text: Vec<u8>,
    settings: impl IntoIterator<Item = &'a Setting>,
) -> Vec<u8> {
    let mut open_section = None;
    for setting in settings {
        let (section, subsection, name) = split_key(&setting.key);
        if !text.is_empty() && !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        if open_section.replace((section, subsection)) != Some((section, subsection)) {
            let subsection = subsection
                .map(|name| [b" ", &quoted(name)[..]].concat())
                .unwrap_or_default();
            text.extend([b"[", section, &subsection, b"]\n"].concat());
        }
        let value = setting
            .value
            .as_deref()
            .map(|value| [b" = ", &quoted(value)[..]].concat());
        text.extend([b"\t", name, &value.unwrap_or_default(), b"\n"].concat());
    }
    text
}

/// A value or a subsection as a file holds it.
pub fn quoted(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            b'\n' => quoted.extend(b"\\n"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> ConfigFile {
        ConfigFile::parse(text.into()).unwrap()
    }

    #[test]
    fn a_value_or_subsection_cannot_smuggle_a_key_through_a_rewrite() {
        let hostile = parse(
            "[user]\nname = \"x\\\"\\n[core]\\npager = y\\\\\"\n[branch \"a\\\"] b.c\"]\nrebase\n[core]\npager = z\n",
        );
        let keys = BTreeSet::from([b"core.pager".to_vec()]);
        for trusted in ["", "[core]\nbare = false", "[core]\npager = less\\"] {
            let rewritten =
                ConfigFile::parse(hostile.with_keys_from(&parse(trusted), &keys)).unwrap();
            assert_eq!(
                rewritten
                    .differences(&hostile)
                    .into_keys()
                    .collect::<BTreeSet<_>>(),
                keys
            );
            assert!(
                !rewritten
                    .differences(&parse(trusted))
                    .contains_key(&b"core.pager"[..])
            );
        }
    }

    #[test]
    fn comments_survive_when_keys_were_only_added() {
        let trusted = parse("# mine\n[core]\n\tbare = false\n");
        let changed = parse("[core]\nbare = false\npager = x\n[user]\nname = A\n");
        let text = changed.with_keys_from(&trusted, &BTreeSet::from([b"core.pager".to_vec()]));
        assert_eq!(
            String::from_utf8(text).unwrap(),
            "# mine\n[core]\n\tbare = false\n[user]\n\tname = \"A\"\n"
        );
    }
}
