//! The volume that brings the policy and the managed settings into a sandbox.
//!
//! It is filled through the engine's API, because the engine may not see `scc`'s own files.

use bollard::models::{ContainerCreateBody, HostConfig, Mount, MountType, MountVolumeOptions};
use bollard::query_parameters::UploadToContainerOptions;
use bytes::Bytes;

use super::archive::Archive;
use super::engine::Engine;
use super::guard_binary;
use super::lease::{Labels, Lease};
use super::mount::FILES_DIRECTORY;
use super::plan::LaunchPlan;
use crate::error::{Describe, Result};
use crate::store::digest;

#[derive(Debug)]
pub struct FilesVolume {
    lease: Lease,
    /// What is still to be uploaded.
    archive: Option<Bytes>,
}

impl FilesVolume {
    /// Takes a warm volume only if it holds exactly the bytes that this launch would put there.
    pub async fn claim(engine: &Engine, plan: &LaunchPlan) -> Result<Self> {
        let mut archive = Archive::new();
        for file in &plan.files {
            archive.add(&file.path, &file.content, file.executable)?;
        }
        archive.add("policy.json".as_ref(), &plan.policy_file()?, false)?;
        let archive = archive.finish()?;

        let kind = format!("files-{}", &digest(&archive)[..32]);
        if let Some(lease) = engine.leases.take_warm(&kind)
            && engine.api.inspect_volume(lease.name()).await.is_ok()
        {
            return Ok(Self { lease, archive: None });
        }
        Ok(Self { lease: engine.leases.take(&kind)?, archive: Some(archive.into()) })
    }

    /// The engine writes only to a writable mount, and the sandbox must never have one. So the
    /// upload goes through a container that is never started, which gets `labels`.
    pub async fn fill(&self, engine: &Engine, image: &str, labels: Labels) -> Result<()> {
        const FAILURE: &str = "cannot copy the policy to the container engine";
        let Some(archive) = self.archive.clone() else { return Ok(()) };
        let writable = Mount { read_only: Some(false), ..self.mount() };
        let loader = ContainerCreateBody {
            image: Some(image.to_owned()),
            cmd: Some(vec![guard_binary::IN_SANDBOX.into()]),
            labels: Some(labels),
            host_config: Some(HostConfig {
                mounts: Some(vec![writable]),
                network_mode: Some("none".into()),
                ..Default::default()
            }),
            ..Default::default()
        };
        let loader = engine.api.create_container(None, loader).await.describe(FAILURE)?;
        let destination = UploadToContainerOptions { path: FILES_DIRECTORY.into(), ..Default::default() };
        let upload = engine.api.upload_to_container(&loader.id, Some(destination), bollard::body_full(archive));
        upload.await.describe(FAILURE)
    }

    /// The first container that names the volume creates it.
    pub fn mount(&self) -> Mount {
        let options =
            MountVolumeOptions { no_copy: Some(true), labels: Some(self.lease.labels()), ..Default::default() };
        Mount {
            typ: Some(MountType::VOLUME),
            source: Some(self.lease.name().to_owned()),
            target: Some(FILES_DIRECTORY.into()),
            read_only: Some(true),
            volume_options: Some(options),
            ..Default::default()
        }
    }

    pub fn keep_warm(self) {
        self.lease.keep_warm();
    }
}
