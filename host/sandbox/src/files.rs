//! The volume that brings the policy and the managed settings into a sandbox.
//!
//! It is filled through the engine's API, because the engine may not see `scc`'s own files.

use bollard::models::{Mount, MountType, MountVolumeOptions};
use bollard::query_parameters::UploadToContainerOptions;
use bytes::Bytes;
use scc_base::error::{Describe, Result};
use scc_base::store::digest;

use super::archive::Archive;
use super::engine::Engine;
use super::image::Image;
use super::lease::Lease;
use super::mount::{FILES_DIRECTORY, SandboxFile};
use super::plan::{LaunchPlan, policy_file};
use super::specification;

const HOSTS: &str = "hosts";

#[derive(Debug)]
pub struct FilesVolume {
    lease: Lease,
    /// What is still to be uploaded.
    archive: Option<Bytes>,
}

impl FilesVolume {
    /// Takes a warm volume only if it holds exactly the bytes that this launch would put there.
    pub async fn claim(
        engine: &Engine,
        plan: &LaunchPlan,
        session_files: &[SandboxFile],
    ) -> Result<Self> {
        let mut archive = Archive::new();
        for file in plan.files.iter().chain(session_files) {
            archive.add(&file.path, &file.content, file.executable)?;
        }
        archive.add("policy.json".as_ref(), &policy_file(&plan.policy)?, false)?;
        archive.add(
            HOSTS.as_ref(),
            specification::hosts_file().as_bytes(),
            false,
        )?;
        let archive = archive.finish()?;

        let kind = format!("files-{}", &digest(&archive)[..32]);
        if let Some(lease) = engine.leases.take_warm(&kind)
            && engine.api.inspect_volume(lease.name()).await.is_ok()
        {
            return Ok(Self {
                lease,
                archive: None,
            });
        }
        Ok(Self {
            lease: engine.leases.take(&kind)?,
            archive: Some(archive.into()),
        })
    }

    /// The engine writes only to a writable mount, and the sandbox must never have one. So the
    /// upload goes through a container that is never started, and goes with the `session`.
    pub async fn fill(&self, engine: &Engine, image: &Image, session: &Lease) -> Result<()> {
        const FAILURE: &str = "cannot copy the policy to the container engine";
        let Some(archive) = self.archive.clone() else {
            return Ok(());
        };
        let writable = Mount {
            read_only: Some(false),
            ..self.mount()
        };
        let loader = specification::volume_holder(image, writable, session);
        let loader = engine
            .api
            .create_container(None, loader)
            .await
            .describe(FAILURE)?;
        let destination = UploadToContainerOptions {
            path: FILES_DIRECTORY.into(),
            ..Default::default()
        };
        let upload = engine.api.upload_to_container(
            &loader.id,
            Some(destination),
            bollard::body_full(archive),
        );
        upload.await.describe(FAILURE)
    }

    /// Where the engine keeps the `hosts` file, once the volume is filled.
    pub async fn hosts_on_engine(&self, engine: &Engine) -> Result<String> {
        let volume = engine
            .api
            .inspect_volume(self.lease.name())
            .await
            .describe("cannot find the policy's volume")?;
        Ok(format!("{}/{HOSTS}", volume.mountpoint))
    }

    /// The first container that names the volume creates it.
    pub fn mount(&self) -> Mount {
        let options = MountVolumeOptions {
            no_copy: Some(true),
            labels: Some(self.lease.labels()),
            ..Default::default()
        };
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
