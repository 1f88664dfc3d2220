//! Gives a project its first `.scc.yaml`: proposes it, has it approved, and completes its hosts.

mod file;
mod first_launch;
mod hosts;

use std::path::{Path, PathBuf};

use scc_guard::policy::{HostPattern, NetworkMode};

pub use first_launch::offer;

use self::hosts::HostSearch;
use crate::config::approval::Proposal;
use crate::config::devcontainer::{self, DevContainer};
use crate::config::format::PROJECT_FILE;
use crate::config::{self, LoadOptions, templates};
use crate::error::{Kind, Result};
use crate::launch::{self, FirstInstall};
use crate::output;
use crate::project::{self, Needs, ProjectTree};
use crate::store::Paths;

/// The toolchains that a dev container's image is taken to have, unless a file pins a version.
const LANGUAGES: [&str; 7] = ["c", "go", "java", "node", "python", "ruby", "rust"];

/// What a project's `.scc.yaml` would hold.
pub struct Draft {
    tree: ProjectTree,
    devcontainer: Option<DevContainer>,
    pub needs: Needs,
}

impl Draft {
    pub fn new(paths: &Paths, workspace: &Path) -> Result<Self> {
        let tree = ProjectTree::read(workspace)?;
        let mut needs = project::detect(&tree, &paths.home);
        let devcontainer = devcontainer::find(workspace).unwrap_or_else(|error| {
            needs.notes.push(format!("the dev container is left out: {}", error.with_hints()));
            None
        });
        if let Some(DevContainer { settings, left_out, .. }) = &devcontainer {
            let has_image = settings.image.is_some() || settings.dockerfile.is_some();
            needs.toolchains.retain(|found| {
                let name = found.toolchain.name();
                let is_a_feature = settings.toolchains.iter().any(|feature| feature.name() == name);
                !is_a_feature && (found.is_pinned || !has_image || !LANGUAGES.contains(&name))
            });
            needs.notes.extend(left_out.iter().map(|item| format!("left out of the dev container: {item}")));
        }
        Ok(Self { tree, devcontainer, needs })
    }

    /// Whether the project needs nothing that a plain sandbox lacks.
    pub fn is_empty(&self) -> bool {
        self.needs.is_empty() && self.devcontainer.is_none()
    }

    pub fn path(&self) -> PathBuf {
        self.tree.root().join(PROJECT_FILE)
    }

    pub fn write(&self, replace: bool) -> Result<()> {
        templates::write(&self.path(), &self.text(), replace)
    }

    /// Approves the written file, gets its toolchains, and adds the hosts that a first install needs.
    pub fn approve(
        &mut self,
        paths: &Paths,
        mut proposal: Proposal,
        options: &LoadOptions,
        may_be_private: &dyn Fn(&HostPattern) -> Result<bool>,
    ) -> Result<()> {
        proposal.approve(paths)?;
        let proposed = self.text();
        match self.try_out(paths, options, may_be_private) {
            // The file is right, and the next launch fetches what it names.
            Err(error) if error.kind == Kind::Prerequisite => output::warn(error.with_hints()),
            outcome => outcome?,
        }
        if self.text() != proposed {
            self.write(true)?;
            proposal.replace_config(self.text());
            proposal.approve(paths)?;
        }
        Ok(())
    }

    fn try_out(
        &mut self,
        paths: &Paths,
        options: &LoadOptions,
        may_be_private: &dyn Fn(&HostPattern) -> Result<bool>,
    ) -> Result<()> {
        let workspace = self.tree.root();
        let config = config::load(paths, workspace, options)?;
        launch::fetch_toolchains(&config)?;
        // Under the other policies no list of hosts counts, and with no set-up in force nothing was approved to run.
        let is_refused = !self.needs.installs.is_empty() && config.environment.setup.is_empty();
        if config.network.value != NetworkMode::WebEgressEnforced || is_refused {
            return Ok(());
        }
        let sandboxes = FirstInstall::new(paths, &config, &self.tree)?;
        let found = self.needs.hosts.clone();
        self.needs.hosts =
            HostSearch { paths, workspace, options, sandboxes, may_be_private, found }.run(&self.needs)?;
        Ok(())
    }

    fn devcontainer_path(&self) -> Option<String> {
        self.devcontainer.as_ref().map(|devcontainer| devcontainer.path.plain())
    }
}
