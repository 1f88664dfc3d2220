//! The settings in force for one workspace, each with the layer that set it.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;

use scc_base::error::{Error, Kind, Result};
use scc_protocol::policy::{HostPattern, NetworkMode, NetworkPolicy, Policy};
use serde::Serialize;

use super::blocks::Blocks;
use super::findings::{Denied, Findings, Ignored, Sourced, Target};
use super::format::{
    Assignment, DevAction, DevActionKind, Exception, Hours, ImageReference, McpServer, Mirror,
    Name, Organization, PackageName, PathAddition, PinnedImage, PluginId, Provider, ProviderChoice,
    PublishedPort, RemoteAccess, SetupCommand, Source, TeamTrust, Threshold, Toolchain,
    VariableName, Version, WorkspacePath, nearest,
};

/// Only the resolver makes one, and nothing can change it afterwards. It reads as its [`Resolved`]
/// settings.
#[derive(Clone, Debug)]
pub struct EffectiveConfig(Resolved);

impl Deref for EffectiveConfig {
    type Target = Resolved;

    fn deref(&self) -> &Resolved {
        &self.0
    }
}

/// What an [`EffectiveConfig`] holds.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub workspace: PathBuf,
    /// `None` when the user's own config holds the authority.
    pub organization: Option<Organization>,
    pub team: Option<Team>,
    pub network: Sourced<NetworkMode>,
    /// The hosts of the MCP servers are among them; the provider's are not.
    pub allowed_hosts: Vec<Sourced<HostPattern>>,
    pub blocked_hosts: Vec<Sourced<HostPattern>>,
    pub allowed_providers: Sourced<Vec<Provider>>,
    pub selected_provider: Option<ProviderChoice>,
    pub agent_versions: BTreeMap<Provider, Sourced<Option<Version>>>,
    pub plugins: Vec<Sourced<PluginId>>,
    pub marketplaces: BTreeMap<Name, MarketplaceSource>,
    pub mcp_servers: Vec<Sourced<McpServer>>,
    pub dev_actions: Vec<Sourced<DevAction>>,
    pub session: Session,
    pub handoff: Handoff,
    pub allow_no_container: Sourced<bool>,
    pub sandbox: SandboxLimits,
    pub environment: Environment,
    pub checkpoints: Checkpoints,
    pub remotes: Remotes,
    pub carry_in: CarryIn,
    /// Those that are active and may apply.
    pub exceptions: Vec<Exception>,
    /// The security rules, for what only shows once a plugin has been fetched.
    pub blocks: Blocks,
    pub findings: Findings,
    /// Keys that the files hold and that change nothing.
    pub inert_keys: Vec<String>,
    pub(super) safety_net: Policy,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Team {
    pub name: String,
    pub source: TeamSource,
}

/// How the team was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum TeamSource {
    Cli,
    SelectedProfile,
    Workspace,
    DefaultProfile,
}

impl From<TeamSource> for &str {
    fn from(source: TeamSource) -> Self {
        match source {
            TeamSource::Cli => "cli",
            TeamSource::SelectedProfile => "selected_profile",
            TeamSource::Workspace => "workspace",
            TeamSource::DefaultProfile => "default_profile",
        }
    }
}

#[derive(Clone, Debug)]
pub struct MarketplaceSource {
    pub source: Source,
    /// Fetched even when none of its plugins is enabled.
    pub always: bool,
    /// For a team's own marketplace: the limits on where its plugins may live.
    pub trust: Option<TeamTrust>,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub timeout_hours: Sourced<Option<Hours>>,
    pub auto_resume: Sourced<Option<bool>>,
}

#[derive(Clone, Debug)]
pub struct Handoff {
    pub enabled: Sourced<bool>,
    pub automatic: Sourced<bool>,
    pub threshold: Sourced<Threshold>,
}

#[derive(Clone, Debug)]
pub struct SandboxLimits {
    pub memory_mb: Sourced<u32>,
    pub max_processes: Sourced<u32>,
}

impl SandboxLimits {
    pub const DEFAULT_MEMORY_MB: u32 = 8192;
    pub const DEFAULT_MAX_PROCESSES: u32 = 4096;
}

