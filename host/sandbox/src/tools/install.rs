//! Fills a tool's volume, in a container that sees nothing of any project.

use std::collections::BTreeMap;

use bollard::models::{Mount, MountType, MountVolumeOptions};
use futures_util::future::try_join_all;
use scc_base::error::{Error, Kind, Result};
use scc_base::output;

use super::stored::remove_marker;
use super::{Tool, ToolSource};
use crate::container::{Container, Execution};
use crate::engine::Engine;
use crate::image::{COMPANY_HINT, Image, ImageSources, download_settings};
use crate::progress::Progress;
use crate::removal::remove_volume;
use crate::specification;
use crate::trust_store::host_certificates;

const INSTALL: &str = include_str!("../../../../images/tools/install.sh");
const FROM_WHEEL: &str = include_str!("../../../../images/tools/wheel.sh");
const FROM_CONDA: &str = include_str!("../../../../images/tools/conda.py");

/// Where a volume is filled if its files do not record their own path.
const STAGING_DIRECTORY: &str = "/opt/scc/new";
/// The exit code of `conda.py` for a package or a version that the channel lacks.
const UNAVAILABLE: u8 = 3;

/// The hashes of rattler's wheels for x86-64 and arm64. rattler verifies every other download, so
/// it must itself be verified here.
const RATTLER_HASHES: &[&str] = &[
    "6dfcae2273c57529c87c8a54c3a6cf3c4c0dcb152ce5ad1d912837acbaab40ba",
    "9a6310f18273e77d0710940b036b119d40587e9551baf9f60c96fad5491de030",
];

pub(super) fn scripts(source: &ToolSource) -> &'static [&'static str] {
    match source {
        ToolSource::Wheel { .. } => &[INSTALL, FROM_WHEEL],
        ToolSource::Image(_) => &[INSTALL],
        ToolSource::Conda(..) => &[INSTALL, FROM_CONDA],
    }
}

/// The conda project's own library for solving and installing packages.
fn rattler() -> Tool {
    Tool {
        name: "rattler".into(),
        title: "conda's installer".into(),
        directory: "/opt/scc/rattler".into(),
        source: ToolSource::Wheel {
            package: "py-rattler".into(),
            version: "0.30.2".into(),
            tree: ".".into(),
            hashes: RATTLER_HASHES,
        },
    }
}

impl Tool {
    /// Installs, side by side, those that the engine lacks. It is safe to cancel.
    pub async fn ensure_all(engine: &Engine, tools: &[Self], sources: &ImageSources) -> Result<()> {
        let missing = Self::missing(engine, tools).await?;
        output::debug(format_args!(
            "{} of {} tools have to be fetched",
            missing.len(),
            tools.len()
        ));
        if missing
            .iter()
            .any(|tool| matches!(tool.source, ToolSource::Conda(..)))
        {
            Box::pin(Self::ensure_all(engine, &[rattler()], sources)).await?;
        }
        let installs = missing.into_iter().map(|tool| async move {
            tool.install(engine, sources)
                .await
                .map_err(|error| error.within(format!("cannot get {}", tool.title)))
        });
        try_join_all(installs).await.map(drop)
    }

    /// The read-only mount for a sandbox.
    pub(crate) fn mount(&self) -> Mount {
        let options = MountVolumeOptions {
            no_copy: Some(true),
            labels: Some(self.labels()),
            ..Default::default()
        };
        Mount {
            typ: Some(MountType::VOLUME),
            source: Some(self.volume()),
            target: Some(self.directory.display().to_string()),
            read_only: Some(true),
            volume_options: Some(options),
            ..Default::default()
        }
    }

    async fn install(&self, engine: &Engine, sources: &ImageSources) -> Result<()> {
        let image = match &self.source {
            ToolSource::Image(reference) => Image::published("prebuilt", reference),
            _ => Image::base_from(sources),
        };
        image.ensure(engine).await?;
        // Someone may have removed the volume by hand, and left its marker.
        remove_marker(engine, &self.volume()).await?;

        let execution = self.installation();
        let target = execution.environment.get("TARGET").cloned();
        let mut mounts = vec![Mount {
            read_only: Some(false),
            target,
            ..self.mount()
        }];
        if matches!(self.source, ToolSource::Conda(..)) {
            mounts.push(rattler().mount());
        }
        let lease = engine.leases.take("install")?;
        let container = Container::named(engine, lease.name());
        container
            .create(specification::installer(&image, mounts, &lease))
            .await?;
        let _ends_the_container = container.attach().await?;
        container.start().await?;

        Progress::note(format!(
            "fetching {}; this happens once for all projects",
            self.title
        ));
        let mut progress = Progress::start(&self.title);
        let exit_code = container
            .follow(execution, host_certificates().as_bytes(), &mut progress)
            .await?;
        container.remove().await;
        if exit_code == Some(0) {
            return self.mark_complete(engine).await;
        }
        remove_volume(engine, &self.volume()).await?;
        Err(match exit_code {
            Some(UNAVAILABLE) => Error::new(Kind::Config, progress.last_lines())
                .hint("choose another in `environment.toolchains`, and run `scc trust` if that is in `.scc.yaml`"),
            _ => Error::new(Kind::Prerequisite, progress.last_lines()).hint(COMPANY_HINT),
        })
    }

    /// The engine shows an execution's variables to nobody, so a mirror's password is safe there.
    fn installation(&self) -> Execution {
        let mut environment = BTreeMap::from_iter(download_settings());
        let mut set = |name: &str, value: String| environment.insert(name.to_owned(), value);
        set("TARGET", STAGING_DIRECTORY.to_owned());
        let directory = self.directory.display().to_string();
        let filling = match &self.source {
            ToolSource::Wheel {
                package,
                version,
                tree,
                hashes,
            } => {
                let hashes: String = hashes
                    .iter()
                    .map(|hash| format!(" --hash=sha256:{hash}"))
                    .collect();
                [
                    "sh",
                    "-c",
                    FROM_WHEEL,
                    "wheel",
                    &format!("{package}=={version}{hashes}"),
                    tree,
                ]
                .map(String::from)
                .to_vec()
            }
            ToolSource::Image(_) => [
                "cp",
                "-RT",
                "--preserve=mode",
                &directory,
                STAGING_DIRECTORY,
            ]
            .map(String::from)
            .to_vec(),
            ToolSource::Conda(packages, channel) => {
                set("TARGET", directory);
                set("CHANNEL", channel.address());
                set("PYTHONPATH", rattler().directory.display().to_string());
                [
                    "python3",
                    "-c",
                    FROM_CONDA,
                    &serde_json::json!(packages).to_string(),
                ]
                .map(String::from)
                .to_vec()
            }
        };
        let argv = ["sh", "-c", INSTALL, "install"]
            .map(String::from)
            .into_iter()
            .chain(filling)
            .collect();
        Execution {
            argv,
            directory: Some("/".into()),
            environment,
        }
    }
}
