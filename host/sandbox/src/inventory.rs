//! The sandboxes that are running.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bollard::models::ContainerSummary;
use bollard::query_parameters::ListContainersOptions;
use jiff::Timestamp;
use scc_base::error::{Describe, Result};
use scc_base::store::{Paths, short_digest};
use serde::Serialize;

use super::container::Container;
use super::engine::{Engine, Filters, filter};
use super::lease::{Labels, LeaseState};
use super::plan::LaunchPlan;

/// Of containers, only a sandbox has this label. Its value stands for the user's state directory.
const USER_LABEL: &str = "scc.user";
pub(super) const WORKSPACE_LABEL: &str = "scc.workspace";
const TITLE_LABEL: &str = "scc.title";
const NETWORK_LABEL: &str = "scc.network-policy";

#[derive(Clone, Debug, Serialize)]
pub struct RunningSandbox {
    pub name: String,
    pub workspace: PathBuf,
    /// A provider's id, or a program.
    pub running: String,
    pub network_policy: String,
    pub state: String,
    pub started_at: Timestamp,
}

impl RunningSandbox {
    pub fn container(&self, engine: &Engine) -> Container {
        Container::named(engine, &self.name)
    }

    /// By its name, or by the id that ends it.
    pub fn is_named(&self, name: &Path) -> bool {
        name.to_str()
            .is_some_and(|name| name == self.name || Some(name) == self.name.rsplit('-').next())
    }

    fn from_summary(summary: ContainerSummary) -> Option<Self> {
        let mut labels = summary.labels?;
        Some(Self {
            name: summary.names?.first()?.trim_start_matches('/').to_owned(),
            workspace: labels.remove(WORKSPACE_LABEL)?.into(),
            running: labels.remove(TITLE_LABEL)?,
            network_policy: labels.remove(NETWORK_LABEL)?,
            state: summary.state?.to_string(),
            started_at: Timestamp::from_second(summary.created?).ok()?,
        })
    }
}

/// This user's sandboxes, the newest first.
pub async fn running(engine: &Engine, paths: &Paths) -> Result<Vec<RunningSandbox>> {
    let options = ListContainersOptions {
        filters: own(paths),
        ..Default::default()
    };
    let containers = engine
        .api
        .list_containers(Some(options))
        .await
        .describe("cannot list the sandboxes")?;
    let has_ended = |labels: &Labels| engine.leases.state_of(labels) == LeaseState::Garbage;
    let live = containers
        .into_iter()
        .filter(|container| !container.labels.as_ref().is_some_and(has_ended));
    Ok(live.filter_map(RunningSandbox::from_summary).collect())
}

/// The labels that [`running`] reads.
pub(super) fn labels(plan: &LaunchPlan) -> Labels {
    let labels = [
        (USER_LABEL, user(&plan.state_directory)),
        (WORKSPACE_LABEL, plan.workspace_root.display().to_string()),
        (TITLE_LABEL, plan.title.clone()),
        (NETWORK_LABEL, plan.policy.network.mode.to_string()),
    ];
    labels
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

/// Selects what has this user's [`labels`].
pub(super) fn own(paths: &Paths) -> Filters {
    filter("label", format!("{USER_LABEL}={}", user(&paths.state)))
}

fn user(state_directory: &Path) -> String {
    short_digest(state_directory.as_os_str().as_bytes())
}
