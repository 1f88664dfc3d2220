//! Everything about a launch, as data. `--dry-run` prints it and a launch executes it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use nix::unistd::{getegid, geteuid};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_base::workspace::Workspace;
use scc_protocol::policy::{HostPattern, NetworkMode, Policy};
use serde::Serialize;

use super::egress::{self, Upstream};
use super::image::{Image, ImageSources};
use super::mount::{HOME, Mount, SandboxFile};
use super::path_map::PathMap;
use super::search_path::SearchPath;
use super::tools::Tool;

/// Variables that only say how to present things, or who the user is to git.
const PERSONAL_VARIABLES: [&str; 7] = [
    "COLORTERM",
    "NO_COLOR",
    "TZ",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_NAME",
];

/// A finished draft. It can be read as one, and nothing can change it.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct LaunchPlan(PlanDraft);

impl LaunchPlan {
    pub fn new(draft: PlanDraft) -> Self {
        Self(draft)
    }
}

impl Deref for LaunchPlan {
    type Target = PlanDraft;

    fn deref(&self) -> &PlanDraft {
        &self.0
    }
}

/// What each feature adds its part to. The engine takes only a [`LaunchPlan`].
#[derive(Debug, Serialize)]
pub struct PlanDraft {
    pub workspace_root: PathBuf,
    pub container_workdir: PathBuf,
    pub command: Vec<String>,
    pub user: User,
    pub limits: Limits,
    #[serde(skip)]
    pub image_sources: ImageSources,
    /// The agent and the toolchains.
    pub tools: Vec<Tool>,
    pub search_path: SearchPath,
    /// Of two mounts at one path, the later counts.
    pub mounts: Vec<Mount>,
    #[serde(serialize_with = "paths_only")]
    pub files: Vec<SandboxFile>,
    /// Set on the container, where the engine shows it to anyone who asks. Never a secret.
    pub environment: BTreeMap<String, String>,
    /// Copied from `scc`'s own environment to the command's alone.
    pub passed_variables: BTreeSet<String>,
    /// The same, for values that are put together from such variables.
    pub passed_values: Vec<PassedValue>,
    /// What the guard enforces. Its network section is also what the proxy enforces.
    pub policy: Policy,
    /// The engine's network that leads out.
    pub uplink: String,
    /// The company's proxy, which the sidecar goes through.
    #[serde(skip)]
    pub upstream: Option<Upstream>,
    /// On the host's loopback.
    pub published_ports: Vec<PublishedPort>,
    /// What `scc list` shows as running here: a provider's id, or a program.
    #[serde(skip)]
    pub title: String,
    /// Tells this user's sandboxes from others on the engine.
    #[serde(skip)]
    pub(super) state_directory: PathBuf,
    #[serde(skip)]
    path_map: Option<PathMap>,
}

/// Who the sandbox's processes run as, and so who owns the files that they create.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Limits {
    pub memory_mb: u32,
    /// Threads count too.
    pub processes: u32,
}

/// A port on the host's loopback, and the one in the sandbox that it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct PublishedPort {
    pub host: u16,
    pub sandbox: u16,
}

/// A variable whose value holds those of some of the host's, and so may be a secret.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct PassedValue {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub value: String,
    /// The assignment as it was written, which only names the host's variables.
    pub shown: String,
}

impl fmt::Debug for PassedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl PlanDraft {
    /// A sandbox that holds the workspace and nothing else, and has no command yet.
    pub fn new(
        paths: &Paths,
        workspace: &Workspace,
        policy: Policy,
        limits: Limits,
    ) -> Result<Self> {
        if workspace.entry().to_str().is_none() {
            let message = format!("cannot mount `{}`", workspace.entry().display());
            let error =
                Error::new(Kind::Validation, message).cause("the engine takes only UTF-8 paths");
            return Err(error.hint("rename the directory"));
        }
        Ok(Self {
            workspace_root: workspace.root().to_owned(),
            container_workdir: workspace.entry().to_owned(),
            user: User::for_workspace(workspace.root())?,
            mounts: vec![Mount::writable(workspace.root())],
            ..Self::without_workspace(paths, policy, limits)
        })
    }

