//! Turns a plan into running containers, doing independent steps at the same time.

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use scc_base::error::Result;
use scc_protocol::policy::{NetworkMode, NetworkPolicy};

use super::container::{Container, Process};
use super::egress::{Denial, Egress, Proxy};
use super::engine::Engine;
use super::files::FilesVolume;
use super::fitted::FittedPlan;
use super::kept;
use super::lease::Lease;
use super::mount::{Mount, SandboxFile};
use super::path_map::PathMap;
use super::plan::LaunchPlan;
use super::specification::{self, Attachment};
use super::tools::Tool;

/// What one session holds in the engine. Dropping it makes all of that garbage.
pub struct Sandbox {
    engine: Engine,
    container: Container,
    lease: Lease,
    files: Option<FilesVolume>,
    egress: Option<(Egress, Proxy)>,
    has_new_volumes: bool,
}

impl Sandbox {
    /// Gives the sandbox its name. Nothing exists in the engine yet.
    pub fn reserve(engine: &Engine) -> Result<Self> {
        let lease = engine.leases.take("sandbox")?;
        let container = Container::named(engine, lease.name());
        Ok(Self {
            engine: engine.clone(),
            container,
            lease,
            files: None,
            egress: None,
            has_new_volumes: false,
        })
    }

    pub fn container(&self) -> &Container {
        &self.container
    }

    /// Whether a volume that the workspace keeps between sessions had to be created, and so is
    /// empty.
    pub fn has_new_volumes(&self) -> bool {
        self.has_new_volumes
    }

    /// Builds the images and installs the tools that the plan needs and the engine lacks. It is
    /// safe to cancel.
    pub async fn build_images(engine: &Engine, fitted: &FittedPlan<'_>) -> Result<()> {
        let plan = fitted.plan();
        let sandbox = fitted.image();
        let proxy = plan.proxy_image();
        let proxy = async {
            if needs_proxy(plan) {
                proxy.ensure(engine).await
            } else {
                Ok(())
            }
        };
        let tools = Tool::ensure_all(engine, &plan.tools, fitted.image_sources());
        tokio::try_join!(sandbox.ensure(engine), proxy, tools).map(drop)
    }

    /// Starts the containers and returns the streams of the guard's supervisor.
    /// `session_files` describe the host's services, which exist only once a session has begun.
    ///
    /// A failed step does not cancel the others: the engine would finish them anyway, possibly
    /// after the garbage collection that should remove what they make.
    pub async fn start(
        &mut self,
        fitted: &FittedPlan<'_>,
        session_files: &[SandboxFile],
        on_denial: impl Fn(Denial) + Send + 'static,
    ) -> Result<Process> {
        let engine = &self.engine;
        let plan = fitted.plan();
        for mount in &plan.mounts {
            if let Mount::Bind { path, .. } = mount {
                engine.require_outside(path)?;
            }
        }
        let files = FilesVolume::claim(engine, plan, session_files).await?;
        let egress = OptionFuture::from(needs_proxy(plan).then(|| Egress::claim(engine, plan)))
            .await
            .transpose()?;

        let image = fitted.image();
        let filled = files.fill(engine, &image, &self.lease).shared();
        let network = async {
            OptionFuture::from(egress.as_ref().map(Egress::create_network))
                .await
                .transpose()
        };
        let network = network.shared();
        let proxy = async {
            network.clone().await?;
            let start = egress
                .as_ref()
                .map(|egress| egress.start_proxy(plan, self.container.name(), on_denial));
            OptionFuture::from(start).await.transpose()
        };
        let create = async {
            let (created, image_path) = tokio::join!(
                kept::create_missing(engine, fitted, &self.lease),
                image.search_path(engine)
            );
            let has_new_volumes = created?;
            let image_path = image_path?;
            network.clone().await?;
            let attachment = match (&egress, plan.policy.network.mode) {
                (Some(egress), _) => Attachment::Internal(egress.network()),
                (None, NetworkMode::Open) => Attachment::Open(&plan.uplink),
                (None, _) if engine.has_slow_network_setup() => {
                    filled.clone().await?;
                    Attachment::Skipped {
                        hosts: files.hosts_on_engine(engine).await?,
                    }
                }
                (None, _) => Attachment::None,
            };
            let created = self
                .container
                .create(specification::sandbox(
                    fitted,
                    image_path.as_deref(),
                    attachment,
                    files.mount(),
                    &self.lease,
                ))
                .await;
            created.map_err(|error| {
                match error.to_string().contains("source path does not exist") {
                    true => error.hint(PathMap::hint(
                        plan.mounts
                            .first()
                            .map_or(&plan.workspace_root, Mount::target),
                    )),
                    false => error,
                }
            })?;
            self.container
                .attach()
                .await
                .map(|supervisor| (supervisor, has_new_volumes))
        };
        let supervisor = async {
            let (filled, supervisor) = tokio::join!(filled.clone(), create);
            let supervisor = filled.and(supervisor)?;
            self.container.start().await.map(|()| supervisor)
        };
        let (proxy, supervisor) = tokio::join!(proxy, supervisor);
        let proxy = proxy?;
        let (supervisor, has_new_volumes) = supervisor?;

        drop((network, filled));
        self.has_new_volumes = has_new_volumes;
        self.files = Some(files);
        self.egress = egress.zip(proxy);
        Ok(supervisor)
    }

    /// Returns once the proxy, if there is one, follows the new rules. Open tunnels stay.
    pub async fn reconfigure_proxy(&self, policy: &NetworkPolicy) -> Result<()> {
        OptionFuture::from(
            self.egress
                .as_ref()
                .map(|(_, proxy)| proxy.reconfigure(policy)),
        )
        .await
        .unwrap_or(Ok(()))
    }

    /// Ends the proxy after its last denial is reported. With `keep_warm`, what holds nothing of
    /// this session is left for the next launch.
    pub async fn close(self, keep_warm: bool) {
        if let Some((egress, proxy)) = self.egress {
            let is_reusable = egress.stop_proxy(proxy).await;
            if keep_warm && is_reusable {
                egress.keep_warm();
            }
        }
        if keep_warm && let Some(files) = self.files {
            files.keep_warm();
        }
    }
}

fn needs_proxy(plan: &LaunchPlan) -> bool {
    plan.policy.network.mode == NetworkMode::WebEgressEnforced
}
