//! The connection to the container engine.

use std::collections::HashMap;
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bollard::errors::Error as EngineError;
use bollard::query_parameters::{RemoveContainerOptions, WaitContainerOptions};
use bollard::{ClientVersion, Docker};
use futures_util::StreamExt;
use nix::unistd::geteuid;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use scc_base::store::short_digest;

use super::lease::Leases;

const DOCKER_SOCKET: &str = "/var/run/docker.sock";
const PODMAN_SOCKET: &str = "podman/podman.sock";
const DOCKER_28: ClientVersion = ClientVersion {
    major_version: 1,
    minor_version: 48,
};
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Engine {
    pub(super) api: Docker,
    pub(super) leases: Leases,
    endpoint: String,
    directory: PathBuf,
}

/// What an engine says about itself.
pub struct About {
    pub product: String,
    pub version: String,
    pub system: String,
    pub kernel: String,
    pub runtime: String,
    pub is_rootless: bool,
}

impl Engine {
    /// Follows `DOCKER_HOST`, then the current Docker context, then Docker's socket, then Podman's.
    pub async fn connect() -> Result<Self> {
        let endpoint = bollard::context::resolve_host(&default_endpoint())
            .describe_as(Kind::Prerequisite, || {
                "cannot read the current Docker context".into()
            })?;
        let unreachable = |cause: &(dyn std::error::Error + 'static)| unreachable(&endpoint, cause);
        if !endpoint.starts_with("unix://") && std::env::var_os("DOCKER_TLS_VERIFY").is_some() {
            let message = format!("cannot reach the container engine at `{endpoint}` over TLS");
            return Err(Error::new(Kind::Prerequisite, message)
                .hint("set `DOCKER_HOST` to the engine's Unix socket"));
        }
        let api = Docker::connect_with_host(&endpoint).map_err(|error| unreachable(&error))?;
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, api.negotiate_version()).await;
        let api = answer
            .map_err(|error| unreachable(&error))?
            .map_err(|error| unreachable(&error))?;

        let directory = private_runtime_directory()?.join(short_digest(&endpoint));
        output::debug(format_args!(
            "the engine at {endpoint} speaks API {}",
            api.client_version()
        ));
        Ok(Self {
            api,
            leases: Leases::open(directory.join("leases"))?,
            endpoint,
            directory,
        })
    }

    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// Before Docker 28, a container's network set-up starts a second `dockerd`, even for the
    /// network `none`. That is half the time of a start.
    pub(super) fn has_slow_network_setup(&self) -> bool {
        self.api.client_version() < DOCKER_28
    }

    /// The file that this user's `scc` processes lock to take turns at `name` on this engine.
    pub(super) fn lock_path(&self, name: &str) -> PathBuf {
        self.directory.join(format!("{name}.lock"))
    }

    /// Fails if a mount of `directory` would hand the engine, or scc's locks, to the sandbox.
    pub(super) fn require_outside(&self, directory: &Path) -> Result<()> {
        let socket = self.endpoint.strip_prefix("unix://").map(Path::new);
        let mut sensitive = socket
            .into_iter()
            .chain([&*self.directory])
            .filter_map(|path| path.canonicalize().ok());
        match sensitive.find(|path| path.starts_with(directory) || directory.starts_with(path)) {
            None => Ok(()),
            Some(path) => Err(Error::new(
                Kind::Usage,
                format!("refusing to give an agent `{}`", directory.display()),
            )
            .cause(format!(
                "`{}` controls the container engine",
                path.display()
            ))),
        }
    }

    /// Kills and removes a container. Says whether it is gone.
    pub(super) async fn remove_container(&self, id: &str) -> bool {
        let options = RemoveContainerOptions {
            force: true,
            v: true,
            link: false,
        };
        match self
            .api
            .remove_container(id, Some(options))
            .await
            .map_err(|error| status(&error))
        {
            Ok(()) | Err(Some(404)) => true,
            // The engine is already removing it.
            Err(Some(409)) => {
                let removed = WaitContainerOptions {
                    condition: "removed".into(),
                };
                self.api.wait_container(id, Some(removed)).next().await;
                true
            }
            Err(_) => false,
        }
    }

