//! The directories that belong to `scc`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use super::short_digest;
use crate::error::{Describe, Kind, Result};

#[derive(Clone, Debug)]
pub struct Paths {
    pub home: PathBuf,
    /// What the user chose. Always `~/.config/scc`, where scc-cli keeps it.
    pub config: PathBuf,
    /// Safe to delete at any time.
    pub cache: PathBuf,
    /// What cannot be fetched again: checkpoints, approvals, sessions.
    pub state: PathBuf,
}

impl Paths {
    pub fn discover() -> Result<Self> {
        let xdg = Xdg::new()
            .describe_as(Kind::Prerequisite, || {
                "cannot find the home directory".into()
            })
            .map_err(|error| error.hint("set `HOME`"))?;
        let home = xdg.home_dir().to_owned();
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir());
        Ok(Self {
            config: home.join(".config/scc"),
            cache: xdg.cache_dir().join("scc"),
            state: state.join("scc"),
            home,
        })
    }

    /// The directories that no agent may write.
    pub fn own_directories(&self) -> [&Path; 3] {
        [&self.config, &self.cache, &self.state]
    }

    /// The [`Self::workspace_state`] of every workspace that has any.
    pub fn workspace_states(&self) -> impl Iterator<Item = PathBuf> + use<> {
        std::fs::read_dir(self.state.join("workspaces"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    }

    /// Where state about one workspace lives, given its canonical path.
    pub fn workspace_state(&self, workspace: &Path) -> PathBuf {
        self.state
            .join("workspaces")
            .join(short_digest(workspace.as_os_str().as_bytes()))
    }
}
