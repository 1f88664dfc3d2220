//! What a sandbox sees of the world outside its image.

use std::path::{Path, PathBuf};

use serde::Serialize;

/// Where a sandbox finds its [`SandboxFile`]s.
pub const FILES_DIRECTORY: &str = "/etc/scc";

/// The home directory inside a sandbox, whatever the uid.
pub const HOME: &str = "/home/agent";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Mount {
    /// A host path, at the same path inside.
    Bind { path: PathBuf, read_only: bool },
    /// A named volume that outlasts the sandbox. It takes its owner from `target` in the image.
    Volume { name: String, target: PathBuf },
    /// A volume that belongs to the workspace and the user, and outlasts the sandbox.
    Kept { target: PathBuf },
    /// An empty file or directory that hides a path.
    Mask { path: PathBuf, directory: bool },
}

impl Mount {
    pub fn writable(path: impl Into<PathBuf>) -> Self {
        Self::Bind {
            path: path.into(),
            read_only: false,
        }
    }

    pub fn read_only(path: impl Into<PathBuf>) -> Self {
        Self::Bind {
            path: path.into(),
            read_only: true,
        }
    }

    /// The path inside the sandbox.
    pub fn target(&self) -> &Path {
        match self {
            Self::Bind { path, .. } | Self::Mask { path, .. } => path,
            Self::Volume { target, .. } | Self::Kept { target } => target,
        }
    }
}

/// A file that the sandbox can read and nothing in it can change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SandboxFile {
    /// Relative to [`FILES_DIRECTORY`].
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub executable: bool,
}

impl SandboxFile {
    pub fn new(path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        Self {
            path: path.into(),
            content: content.into(),
            executable: false,
        }
    }
}
