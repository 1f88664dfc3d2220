//! The volumes that a workspace keeps between sessions: package caches and private directories.

use std::path::{Path, PathBuf};

use bollard::models::{self, MountType, MountVolumeOptions};
use bollard::query_parameters::ListVolumesOptions;
use futures_util::future::join_all;
use scc_base::error::{Describe, Result};
use scc_base::store::{Paths, short_digest};

use super::engine::Engine;
use super::fitted::FittedPlan;
use super::inventory::{self, WORKSPACE_LABEL};
use super::lease::Lease;
use super::mount::{HOME, Mount};
use super::specification;

const PREFIX: &str = "scc-kept-";

#[derive(Clone, Debug)]
pub struct KeptVolume {
    pub name: String,
    pub workspace: PathBuf,
}

/// No two workspaces, users or targets share a volume.
pub(super) fn mount(fitted: &FittedPlan<'_>, target: &Path) -> models::Mount {
    let plan = fitted.plan();
    let identity = (
        &plan.state_directory,
        &plan.workspace_root,
        target,
        fitted.user().uid,
    );
    let options = MountVolumeOptions {
        no_copy: Some(true),
        labels: Some(inventory::labels(plan)),
        ..Default::default()
    };
    models::Mount {
        typ: Some(MountType::VOLUME),
        source: Some(format!(
            "{PREFIX}{}",
            short_digest(serde_json::json!(identity).to_string())
        )),
        target: Some(target.display().to_string()),
        volume_options: Some(options),
        ..Default::default()
    }
}

/// A new volume belongs to root, unless the engine fills it from a directory of the image. So each
/// is first mounted at an empty one of the user's, in a container that goes with the `session`.
///
/// Says whether it created any.
pub(super) async fn create_missing(
    engine: &Engine,
    fitted: &FittedPlan<'_>,
    session: &Lease,
) -> Result<bool> {
    let kept = fitted
        .plan()
        .mounts
        .iter()
        .filter(|planned| matches!(planned, Mount::Kept { .. }));
    let creations = kept.map(|planned| async move {
        let mut volume = mount(fitted, planned.target());
        if engine
            .api
            .inspect_volume(volume.source.as_deref().unwrap_or_default())
            .await
            .is_ok()
        {
            return Ok(false);
        }
        volume.target = Some(format!("{HOME}/.cache"));
        volume
            .volume_options
            .iter_mut()
            .for_each(|options| options.no_copy = None);
        let creator = specification::volume_holder(&fitted.image(), volume, session);
        let created = engine.api.create_container(None, creator).await;
        created
            .map(|_| true)
            .describe("cannot create a volume for the workspace")
    });
    join_all(creations)
        .await
        .into_iter()
        .try_fold(false, |any, created| Ok(created? || any))
}

/// This user's kept volumes, for all workspaces.
pub async fn kept_volumes(engine: &Engine, paths: &Paths) -> Result<Vec<KeptVolume>> {
    let listing = engine
        .api
        .list_volumes(Some(ListVolumesOptions {
            filters: inventory::own(paths),
        }))
        .await;
    let volumes = listing
        .describe("cannot list the volumes")?
        .volumes
        .into_iter()
        .flatten();
    let kept = volumes
        .filter(|volume| volume.name.starts_with(PREFIX))
        .filter_map(|mut volume| {
            Some(KeptVolume {
                workspace: volume.labels.remove(WORKSPACE_LABEL)?.into(),
                name: volume.name,
            })
        });
    Ok(kept.collect())
}