    /// A sandbox that holds nothing of the host's. Its home stands in for a workspace.
    pub fn without_workspace(paths: &Paths, policy: Policy, limits: Limits) -> Self {
        let mut environment = BTreeMap::from(
            [("HOME", HOME), ("LANG", "C.UTF-8"), ("SHELL", "/bin/bash")]
                .map(|(name, value)| (name.into(), value.into())),
        );
        let upstream =
            (policy.network.mode != NetworkMode::LockedDownWeb).then(Upstream::from_environment);
        let upstream = upstream.and_then(|found| {
            found.unwrap_or_else(|error| {
                output::warn(error.with_hints());
                None
            })
        });
        match (policy.network.mode, &upstream) {
            (NetworkMode::WebEgressEnforced, _) => environment.extend(egress::proxy_variables()),
            (_, Some(upstream)) => environment.extend(egress::in_both_cases(upstream.variables())),
            (_, None) => {}
        }
        let path_map = PathMap::from_environment().unwrap_or_else(|error| {
            output::warn(format!("{error}; it is ignored"));
            None
        });
        let uplink = std::env::var("SCC_UPLINK_NETWORK")
            .ok()
            .filter(|name| !name.is_empty());
        Self {
            workspace_root: HOME.into(),
            container_workdir: HOME.into(),
            command: Vec::new(),
            user: User::current(),
            limits,
            image_sources: ImageSources::default(),
            tools: Vec::new(),
            search_path: SearchPath::default(),
            upstream,
            published_ports: Vec::new(),
            mounts: Vec::new(),
            files: Vec::new(),
            environment,
            passed_variables: PERSONAL_VARIABLES.map(String::from).into(),
            passed_values: Vec::new(),
            policy,
            uplink: uplink.unwrap_or_else(|| "bridge".into()),
            title: String::new(),
            state_directory: paths.state.clone(),
            path_map,
        }
    }

    /// Lets the proxy reach a host, unless it is blocked. An exact name with a port may be private.
    pub fn allow_host(&mut self, host: HostPattern) {
        if !self.policy.network.allowed_hosts.contains(&host) {
            self.policy.network_mut().allowed_hosts.push(host);
        }
    }

    pub fn image(&self) -> Image {
        Image::sandbox(&self.image_sources, self.user.uid, self.user.gid)
    }

    pub fn proxy_image(&self) -> Image {
        Image::proxy_from(&self.image_sources)
    }

    /// Where the engine finds a path that `scc` sees.
    pub fn mount_source(&self, path: &Path) -> PathBuf {
        self.path_map
            .as_ref()
            .and_then(|map| map.on_host(path))
            .unwrap_or_else(|| path.to_owned())
    }

    /// The values of the passed variables that are set.
    pub fn passed_environment(&self) -> BTreeMap<String, String> {
        let copied = self
            .passed_variables
            .iter()
            .filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)));
        self.passed_values
            .iter()
            .map(|it| (it.name.clone(), it.value.clone()))
            .chain(copied)
            .collect()
    }
}

/// What the guard reads.
pub fn policy_file(policy: &Policy) -> Result<Vec<u8>> {
    policy.to_json().map_err(|problem| {
        Error::new(Kind::Config, "the guard cannot load the policy").cause(problem)
    })
}

impl User {
    pub const ROOT: Self = Self { uid: 0, gid: 0 };

    pub fn current() -> Self {
        Self {
            uid: geteuid().as_raw(),
            gid: getegid().as_raw(),
        }
    }

    /// The user who runs `scc`. Root without capabilities could not write to another user's
    /// workspace, so it acts as that user.
    pub fn for_workspace(root: &Path) -> Result<Self> {
        let user = Self::current();
        let metadata = fs::metadata(root).cannot("inspect", root)?;
        Ok(if user.uid == 0 && metadata.uid() != 0 {
            Self {
                uid: metadata.uid(),
                gid: metadata.gid(),
            }
        } else {
            user
        })
    }
}

/// Managed settings can hold an MCP server's secrets.
fn paths_only<S: serde::Serializer>(
    files: &[SandboxFile],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().map(|file| file.path.to_string_lossy()))
}
