//! The directories that a sandbox can write for one workspace, and how to tell git's among them.

use std::path::{Path, PathBuf};

use scc_base::checkout::{Checkout, normalized};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub workspace: PathBuf,
    /// For a linked worktree or a submodule, whose repository lies outside it.
    outside: Option<Repository>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Repository {
    git_dir: PathBuf,
    common_dir: PathBuf,
}

impl Layout {
    pub fn discover(workspace: &Path) -> Self {
        let checkout =
            Checkout::at(workspace).filter(|checkout| checkout.outside_repository().is_some());
        let outside = checkout.map(
            |Checkout {
                 git_dir,
                 common_dir,
                 ..
             }| Repository {
                git_dir,
                common_dir,
            },
        );
        Self {
            workspace: workspace.to_owned(),
            outside,
        }
    }

    pub fn outside_repository(&self) -> Option<&Path> {
        Some(&self.outside.as_ref()?.common_dir)
    }

    /// Where the objects and refs are, if the workspace is a repository.
    pub fn common_dir(&self) -> PathBuf {
        self.outside_repository()
            .map_or_else(|| self.git_dir(), Path::to_owned)
    }

    /// Where this worktree's `HEAD` and index are.
    pub fn git_dir(&self) -> PathBuf {
        self.outside.as_ref().map_or_else(
            || self.workspace.join(".git"),
            |outside| outside.git_dir.clone(),
        )
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        let shared = self.outside_repository().map(Path::to_owned);
        [self.workspace.clone()].into_iter().chain(shared).collect()
    }

    /// Where these directories are today, for a workspace that now has the layout `present`.
    pub fn moved_to(&self, present: &Self) -> Self {
        let outside = match (&self.outside, &present.outside) {
            (Some(old), Some(new))
                if !old.common_dir.exists()
                    && old.git_dir.file_name() == new.git_dir.file_name() =>
            {
                Some(new.clone())
            }
            (old, _) => old.clone(),
        };
        Self {
            workspace: present.workspace.clone(),
            outside,
        }
    }

    /// The path in `moved` that stands for one in this layout.
    pub fn translate(&self, path: &Path, moved: &Self) -> PathBuf {
        let mut roots = self.roots().into_iter().zip(moved.roots());
        let translated =
            roots.find_map(|(old, new)| Some(normalized(&new.join(path.strip_prefix(old).ok()?))));
        translated.unwrap_or_else(|| path.to_owned())
    }

    /// Relative to the workspace, if it is inside.
    pub fn display(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.workspace).unwrap_or(path);
        if relative.as_os_str().is_empty() {
            ".".into()
        } else {
            relative.to_string_lossy().into_owned()
        }
    }
}
