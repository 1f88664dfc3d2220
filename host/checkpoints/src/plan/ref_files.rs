//! Reads the files in which git keeps refs and reflogs.

use std::collections::BTreeMap;

/// The branch that a local or remote-tracking ref stands for.
pub fn branch_of(reference: &[u8]) -> Option<&[u8]> {
    let tracking = || {
        reference
            .strip_prefix(b"refs/remotes/")?
            .splitn(2, |&byte| byte == b'/')
            .nth(1)
    };
    reference.strip_prefix(b"refs/heads/").or_else(tracking)
}

pub fn is_object_name(line: &[u8]) -> bool {
    let name = line.trim_ascii_end();
    matches!(name.len(), 40 | 64) && name.iter().all(u8::is_ascii_hexdigit)
}

pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
        .filter(|line| !line.is_empty())
}

pub fn reflog_entries(log: Option<&[u8]>) -> impl Iterator<Item = &[u8]> {
    let is_entry = |line: &&[u8]| {
        line.split(|&byte| byte == b' ')
            .next()
            .is_some_and(is_object_name)
    };
    lines(log.unwrap_or_default())
        .filter(is_entry)
        .map(<[u8]>::trim_ascii_end)
}

pub fn message(reflog_entry: &[u8]) -> &[u8] {
    reflog_entry
        .splitn(2, |&byte| byte == b'\t')
        .nth(1)
        .unwrap_or_default()
}

/// The branches that a `HEAD` reflog moves from or to.
pub fn visited(entries: &[&[u8]]) -> impl Iterator<Item = Vec<u8>> {
    let moves = entries
        .iter()
        .filter_map(|entry| message(entry).strip_prefix(b"checkout: moving from "));
    moves.flat_map(|words| {
        words
            .split(|&byte| byte == b' ')
            .step_by(2)
            .map(<[u8]>::to_vec)
    })
}

/// Each packed ref's value. Git peels tags again by itself.
pub fn packed_refs(file: &[u8]) -> BTreeMap<Vec<u8>, Vec<u8>> {
    let entry = |line: &[u8]| {
        let (value, name) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
        is_object_name(value).then(|| (name[1..].to_vec(), value.to_vec()))
    };
    lines(file).filter_map(entry).collect()
}
