//! Where a dev container expects the project, and where a sandbox has it: at its path on the host.

use std::cmp::Reverse;
use std::path::Path;

use scc_base::store::short_digest;

use super::DIRECTORY;
use super::file::File;
use super::files::join;
use super::left_out::{LeftOut, reason_for};
use super::references::{Piece, Reference};

const LOCAL_FOLDER: &str = "${localWorkspaceFolder}";

/// A directory of the workspace at another path in the dev container.
#[derive(Clone)]
pub struct WorkspaceMount {
    pub directory: String,
    pub target: String,
}

pub struct Places<'a> {
    root: &'a Path,
    /// The directory that the dev container belongs to, which in a monorepo is below the root.
    project: String,
    /// The directory that commands start in.
    pub working_directory: String,
    mounts: Vec<WorkspaceMount>,
    /// A `workspaceFolder` that no mount explains.
    assumed_mount: Option<WorkspaceMount>,
}

impl<'a> Places<'a> {
    /// `directory` holds the file.
    pub fn new(
        root: &'a Path,
        directory: &str,
        file: &File,
        compose_mounts: &[WorkspaceMount],
        left_out: &mut LeftOut,
    ) -> Self {
        let project = directory
            .split('/')
            .take_while(|part| *part != DIRECTORY)
            .collect::<Vec<_>>()
            .join("/");
        let written = file
            .workspace_mount
            .as_deref()
            .and_then(|mount| workspace_mount(mount, &project));
        if written.is_none()
            && file
                .workspace_mount
                .as_ref()
                .is_some_and(|mount| !mount.is_empty())
        {
            left_out.add("workspaceMount", reason_for("mounts"));
        }
        let mut mounts: Vec<_> = written
            .into_iter()
            .chain(compose_mounts.iter().cloned())
            .collect();
        mounts.sort_by_key(|mount| Reverse(mount.target.len()));
        let mut places = Self {
            root,
            working_directory: project.clone(),
            project,
            mounts,
            assumed_mount: None,
        };
        if let Some(folder) = file
            .workspace_folder
            .as_deref()
            .filter(|folder| folder.starts_with('/'))
        {
            let mounted = places
                .mounted(folder)
                .and_then(|(top, rest)| join(top, rest.trim_start_matches('/')));
            match mounted {
                Some(directory) => places.working_directory = directory,
                None => {
                    let mount = WorkspaceMount {
                        directory: places.project.clone(),
                        target: folder.to_owned(),
                    };
                    places.assumed_mount = Some(mount);
                }
            }
        }
        places
    }

    /// Splits text at the specification's variables, and at the paths that stand for the workspace.
    pub fn pieces(&self, text: &str) -> Vec<Piece> {
        self.split(text, true)
    }

    /// Like [`Self::pieces`], for an image, in which a path means what it says.
    pub fn pieces_for_image(&self, text: &str) -> Vec<Piece> {
        self.split(text, false)
    }

    /// The workspace's directory or file that the file names, from the directory that holds it.
    pub fn resolve(&self, directory: &str, path: &str) -> Option<String> {
        match path.strip_prefix(LOCAL_FOLDER) {
            Some(rest) => join(&self.project, rest.trim_start_matches('/')),
            None => join(directory, path),
        }
    }

