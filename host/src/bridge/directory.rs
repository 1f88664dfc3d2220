//! Where an action runs.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use scc_base::error::{Error, Kind, Result};
use scc_base::folder::Folder;

/// A directory inside the workspace. It is held open, since an agent can put a link in its place.
#[derive(Debug)]
pub struct WorkingDirectory {
    pub path: PathBuf,
    folder: Folder,
}

impl WorkingDirectory {
    pub fn open(workspace: &Path, configured: &str) -> Result<Self> {
        let refuse = |why: &dyn Display| {
            Error::new(
                Kind::Governance,
                format!("cannot run in the working_directory `{configured}`"),
            )
            .cause(why)
            .hint("name a directory inside the workspace, relative to its root")
        };
        if Path::new(configured).is_absolute() {
            return Err(refuse(&"it is absolute"));
        }
        let path = workspace
            .join(configured)
            .canonicalize()
            .map_err(|error| refuse(&error))?;
        let inside = path
            .strip_prefix(workspace)
            .map_err(|_| refuse(&"it leads outside the workspace"))?;
        let folder = Folder::open(workspace)
            .and_then(|root| root.descend(inside))
            .map_err(|error| refuse(&error))?;
        Ok(Self { path, folder })
    }

    /// The path to give a child process as its working directory.
    pub fn path_for_child(&self) -> PathBuf {
        self.folder
            .lasting_path()
            .unwrap_or_else(|| self.path.clone())
    }
}
