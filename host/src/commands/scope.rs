//! The flags that say which configuration a command is about.

use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::workspace::Workspace;
use scc_config::{EffectiveConfig, LoadOptions};

use super::Context;
use crate::settings;

#[derive(Args, Default)]
pub struct ScopeArgs {
    /// The project [default: the one around the current directory]
    #[arg(short, long, value_name = "PATH")]
    workspace: Option<PathBuf>,
    /// The team [default: the selected one]
    #[arg(short, long)]
    team: Option<String>,
    /// Leave the organisation out, if it allows that
    #[arg(long, conflicts_with = "team")]
    standalone: bool,
    /// Use cached copies, and no network
    #[arg(long)]
    pub offline: bool,
}

impl ScopeArgs {
    pub fn workspace(&self, context: &Context) -> Result<Workspace> {
        Workspace::locate(&context.paths, self.workspace.as_deref())
    }

    pub fn options(&self) -> LoadOptions {
        LoadOptions {
            team: self.team.clone(),
            standalone: self.standalone,
            offline: self.offline,
            ..LoadOptions::default()
        }
    }

    pub fn load(&self, context: &Context) -> Result<EffectiveConfig> {
        let workspace = self.workspace(context)?;
        scc_config::overlooked::require_none(workspace.root(), workspace.entry())?;
        settings::load(&context.paths, workspace.root(), &self.options())
    }
}
