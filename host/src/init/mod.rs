//! Gives a project its first `.scc.yaml`: proposes it, has it approved, and completes its hosts.

mod file;
mod first_launch;
mod hosts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use scc_protocol::policy::{HostPattern, NetworkMode};

pub use first_launch::offer;

use scc_base::error::{Kind, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_config::approval::Proposal;
use scc_config::devcontainer::{self, DevContainer};
use scc_config::format::PROJECT_FILE;
use scc_config::{EffectiveConfig, LoadOptions};

use self::hosts::HostSearch;
use crate::launch::{self, FirstInstall};
use crate::project::{self, Found, Install, Needs, ProjectTree};
use crate::settings;
use crate::templates;

/// Asks the developer about a host that they have not seen, and that may be on their own network.
pub type ConfirmPrivateHost<'a> = &'a dyn Fn(&HostPattern) -> Result<bool>;

/// What a project's `.scc.yaml` would hold.
pub struct Draft {
    tree: ProjectTree,
    pub devcontainer: Option<DevContainer>,
    pub needs: Needs,
}

impl Draft {
    pub fn new(paths: &Paths, workspace: &Path) -> Result<Self> {
        let tree = ProjectTree::read(workspace)?;
        let mut needs = project::detect(&tree, &paths.home);
        let devcontainer = devcontainer::find(workspace).unwrap_or_else(|error| {
            needs.notes.push(format!(
                "the dev container is left out: {}",
                error.with_hints()
            ));
            None
        });
        if let Some(DevContainer {
            settings, left_out, ..
        }) = &devcontainer
        {
            needs.toolchains.retain(|found| {
                settings
                    .toolchains
                    .iter()
                    .all(|it| it.name() != found.toolchain.name())
            });
            needs.notes.extend(
                left_out
                    .iter()
                    .map(|item| format!("left out of the dev container: {item}")),
            );
        }
        Ok(Self {
            tree,
            devcontainer,
            needs,
        })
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

    /// What the developer agrees to. It is made from this draft and not from the disk, where an
    /// agent can write.
    pub fn proposal<'a>(
        &self,
        paths: &Paths,
        workspace: &'a Path,
        options: &LoadOptions,
    ) -> Result<Proposal<'a>> {
        Proposal::of_draft(paths, workspace, options, self.text(), &output::warn)
    }

    /// Gets the toolchains, adds the hosts that a first install needs, and then writes and approves
    /// the file.
    pub fn adopt(
        &mut self,
        paths: &Paths,
        mut proposal: Proposal,
        options: &LoadOptions,
        confirm_private_host: ConfirmPrivateHost,
    ) -> Result<()> {
        let replace = self.path().symlink_metadata().is_ok();
        let completed = self.complete(paths, &mut proposal, options, confirm_private_host);
        if completed
            .as_ref()
            .is_err_and(|error| error.kind == Kind::Cancelled)
        {
            return completed;
        }
        self.write(replace)?;
        proposal.replace_draft(self.text());
        settings::approve(paths, &proposal)?;

        let again = format!(
            "`{PROJECT_FILE}` is written and may lack hosts; `scc init --force --yes` looks for them again"
        );
        match completed.map_err(|error| error.hint(again)) {
            // Nothing is wrong with the file, and the next launch fetches what it names.
            Err(error) if error.kind == Kind::Prerequisite => output::warn(error.with_hints()),
            outcome => outcome?,
        }
        Ok(())
    }

    fn complete(
        &mut self,
        paths: &Paths,
        proposal: &mut Proposal,
        options: &LoadOptions,
        confirm_private_host: ConfirmPrivateHost,
    ) -> Result<()> {
        let config = proposal.config(paths, options, &output::warn)?;
        let sandboxes = FirstInstall::new(paths, &config, &self.tree, &self.needs)?;
        if self.devcontainer.is_some() && config.environment.base_image.is_some() {
            self.drop_what_the_image_has(&sandboxes, &config)?;
            proposal.replace_draft(self.text());
        }
        let config = proposal.config(paths, options, &output::warn)?;
        launch::fetch_toolchains(&config)?;
        // Under the other policies, no list of hosts counts.
        if config.network.value != NetworkMode::WebEgressEnforced {
            return Ok(());
        }

        let mut search = HostSearch {
            paths,
            proposal,
            options,
            sandboxes,
            confirm_private_host,
            found: BTreeMap::new(),
        };
        self.needs
            .registry_queries
            .iter()
            .try_for_each(|query| search.ask(query))?;
        // Only what policy has admitted runs. A dev container's commands have no form for manifests
        // alone.
        for command in config
            .environment
            .setup
            .iter()
            .map(|command| command.as_str())
        {
            let as_it_is = Install {
                command: command.to_owned(),
                download: command.to_owned(),
            };
            search.download(
                self.needs
                    .installs
                    .iter()
                    .find(|it| it.command == command)
                    .unwrap_or(&as_it_is),
            )?;
        }
        self.needs.hosts.extend(
            search
                .found
                .into_iter()
                .map(|(host, origin)| (host, origin.to_owned())),
        );
        Ok(())
    }

    /// A dev container's image is the project's own choice of tools, so only a pinned version
    /// outranks it.
    fn drop_what_the_image_has(
        &mut self,
        sandboxes: &FirstInstall,
        config: &EffectiveConfig,
    ) -> Result<()> {
        let present = sandboxes
            .ask_image(config, &Found::presence_query(&self.needs.toolchains))?
            .outcome?;
        self.needs
            .toolchains
            .retain(|found| found.is_pinned || !found.is_among(&present));
        Ok(())
    }

    fn devcontainer_path(&self) -> Option<String> {
        self.devcontainer
            .as_ref()
            .map(|devcontainer| devcontainer.path.plain())
    }
}
