//! Has git render changed files as a patch, from two trees that hold only those files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;

use scc_base::error::{Describe, Result};
use scc_base::output::one_line;

use super::format::write_directory;
use super::layout::Layout;
use super::objects::{Objects, Writer};
use super::snapshot::{Change, Content, Directory, Entry, Node};

/// A path's names, and its file or symlink.
type Leaf = (Vec<OsString>, Node);

/// `steps` lead back in time, in path order; the patch leads forward.
pub fn render(steps: &[&Change], layout: &Layout, objects: &Objects) -> Result<Vec<u8>> {
    let is_large = |side| {
        matches!(
            side,
            Some(
                Entry::File {
                    content: Content::Pieces(_),
                    ..
                } | Entry::Skipped(_)
            )
        )
    };
    let (large, small): (Vec<&Change>, Vec<&Change>) = steps
        .iter()
        .partition(|step| is_large(step.before) || is_large(step.after));
    let leaf = |step: &Change, side: Option<Entry>| {
        let node = match side? {
            Entry::File { mode, content } => Node::File {
                mode: if mode & 0o100 == 0 { 0o644 } else { 0o755 },
                content,
                seen: None,
            },
            Entry::Symlink(target) => Node::Symlink(target),
            _ => return None,
        };
        Some((
            step.path
                .strip_prefix(&layout.workspace)
                .ok()?
                .iter()
                .map(OsString::from)
                .collect(),
            node,
        ))
    };
    let old: Vec<Leaf> = small
        .iter()
        .filter_map(|step| leaf(step, step.after))
        .collect();
    let new: Vec<Leaf> = small
        .iter()
        .filter_map(|step| leaf(step, step.before))
        .collect();

    let writer = objects.writer(&format!("patch{}", std::process::id()))?;
    let trees = build(&old, 0, &writer)
        .and_then(|old| Ok([old, build(&new, 0, &writer)?].map(|d| d.tree.to_string())));
    let [old, new] = trees
        .and_then(|trees| writer.finish().map(|()| trees))
        .cannot("write to", objects.directory())?;
    let mut patch = objects.git().run(&[
        "diff-tree",
        "-p",
        "--find-renames",
        "--no-ext-diff",
        "--no-textconv",
        &old,
        &new,
    ])?;

    for step in large {
        patch.extend(
            format!(
                "Large file {} differs\n",
                one_line(&layout.display(&step.path))
            )
            .bytes(),
        );
    }
    Ok(patch)
}

fn build(leaves: &[Leaf], depth: usize, writer: &Writer) -> io::Result<Directory> {
    let mut nodes = BTreeMap::new();
    for group in leaves.chunk_by(|(a, _), (b, _)| a[depth] == b[depth]) {
        let (names, leaf) = &group[0];
        let node = if names.len() == depth + 1 {
            leaf.clone()
        } else {
            Node::Directory {
                mode: 0o755,
                directory: build(group, depth + 1, writer)?,
            }
        };
        nodes.insert(names[depth].clone(), node);
    }
    write_directory(nodes, writer)
}
