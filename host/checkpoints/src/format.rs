//! How a directory and a large file are written as git trees.
//!
//! A git tree holds neither full modes nor the name `.git`. Names that start with `.scc~` fill the
//! gaps, and all else is stored as git itself would.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;

use scc_base::store::RawBytes;
use serde::{Deserialize, Serialize};

use super::objects::{Effort, Kind, Oid, Reader, Writer, corrupt};
use super::snapshot::{Content, Directory, Node, Skip};

const RESERVED: &str = ".scc~";
/// The prefix for a name that git forbids, or that itself starts with the reserved prefix.
const ESCAPED: &str = ".scc~=";
/// A JSON object of the entries that need a [`Note`].
const NOTES: &str = ".scc~notes";
/// The prefix of the number of each piece of a large file.
const PIECE: &str = ".scc~piece";

const MAX_BLOB_BYTES: u64 = 2 << 20;
const PIECE_SIZE: u64 = 256 << 10;

const FILE: &str = "100644";
const EXECUTABLE: &str = "100755";
const SYMLINK: &str = "120000";
const TREE: &str = "40000";

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note {
    Mode(u32),
    /// The tree is a large file with this mode.
    Pieces(u32),
    Skipped(Skip),
}

struct TreeEntry {
    kind: &'static str,
    name: Vec<u8>,
    oid: Oid,
}

/// Stores a directory whose children are already stored.
pub fn write_directory(nodes: BTreeMap<OsString, Node>, writer: &Writer) -> io::Result<Directory> {
    let mut entries = Vec::with_capacity(nodes.len());
    let mut notes = BTreeMap::new();
    let unusual = |mode, usual| (mode != usual).then_some(Note::Mode(mode));
    for (name, node) in &nodes {
        let (stored, note) = match *node {
            Node::File {
                mode,
                content: Content::Blob(oid),
                ..
            } if mode & 0o100 == 0 => (Some((FILE, oid)), unusual(mode, 0o644)),
            Node::File {
                mode,
                content: Content::Blob(oid),
                ..
            } => (Some((EXECUTABLE, oid)), unusual(mode, 0o755)),
            Node::File {
                mode,
                content: Content::Pieces(oid),
                ..
            } => (Some((TREE, oid)), Some(Note::Pieces(mode))),
            Node::Symlink(oid) => (Some((SYMLINK, oid)), None),
            Node::Directory {
                mode,
                ref directory,
            } => (Some((TREE, directory.tree)), unusual(mode, 0o755)),
            Node::Skipped(skip) => (None, Some(Note::Skipped(skip))),
        };
        entries.extend(stored.map(|(kind, oid)| TreeEntry {
            kind,
            name: escape(name),
            oid,
        }));
        notes.extend(note.map(|note| (RawBytes::from(name.as_bytes()), note)));
    }
    if !notes.is_empty() {
        let oid = writer.put(Kind::Blob, &serde_json::to_vec(&notes)?, Effort::Compress)?;
        entries.push(TreeEntry {
            kind: FILE,
            name: NOTES.into(),
            oid,
        });
    }
    Ok(Directory {
        tree: write_tree(entries, writer)?,
        nodes,
    })
}

pub fn read_directory(tree: Oid, reader: &mut Reader) -> io::Result<Directory> {
    let (notes, entries): (Vec<_>, Vec<_>) = read_tree(tree, reader)?
        .into_iter()
        .partition(|entry| entry.name == NOTES.as_bytes());
    let notes: BTreeMap<RawBytes, Note> = match notes.first() {
        Some(entry) => serde_json::from_slice(&reader.get(entry.oid)?)?,
        None => BTreeMap::new(),
    };

    let mut nodes = BTreeMap::new();
    for TreeEntry { kind, name, oid } in entries {
        let name = name.strip_prefix(ESCAPED.as_bytes()).unwrap_or(&name);
        let note = notes.get(name).copied();
        let mode = |usual| {
            if let Some(Note::Mode(mode)) = note {
                mode
            } else {
                usual
            }
        };
        let node = match (kind, note) {
            (TREE, Some(Note::Pieces(mode))) => Node::File {
                mode,
                content: Content::Pieces(oid),
                seen: None,
            },
            (TREE, _) => Node::Directory {
                mode: mode(0o755),
                directory: read_directory(oid, reader)?,
            },
            (SYMLINK, _) => Node::Symlink(oid),
            (EXECUTABLE, _) => Node::File {
                mode: mode(0o755),
                content: Content::Blob(oid),
                seen: None,
            },
            _ => Node::File {
                mode: mode(0o644),
                content: Content::Blob(oid),
                seen: None,
            },
        };
        nodes.insert(OsStr::from_bytes(name).to_owned(), node);
    }
    for (name, note) in &notes {
        if let Note::Skipped(skip) = note {
            nodes.insert(name.path().into(), Node::Skipped(*skip));
        }
    }
    Ok(Directory { tree, nodes })
}