    pub async fn about(&self) -> Result<About> {
        const FAILURE: &str = "cannot ask the container engine about itself";
        let (version, info) =
            tokio::try_join!(self.api.version(), self.api.info()).describe(FAILURE)?;
        let is_podman = version
            .components
            .iter()
            .flatten()
            .any(|component| component.name.contains("Podman"));
        Ok(About {
            product: if is_podman { "Podman" } else { "Docker" }.to_owned(),
            version: version.version.unwrap_or_default(),
            system: version.os.unwrap_or_default(),
            kernel: version.kernel_version.unwrap_or_default(),
            runtime: info.default_runtime.unwrap_or_default(),
            is_rootless: self.is_rootless().await?,
        })
    }

    /// Whether uid 0 in a container is the unprivileged user who runs `scc`.
    pub async fn is_rootless(&self) -> Result<bool> {
        if geteuid().is_root() {
            return Ok(false);
        }
        let info = self
            .api
            .info()
            .await
            .describe("cannot ask the container engine about itself")?;
        Ok(info
            .security_options
            .iter()
            .flatten()
            .any(|option| option == "name=rootless"))
    }
}

/// The first of the usual sockets that exists.
fn default_endpoint() -> String {
    let of_user = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let podman = of_user
        .into_iter()
        .chain(["/run".into()])
        .map(|directory| directory.join(PODMAN_SOCKET));
    let socket = [DOCKER_SOCKET.into()]
        .into_iter()
        .chain(podman)
        .find(|socket: &PathBuf| socket.exists());
    format!(
        "unix://{}",
        socket.unwrap_or_else(|| DOCKER_SOCKET.into()).display()
    )
}

/// Runs the engine's asynchronous calls from synchronous code.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build();
    let runtime = runtime.describe("cannot start scc's threads")?;
    let outcome = runtime.block_on(work);
    // A thread may still be blocked on a pipe that nobody reads.
    runtime.shutdown_background();
    outcome
}

pub(super) type Filters = Option<HashMap<String, Vec<String>>>;

/// Narrows one of the engine's listings.
pub(super) fn filter(key: &str, value: impl Into<String>) -> Filters {
    Some([(key.to_owned(), vec![value.into()])].into())
}

/// The HTTP status that the engine refused a request with.
pub(super) fn status(error: &EngineError) -> Option<u16> {
    match error {
        EngineError::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

fn unreachable(endpoint: &str, cause: &(dyn std::error::Error + 'static)) -> Error {
    let root_cause = std::iter::successors(Some(cause), |error| error.source())
        .last()
        .unwrap_or(cause);
    let denied = root_cause
        .downcast_ref::<std::io::Error>()
        .is_some_and(|io| io.kind() == ErrorKind::PermissionDenied);
    let fix = if denied {
        "join the `docker` group (`sudo usermod -aG docker $USER`), then log in again"
    } else {
        "install and start Docker (`sudo systemctl start docker`, or Docker Desktop), or set `DOCKER_HOST`"
    };
    Error::new(
        Kind::Prerequisite,
        format!("cannot reach the container engine at `{endpoint}`"),
    )
    .cause(root_cause)
    .hint(fix)
}

/// Containers and images belong to the engine, not to one `HOME`, so the locks on them cannot
/// live under it. Nor do they follow `TMPDIR`, which differs between a user's processes.
fn private_runtime_directory() -> Result<PathBuf> {
    let uid = geteuid().as_raw();
    let directory = PathBuf::from(format!("/tmp/scc-{uid}"));
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&directory)
        .cannot("create", &directory)?;
    let metadata = fs::symlink_metadata(&directory).cannot("inspect", &directory)?;
    if !metadata.is_dir() || metadata.uid() != uid || metadata.mode() & 0o077 != 0 {
        let message = format!(
            "`{}` is not a directory that only you can use",
            directory.display()
        );
        return Err(
            Error::new(Kind::Prerequisite, message).hint("remove it, and scc makes a new one")
        );
    }
    Ok(directory)
}