/// The sandbox's software, variables, masks and ports. The layer that set each value is in the
/// configuration's `findings`.
#[derive(Clone, Debug, Serialize)]
pub struct Environment {
    pub devcontainer: Option<WorkspacePath>,
    /// What the dev container asks for and a sandbox does not give, each with the reason.
    pub left_out: Vec<String>,
    #[serde(rename = "foundation")]
    pub base_image: Option<BaseImage>,
    /// Set if the base image is a Dockerfile.
    #[serde(skip)]
    pub build: Option<Build>,
    pub prebuilt: BTreeMap<&'static str, PinnedImage>,
    /// Of two that have a program of the same name, the first provides it.
    pub toolchains: Vec<Toolchain>,
    pub conda_mirror: Option<Mirror>,
    pub setup: Vec<SetupCommand>,
    pub packages: Vec<PackageName>,
    pub variables: Vec<VariableName>,
    pub values: Vec<Assignment>,
    pub search_path: Vec<PathAddition>,
    pub masked_paths: Vec<WorkspacePath>,
    pub private_directories: Vec<WorkspacePath>,
    pub ports: Vec<PublishedPort>,
    pub package_caches: Sourced<bool>,
}

impl Environment {
    /// Whether the image may have programs that scc's base image lacks.
    pub fn has_own_software(&self) -> bool {
        self.base_image.is_some() || !self.packages.is_empty()
    }

    /// Every variable of the developer's whose value reaches the sandbox.
    pub fn host_variables(&self) -> impl Iterator<Item = &VariableName> {
        self.variables
            .iter()
            .chain(self.values.iter().flat_map(Assignment::host_variables))
    }
}

/// A project's own image, made only from text that the developer has approved.
#[derive(Clone, Debug)]
pub struct Build {
    pub dockerfile: String,
    /// The whole context, by path.
    pub files: BTreeMap<String, String>,
    pub arguments: BTreeMap<String, String>,
    /// Whether its `BASE` argument is scc's base image. A dev container may mean another by that
    /// name.
    pub takes_base: bool,
}

/// The image or Dockerfile that a project uses in place of scc's own base image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BaseImage {
    Image(ImageReference),
    Dockerfile(WorkspacePath),
}

#[derive(Clone, Debug)]
pub struct Checkpoints {
    pub keep_days: Sourced<u64>,
    pub max_store_mb: Sourced<u64>,
    pub max_file_mb: Sourced<u64>,
}

#[derive(Clone, Debug)]
pub struct Remotes {
    pub access: Sourced<RemoteAccess>,
    pub allow_force_push: Sourced<bool>,
    pub allow_delete: Sourced<bool>,
    pub allow_tags: Sourced<bool>,
    pub allow_protected_branches: Sourced<bool>,
}

#[derive(Clone, Debug)]
pub struct CarryIn {
    pub instructions: Sourced<bool>,
    pub skills: Sourced<bool>,
    pub commands: Sourced<bool>,
    pub project_hooks: Sourced<bool>,
}

/// What a dry run says about the configuration.
#[derive(Clone, Debug, Serialize)]
pub struct DryRunFields {
    pub team: Option<String>,
    pub plugins: Vec<ResolvedPlugin>,
    pub mcp_servers: Vec<McpServer>,
    pub blocked_items: Vec<String>,
    pub denied_additions: Vec<Denied>,
    pub ignored_policy_changes: Vec<Ignored>,
    pub network_policy: NetworkMode,
    pub ready_to_start: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ResolvedPlugin {
    pub name: String,
    source: &'static str,
}

impl EffectiveConfig {
    pub(super) fn new(resolved: Resolved) -> Self {
        Self(resolved)
    }

    /// The guard's policy, without the hosts of a provider.
    pub fn guard_policy(&self) -> Policy {
        let hosts =
            |list: &[Sourced<HostPattern>]| list.iter().map(|host| host.value.clone()).collect();
        let mut policy = self.safety_net.clone();
        *policy.network_mut() = NetworkPolicy {
            mode: self.network.value,
            allowed_hosts: hosts(&self.allowed_hosts),
            blocked_hosts: hosts(&self.blocked_hosts),
        };
        policy.set_workspace(Some(self.workspace.clone()));
        policy.set_largest_kept_file(Some(
            self.checkpoints.max_file_mb.value.saturating_mul(1 << 20),
        ));
        policy
    }