/// Stores the first `size` bytes, so that a file that keeps growing still ends.
pub fn write_content(
    file: impl Read,
    size: u64,
    effort: Effort,
    writer: &Writer,
) -> io::Result<Content> {
    let mut file = file.take(size);
    let mut buffer = Vec::with_capacity(size.min(MAX_BLOB_BYTES) as usize);
    if size <= MAX_BLOB_BYTES {
        file.read_to_end(&mut buffer)?;
        return writer.put(Kind::Blob, &buffer, effort).map(Content::Blob);
    }
    let mut pieces = Vec::new();
    while (&mut file).take(PIECE_SIZE).read_to_end(&mut buffer)? > 0 {
        let name = format!("{PIECE}{:08}", pieces.len()).into();
        pieces.push(TreeEntry {
            kind: FILE,
            name,
            oid: writer.put(Kind::Blob, &buffer, effort)?,
        });
        buffer.clear();
    }
    write_tree(pieces, writer).map(Content::Pieces)
}

pub fn copy_content(content: Content, reader: &mut Reader, out: &mut impl Write) -> io::Result<()> {
    match content {
        Content::Blob(oid) => out.write_all(&reader.get(oid)?),
        Content::Pieces(tree) => read_tree(tree, reader)?
            .into_iter()
            .try_for_each(|piece| out.write_all(&reader.get(piece.oid)?)),
    }
}

/// The bytes of a node that is a file.
pub fn read_file(node: Option<&Node>, reader: &mut Reader) -> io::Result<Option<Vec<u8>>> {
    let Some(Node::File { content, .. }) = node else {
        return Ok(None);
    };
    let mut bytes = Vec::new();
    copy_content(*content, reader, &mut bytes)?;
    Ok(Some(bytes))
}

fn escape(name: &OsStr) -> Vec<u8> {
    let needs_escape =
        name.eq_ignore_ascii_case(".git") || name.as_bytes().starts_with(RESERVED.as_bytes());
    [
        if needs_escape {
            ESCAPED.as_bytes()
        } else {
            b""
        },
        name.as_bytes(),
    ]
    .concat()
}

fn write_tree(mut entries: Vec<TreeEntry>, writer: &Writer) -> io::Result<Oid> {
    // Git sorts a tree as if its name ended in a slash.
    fn sort_name(entry: &TreeEntry) -> impl Iterator<Item = &u8> {
        entry
            .name
            .iter()
            .chain((entry.kind == TREE).then_some(&b'/'))
    }
    entries.sort_by(|a, b| sort_name(a).cmp(sort_name(b)));
    let mut tree = Vec::with_capacity(entries.len() * 64);
    for entry in &entries {
        for part in [
            entry.kind.as_bytes(),
            b" ",
            &entry.name,
            b"\0",
            &entry.oid.0,
        ] {
            tree.extend_from_slice(part);
        }
    }
    writer.put(Kind::Tree, &tree, Effort::Compress)
}

fn read_tree(tree: Oid, reader: &mut Reader) -> io::Result<Vec<TreeEntry>> {
    fn next_entry(bytes: &[u8]) -> Option<(TreeEntry, &[u8])> {
        let kind = [FILE, EXECUTABLE, SYMLINK, TREE]
            .into_iter()
            .find(|kind| bytes.starts_with(kind.as_bytes()))?;
        let rest = bytes.get(kind.len() + 1..)?;
        let (name, rest) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
        let (oid, rest) = rest[1..].split_first_chunk()?;
        Some((
            TreeEntry {
                kind,
                name: name.to_vec(),
                oid: Oid(*oid),
            },
            rest,
        ))
    }
    let bytes = reader.get(tree)?;
    let mut entries = Vec::new();
    let mut rest = bytes.as_slice();
    while !rest.is_empty() {
        let (entry, after) = next_entry(rest).ok_or_else(|| corrupt(tree))?;
        entries.push(entry);
        rest = after;
    }
    Ok(entries)
}
