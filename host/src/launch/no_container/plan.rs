//! Everything about a launch with no container, as data.

use std::path::PathBuf;

use scc_config::Provider;
use scc_protocol::policy::Policy;
use scc_protocol::session::handoff;
use scc_sandbox::SandboxFile;
use serde::Serialize;

/// `--dry-run` prints it and a launch executes it.
#[derive(Serialize)]
pub struct NoContainerPlan {
    pub no_container: bool,
    pub provider_id: Provider,
    pub workspace_root: PathBuf,
    pub entry_dir: PathBuf,
    pub command: Vec<String>,
    pub handoff: Option<handoff::Plan>,
    pub policy: Policy,
    /// What the agent is to be kept from writing, where the kernel has Landlock.
    pub protected: Vec<PathBuf>,
    #[serde(skip)]
    pub(super) name: String,
    /// Holds the guard and the files, for as long as the session lasts.
    #[serde(skip)]
    pub(super) directory: PathBuf,
    #[serde(skip)]
    pub(super) guard: PathBuf,
    #[serde(skip)]
    pub(super) files: Vec<SandboxFile>,
}