    fn split(&self, text: &str, moves_paths: bool) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let before = &text[..text.len() - rest.len()];
            let path = (moves_paths && next == '/' && may_precede_path(before))
                .then(|| self.mounted(rest))
                .flatten();
            let path =
                path.map(|(directory, after)| (Piece::Inserted(self.absolute(directory)), after));
            if let Some((piece, after)) = path.or_else(|| self.variable(rest)) {
                pieces.push(piece);
                rest = after;
                continue;
            }
            match pieces.last_mut() {
                Some(Piece::Written(written)) => written.push(next),
                _ => pieces.push(Piece::Written(next.to_string())),
            }
            rest = &rest[next.len_utf8()..];
        }
        pieces
    }

    /// The variable that the text starts with, and what follows it. Others than these are the
    /// shell's.
    fn variable<'t>(&self, text: &'t str) -> Option<(Piece, &'t str)> {
        let (inside, rest) = braced(text)?;
        let last_name = |directory| {
            self.absolute(directory)
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let piece = match inside.split_once(':').unwrap_or((inside, "")) {
            ("localWorkspaceFolder", _) => Piece::Inserted(self.absolute(&self.project)),
            ("containerWorkspaceFolder", _) => {
                Piece::Inserted(self.absolute(&self.working_directory))
            }
            ("localWorkspaceFolderBasename", _) => Piece::Inserted(last_name(&self.project)),
            ("containerWorkspaceFolderBasename", _) => {
                Piece::Inserted(last_name(&self.working_directory))
            }
            ("devcontainerId", _) => Piece::Inserted(short_digest(self.absolute(&self.project))),
            ("localEnv" | "env", reference) if !reference.is_empty() => {
                Piece::Host(Reference::parse(reference))
            }
            ("containerEnv", reference) if !reference.is_empty() => {
                Piece::Container(Reference::parse(reference))
            }
            _ => return None,
        };
        Some((piece, rest))
    }

    /// The workspace's directory that the text starts with in the dev container, and what follows
    /// it.
    fn mounted<'s, 't>(&'s self, text: &'t str) -> Option<(&'s str, &'t str)> {
        let under = |mount: &'s WorkspaceMount| {
            let target =
                Some(mount.target.trim_end_matches('/')).filter(|target| !target.is_empty())?;
            let rest = text
                .strip_prefix(target)
                .filter(|rest| !rest.starts_with(is_in_name))?;
            Some((mount.directory.as_str(), rest))
        };
        // A clone may have another name than the one that the file's author had in mind.
        let by_default = || {
            let name = text.strip_prefix("/workspaces/")?;
            let plain = || {
                name.starts_with(char::is_alphanumeric)
                    .then(|| name.trim_start_matches(is_in_name))
            };
            Some(("", braced(name).map(|(_, rest)| rest).or_else(plain)?))
        };
        self.mounts
            .iter()
            .find_map(under)
            .or_else(by_default)
            .or_else(|| under(self.assumed_mount.as_ref()?))
    }

    fn absolute(&self, directory: &str) -> String {
        self.root
            .join(directory)
            .to_string_lossy()
            .trim_end_matches('/')
            .to_owned()
    }
}

/// What is between the `${` that the text starts with and its `}`, and what follows.
fn braced(text: &str) -> Option<(&str, &str)> {
    const MAX_BYTES: usize = 1024;
    let inside = text.strip_prefix("${")?;
    let end = inside
        .bytes()
        .take(MAX_BYTES)
        .position(|byte| byte == b'}')?;
    Some((&inside[..end], &inside[end + 1..]))
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-".contains(c)
}

fn may_precede_path(before: &str) -> bool {
    before
        .chars()
        .next_back()
        .is_none_or(|c| c.is_whitespace() || "\"'=:(;&|<>,".contains(c))
        || before.ends_with("file://")
        || before.ends_with(":///")
}

/// From text such as `source=${localWorkspaceFolder}/api,target=/app,type=bind`.
fn workspace_mount(text: &str, project: &str) -> Option<WorkspaceMount> {
    let value = |keys: &[&str]| {
        text.split(',')
            .filter_map(|it| it.trim().split_once('='))
            .find(|(key, _)| keys.contains(key))
            .map(|it| it.1)
    };
    let source = value(&["source", "src"])?.strip_prefix(LOCAL_FOLDER)?;
    let target = value(&["target", "destination", "dst"])?.to_owned();
    Some(WorkspaceMount {
        directory: join(project, source.trim_start_matches('/'))?,
        target,
    })
}