    pub fn team_name(&self) -> Option<&str> {
        self.team.as_ref().map(|team| team.name.as_str())
    }

    /// `None` leaves the choice to `scc`.
    pub fn agent_version(&self, provider: Provider) -> Option<&str> {
        self.agent_versions
            .get(&provider)?
            .value
            .as_ref()
            .map(Version::as_str)
    }

    pub fn require_provider(&self, provider: Provider) -> Result<()> {
        let Sourced {
            value: allowed,
            source,
        } = &self.allowed_providers;
        if allowed.contains(&provider) {
            return Ok(());
        }
        let error = Error::new(
            Kind::Governance,
            format!("the provider `{provider}` is not allowed"),
        )
        .cause(format!("`allowed_providers` in {source} does not list it"));
        Err(allowed.iter().fold(error, |error, other| {
            error.hint(format!("pass `--provider {other}`"))
        }))
    }

    pub fn require_no_container_allowed(&self) -> Result<()> {
        let Sourced {
            value: false,
            source,
        } = &self.allow_no_container
        else {
            return Ok(());
        };
        Err(Error::new(
            Kind::Governance,
            "running an agent with no container is not allowed",
        )
        .cause(format!("`allow_no_container` in {source} is not true"))
        .hint("start it in a sandbox with `scc start`, or ask whoever keeps that policy"))
    }

    /// The action, or a governance error that says why there is none of that name.
    pub fn dev_action(&self, kind: DevActionKind, name: &str) -> Result<&DevAction> {
        let of_kind = || {
            self.dev_actions
                .iter()
                .map(|action| &action.value)
                .filter(|action| action.kind == kind)
        };
        of_kind().find(|action| action.name == name).ok_or_else(|| {
            let error = Error::new(
                Kind::Governance,
                format!("no {} `{name}` is allowed", kind.id().replace('_', " ")),
            );
            let denied = self
                .findings
                .denied
                .iter()
                .find(|it| it.target_type == Target::DevAction(kind) && it.item == name);
            match (
                denied,
                nearest(name, of_kind().map(|action| action.name.as_str())),
            ) {
                (Some(denied), _) => error.cause(&denied.reason),
                (None, Some(meant)) => error.hint(format!("did you mean `{meant}`?")),
                (None, None) => error.hint("run `scc dev status` to list the actions"),
            }
        })
    }

    /// The rule, if any, that keeps out an MCP server that a plugin bundles.
    pub fn bundled_server_block(&self, server: &McpServer) -> Option<Sourced<String>> {
        (self.blocks.mcp_server(server))
            .or_else(|| self.blocks.host(server.host()?))
            .or_else(|| self.blocks.bundled_stdio(server))
    }

    /// Sorted.
    pub fn plugin_ids(&self) -> Vec<String> {
        let mut ids: Vec<String> = self
            .plugins
            .iter()
            .map(|plugin| plugin.value.to_string())
            .collect();
        ids.sort();
        ids
    }

    pub fn dry_run_fields(&self) -> DryRunFields {
        let Findings {
            blocked,
            denied,
            ignored,
            ..
        } = &self.findings;
        DryRunFields {
            team: self.team_name().map(String::from),
            plugins: self
                .plugin_ids()
                .into_iter()
                .map(|name| ResolvedPlugin {
                    name,
                    source: "resolved",
                })
                .collect(),
            mcp_servers: self
                .mcp_servers
                .iter()
                .map(|server| server.value.clone())
                .collect(),
            blocked_items: blocked
                .iter()
                .map(|it| format!("{} (blocked by '{}')", it.item, it.blocked_by))
                .collect(),
            denied_additions: denied.clone(),
            ignored_policy_changes: ignored.clone(),
            network_policy: self.network.value,
            ready_to_start: blocked.is_empty(),
        }
    }
}
