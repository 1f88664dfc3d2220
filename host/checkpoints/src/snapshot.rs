//! The state of a workspace at one moment, and the differences between two such states.
//!
//! Git's own directories are in it as plain files. That is why a restore is exact to the byte, and
//! why taking one runs nothing that a repository configures.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scc_base::checkout::is_git_dir;
use scc_base::folder::Stamp;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::objects::Oid;

/// The names of a layout's roots in a snapshot's top directory, in order.
pub const ROOT_NAMES: [&str; 2] = ["workspace", "repository"];

#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Where its directories are today.
    pub layout: Layout,
    /// Where they were when it was taken, as the paths inside git's files still say.
    pub origin: Layout,
    pub top: Directory,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Directory {
    pub tree: Oid,
    pub nodes: BTreeMap<OsString, Node>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Node {
    /// `seen` is absent in a snapshot that was read back from the store.
    File {
        mode: u32,
        content: Content,
        seen: Option<Seen>,
    },
    Symlink(Oid),
    Directory {
        mode: u32,
        directory: Directory,
    },
    Skipped(Skip),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Blob(Oid),
    /// A tree of a large file's pieces, so that a small edit stores one piece.
    Pieces(Oid),
}

/// How a file looked when it was read.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Seen {
    pub stamp: Stamp,
    /// False if the file had changed so recently that another write could leave the same stamp.
    pub settled: bool,
}

/// Why something is named in a snapshot but not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Generated,
    TooLarge,
    TooDeep,
    Unreadable,
    Special,
}

impl Skip {
    /// Whether it may be work that nothing can make again.
    pub fn may_be_work(self) -> bool {
        !matches!(self, Self::Generated | Self::Special)
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Generated => "build output or dependencies",
            Self::TooLarge => "too large",
            Self::TooDeep => "nested too deeply",
            Self::Unreadable => "not readable",
            Self::Special => "a socket, pipe or device",
        }
    }
}

/// A node without what is below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    File { mode: u32, content: Content },
    Symlink(Oid),
    Directory { mode: u32 },
    Skipped(Skip),
}

impl Node {
    pub fn entry(&self) -> Entry {
        match *self {
            Self::File { mode, content, .. } => Entry::File { mode, content },
            Self::Symlink(target) => Entry::Symlink(target),
            Self::Directory { mode, .. } => Entry::Directory { mode },
            Self::Skipped(skip) => Entry::Skipped(skip),
        }
    }

    pub fn directory(&self) -> Option<&Directory> {
        match self {
            Self::Directory { directory, .. } => Some(directory),
            _ => None,
        }
    }

    pub fn child(&self, name: &OsStr) -> Option<&Self> {
        self.directory()?.nodes.get(name)
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// The outermost git directory that holds the path, or is it.
    pub git_dir: Option<Arc<Path>>,
}

impl Change {
    pub fn within_git_dir(&self) -> Option<&Path> {
        self.path.strip_prefix(self.git_dir.as_ref()?).ok()
    }

    pub fn is_git_object(&self) -> bool {
        let mut before_refs = self
            .within_git_dir()
            .into_iter()
            .flatten()
            .take_while(|name| *name != "refs");
        before_refs.any(|name| name == "objects")
    }

    pub fn is_git_lock(&self) -> bool {
        self.git_dir.is_some()
            && self
                .path
                .extension()
                .is_some_and(|extension| extension == "lock")
    }

    /// Whether either side is a kept file or symlink.
    pub fn involves_file(&self) -> bool {
        [self.before, self.after]
            .iter()
            .any(|side| matches!(side, Some(Entry::File { .. } | Entry::Symlink(_))))
    }
}

impl Snapshot {
    fn roots(&self) -> impl Iterator<Item = (PathBuf, Option<&Node>)> {
        self.layout
            .roots()
            .into_iter()
            .zip(ROOT_NAMES.map(|name| self.top.nodes.get(OsStr::new(name))))
    }

    pub fn get(&self, path: &Path) -> Option<&Node> {
        self.roots().find_map(|(root, node)| {
            path.strip_prefix(root)
                .ok()?
                .iter()
                .try_fold(node?, Node::child)
        })
    }

    /// Whether the path is, or is inside, something that is not kept.
    pub fn skips(&self, path: &Path) -> bool {
        matches!(
            path.ancestors().find_map(|ancestor| self.get(ancestor)),
            Some(Node::Skipped(_))
        )
    }

    /// Calls `visit` for every node, parents first.
    pub fn walk(&self, mut visit: impl FnMut(&Path, &Node)) {
        fn below(path: &mut PathBuf, node: &Node, visit: &mut impl FnMut(&Path, &Node)) {
            visit(path, node);
            for (name, child) in node
                .directory()
                .into_iter()
                .flat_map(|directory| &directory.nodes)
            {
                path.push(name);
                below(path, child, visit);
                path.pop();
            }
        }
        for (mut root, node) in self.roots() {
            node.into_iter()
                .for_each(|node| below(&mut root, node, &mut visit));
        }
    }

    pub fn skipped(&self) -> Vec<(PathBuf, Skip)> {
        let mut skipped = Vec::new();
        self.walk(|path, node| {
            if let Node::Skipped(skip) = node {
                skipped.push((path.to_owned(), *skip));
            }
        });
        skipped
    }

    /// What turns this snapshot into `after`, parents first. It says nothing of what lies inside
    /// something that `after` skips.
    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (root, node) in after.roots() {
            let git_dir = (root != after.layout.workspace).then(|| root.as_path().into());
            compare(&root, self.get(&root), node, git_dir, &mut changes);
        }
        changes
    }
}

fn compare(
    path: &Path,
    before: Option<&Node>,
    after: Option<&Node>,
    git_dir: Option<Arc<Path>>,
    out: &mut Vec<Change>,
) {
    let sides = [before, after].map(|node| node?.directory());
    let looks_like_git = |directory: &Directory| {
        is_git_dir(path.file_name().unwrap_or_default(), |name| {
            directory.nodes.contains_key(OsStr::new(name))
        })
    };
    // An undo asks the older snapshot first, so an agent cannot disguise a source directory as a
    // git directory.
    let git_dir = git_dir.or_else(|| {
        sides[1]
            .or(sides[0])
            .is_some_and(looks_like_git)
            .then(|| path.into())
    });

    let old = before.map(Node::entry);
    let new = after.map(Node::entry);
    if old != new {
        out.push(Change {
            path: path.to_owned(),
            before: old,
            after: new,
            git_dir: git_dir.clone(),
        });
    }
    if sides[0].map(|side| side.tree) == sides[1].map(|side| side.tree)
        || matches!(new, Some(Entry::Skipped(_)))
    {
        return;
    }
    let names: BTreeSet<&OsString> = sides
        .into_iter()
        .flatten()
        .flat_map(|side| side.nodes.keys())
        .collect();
    for name in names {
        let [before, after] = sides.map(|side| side?.nodes.get(name));
        compare(&path.join(name), before, after, git_dir.clone(), out);
    }
}
