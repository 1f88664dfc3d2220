//! The organisation's file.

use std::path::PathBuf;
use std::time::Duration;

use scc_base::error::{Error, Kind, Result};
use scc_protocol::policy::HostPattern;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::environment::{EnvironmentLimits, PrebuiltImages};
use super::exception::Exception;
use super::map::Map;
use super::parse::{Document, Syntax, or_default};
use super::pattern::Pattern;
use super::plugin::{Name, PluginRef};
use super::provider::Provider;
use super::safety_net::SafetyNet;
use super::settings::{SessionSettings, Settings, Version, Within, with_settings};
use super::source::Source;
use super::toolchain::Mirror;

const MAX_TIMEOUT: Duration = Duration::from_hours(24);

pub type Marketplaces = Map<Name, Source>;

/// The policy that an organisation publishes for `scc`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an organisation config")]
pub struct OrgFile {
    /// A hint for editors.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    pub schema_version: Option<SchemaVersion>,
    /// Who publishes the file.
    pub organization: Option<OrganizationHeader>,
    /// With `kind` and `metadata`, an alternative to `schema_version` and `organization`.
    #[serde(rename = "apiVersion")]
    pub api_version: Option<ApiVersion>,
    pub kind: Option<OrgKind>,
    /// Who publishes the file, in the `apiVersion` form.
    pub metadata: Option<Metadata>,
    /// An older `scc` refuses the file.
    pub min_cli_version: Option<Version>,
    /// Where plugins come from, by name.
    pub marketplaces: Marketplaces,
    /// What holds for everyone, whatever a lower layer says.
    pub security: Security,
    /// What every team starts from.
    pub defaults: Defaults,
    /// Who may add what. If left out, everyone may, within the allow and block lists.
    pub delegation: Option<Delegation>,
    /// The teams.
    pub profiles: Map<String, Profile>,
    /// Denials that the organisation lifts for a time.
    pub exceptions: Vec<Exception>,
    /// Read, and without effect.
    pub governed_artifacts: Option<Map<String, Value>>,
    /// Read, and without effect.
    pub stats: Option<Map<String, Value>>,
}

impl OrgFile {
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let document = Document::decode(name, bytes, Syntax::Json)?;
        // A file for a newer scc may well hold keys that this one does not know, so say that first.
        let file: Self = document.parse_settings().or_else(|error| {
            let needs = document
                .parse::<Needs>()
                .ok()
                .and_then(|needs| needs.min_cli_version);
            require_version(name, needs.as_ref()).and(Err(error))
        })?;
        require_version(name, file.min_cli_version.as_ref())?;
        if file.organization().is_none() && document.parse::<Map<String, IgnoredAny>>()?.is_empty()
        {
            return Err(document.error_at(&[], "it holds no policy"));
        }
        match file.inconsistency() {
            Some((key, problem)) => Err(document.error_at(&key, &problem)),
            None => Ok(file),
        }
    }

    /// `None` for a file that holds only policy.
    pub fn organization(&self) -> Option<Organization> {
        let classic = self.organization.as_ref().map(|it| Organization {
            name: it.name.clone(),
            id: Some(it.id.clone()),
        });
        classic.or_else(|| {
            self.metadata.as_ref().map(|it| Organization {
                name: it.name.clone(),
                id: None,
            })
        })
    }

    pub fn default_profile(&self) -> Option<&str> {
        self.organization.as_ref()?.default_profile.as_deref()
    }

    /// The first key that contradicts another, and what is wrong with it.
    fn inconsistency(&self) -> Option<(Vec<&str>, String)> {
        let at = |key: &[&'static str], problem: &str| Some((key.to_vec(), problem.to_owned()));
        let manifest_header = [
            self.api_version.is_some(),
            self.kind.is_some(),
            self.metadata.is_some(),
        ];
        if manifest_header.contains(&true) && manifest_header.contains(&false) {
            return at(&[], "`apiVersion`, `kind` and `metadata` go together");
        }
        if self.metadata.is_none() && self.schema_version.is_some() != self.organization.is_some() {
            return at(&[], "`schema_version` and `organization` go together");
        }
        if self
            .organization()
            .is_some_and(|organization| organization.name.trim().is_empty())
        {
            return at(
                &[
                    if self.organization.is_some() {
                        "organization"
                    } else {
                        "metadata"
                    },
                    "name",
                ],
                "it is empty",
            );
        }
        let is_id = |id: &str| {
            !id.is_empty() && id.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
        };
        if self
            .organization
            .as_ref()
            .is_some_and(|organization| !is_id(&organization.id))
        {
            return at(
                &["organization", "id"],
                "use lower-case letters, digits and `-`",
            );
        }
        if self
            .default_profile()
            .is_some_and(|team| !self.profiles.contains_key(team))
        {
            return at(
                &["organization", "default_profile"],
                "it names no entry of `profiles`",
            );
        }
        if let Err(problem) = self.security.safety_net.check(&[&self.defaults.safety_net]) {
            return at(&["security", "safety_net"], &problem);
        }
        let of_defaults = self.inconsistent_layer(
            &["defaults"],
            &self.defaults.safety_net,
            &self.defaults.session,
        );
        of_defaults.or_else(|| {
            self.profiles
                .iter()
                .find_map(|(team, profile)| match profile.config_source {
                    Some(Source::Directory { .. }) => Some((
                        vec!["profiles", team, "config_source"],
                        "a team's file comes from `github`, `git` or `url`".into(),
                    )),
                    _ => self.inconsistent_layer(
                        &["profiles", team],
                        &profile.safety_net,
                        &profile.session,
                    ),
                })
        })
    }

    fn inconsistent_layer<'k>(
        &self,
        key: &[&'k str],
        safety_net: &SafetyNet,
        session: &SessionSettings,
    ) -> Option<(Vec<&'k str>, String)> {
        if session
            .timeout_hours
            .is_some_and(|hours| hours.duration() > MAX_TIMEOUT)
        {
            return Some((
                [key, &["session", "timeout_hours"]].concat(),
                "use at most 24, or leave it out for no limit".into(),
            ));
        }
        let problem = safety_net
            .check(&[&self.security.safety_net, &self.defaults.safety_net])
            .err()?;
        Some(([key, &["safety_net"]].concat(), problem))
    }
}

#[derive(Deserialize)]
struct Needs {
    min_cli_version: Option<Version>,
}

fn require_version(name: &str, needed: Option<&Version>) -> Result<()> {
    let own = Version::try_from(env!("CARGO_PKG_VERSION").to_owned())
        .expect("the crate's version is a version");
    match needed.filter(|needed| needed.is_newer_than(&own)) {
        Some(needed) => Err(Error::new(
            Kind::Config,
            format!("`{name}` needs scc {} or later", needed.as_str()),
        )
        .cause(format!(
            "that is its `min_cli_version`, and this is scc {}",
            own.as_str()
        ))
        .hint("upgrade scc")),
        None => Ok(()),
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub enum SchemaVersion {
    #[serde(rename = "1.0.0")]
    V1,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub enum ApiVersion {
    #[serde(rename = "scc.cli/v1")]
    V1,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub enum OrgKind {
    OrganizationConfig,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(expecting = "a `name` and an `id`")]
pub struct OrganizationHeader {
    /// Shown to developers.
    pub name: String,
    /// Lower-case letters, digits and `-`.
    pub id: String,
    /// Whom developers should ask about the policy.
    pub contact: Option<String>,
    /// The team of a developer who has chosen none.
    pub default_profile: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(expecting = "a `name`")]
pub struct Metadata {
    /// The organisation's name.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Organization {
    pub name: String,
    pub id: Option<String>,
}

impl Organization {
    pub fn unnamed() -> Self {
        Self {
            name: "unnamed organisation".into(),
            id: None,
        }
    }
}

/// Limits that no team, project, user or exception can lift.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "security settings, such as `blocked_plugins`"
)]
pub struct Security {
    /// Patterns for plugins that nobody may use.
    pub blocked_plugins: Vec<Pattern>,
    /// Matched against a server's name, address, host and command.
    pub blocked_mcp_servers: Vec<Pattern>,
    /// Hosts that are refused under every network policy.
    pub blocked_hosts: Vec<HostPattern>,
    /// The only hosts that a team, project or user may add. If left out, any that is not blocked.
    pub addable_hosts: Option<Vec<HostPattern>>,
    /// The agents that may run. If left out, all.
    pub allowed_providers: Option<Vec<Provider>>,
    /// Whether MCP servers may be programs in the sandbox.
    pub allow_stdio_mcp: bool,
    /// Directories that a stdio command must lie in. If empty, any.
    pub allowed_stdio_prefixes: Vec<PathBuf>,
    /// Set to false to forbid `--standalone`.
    pub allow_standalone: Option<bool>,
    /// Whether `--no-container` and `sclaude` may run. An organisation has to say so.
    pub allow_no_container: Option<bool>,
    /// Set to false to disregard developers' own exceptions.
    pub allow_local_exceptions: Option<bool>,
    /// What lower layers may put in `environment`.
    pub environment: EnvironmentLimits,
    /// Images to use instead of building them, each by digest.
    pub prebuilt_images: PrebuiltImages,
    /// The address of a mirror of conda-forge, from which toolchains come.
    pub conda_mirror: Option<Mirror>,
    /// The guard's policy for everyone.
    #[serde(deserialize_with = "or_default")]
    pub safety_net: SafetyNet,
}

impl From<&Security> for Settings {
    fn from(security: &Security) -> Self {
        Self {
            blocked_hosts: security.blocked_hosts.clone(),
            allowed_providers: security.allowed_providers.clone(),
            safety_net: security.safety_net.clone(),
            ..Self::default()
        }
    }
}

with_settings! {
    /// What everyone starts from.
    #[serde(default, deny_unknown_fields, expecting = "default settings, such as `network_policy`")]
    pub struct Defaults {
        /// Plugins for everyone. No lower layer can remove them.
        pub enabled_plugins: Vec<PluginRef>,
        /// Removes entries from `enabled_plugins` and from federated teams' lists.
        pub disabled_plugins: Vec<Pattern>,
        /// The plugins that lower layers may add. If left out, all; if empty, none.
        pub allowed_plugins: Option<Vec<Pattern>>,
        /// The MCP servers that lower layers may add, by host, address or command.
        pub allowed_mcp_servers: Option<Vec<Pattern>>,
        /// Marketplaces to fetch and register even when no plugin of theirs is enabled.
        pub extra_marketplaces: Vec<Name>,
        /// How long a fetched copy of this file is used before asking again.
        pub cache_ttl_hours: Option<Within<1, 168>>,
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`teams` or `projects`")]
pub struct Delegation {
    /// Which teams may add each kind of thing.
    pub teams: TeamDelegation,
    /// Whether projects and developers may add anything.
    pub projects: ProjectDelegation,
}

/// Patterns of the names of the teams that may add each kind of thing.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "lists of team names")]
pub struct TeamDelegation {
    /// Teams that may add plugins.
    pub allow_additional_plugins: Vec<Pattern>,
    /// Teams that may add MCP servers.
    pub allow_additional_mcp_servers: Vec<Pattern>,
    /// Teams that may add hosts.
    pub allow_additional_hosts: Vec<Pattern>,
    /// Teams that may add dev actions.
    pub allow_dev_environment_commands: Vec<Pattern>,
    /// An image, toolchains, set-up commands, packages, variables, private directories and ports.
    pub allow_environment: Vec<Pattern>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`inherit_team_delegation`")]
pub struct ProjectDelegation {
    /// Lets projects and users add what their team may, in teams that set `allow_project_overrides`.
    pub inherit_team_delegation: bool,
}

with_settings! {
    /// A team.
    #[serde(default, deny_unknown_fields, expecting = "a team's profile")]
    pub struct Profile {
        /// Shown by `scc team list`.
        pub description: Option<String>,
        /// Plugins that the team adds.
        pub additional_plugins: Vec<PluginRef>,
        /// Whether the team's projects may add anything.
        pub delegation: ProfileDelegation,
        /// Where the team keeps its own file, whose plugins replace `additional_plugins`.
        pub config_source: Option<Source>,
        /// Which marketplaces the team's own file may use.
        #[serde(deserialize_with = "or_default")]
        pub trust: TeamTrust,
        /// Read, and without effect.
        pub enabled_bundles: Vec<String>,
    }
}

impl Profile {
    pub fn description(&self) -> &str {
        self.description.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`allow_project_overrides`")]
pub struct ProfileDelegation {
    /// Whether this team's projects and users may add.
    pub allow_project_overrides: Option<bool>,
}

/// What a federated team's file may do.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "trust settings, such as `marketplace_source_patterns`"
)]
pub struct TeamTrust {
    /// Set to false to hide the organisation's marketplaces from the team.
    pub inherit_org_marketplaces: Option<bool>,
    /// Whether the team's file may define marketplaces.
    pub allow_additional_marketplaces: bool,
    /// Where the team's marketplaces may live, as in `github.com/acme/**`.
    pub marketplace_source_patterns: Vec<Pattern>,
}

impl TeamTrust {
    pub fn permits(&self, source: &Source) -> bool {
        let listed = |address: String| {
            self.marketplace_source_patterns
                .iter()
                .any(|it| it.matches_segments(&address))
        };
        source.address().is_some_and(listed)
    }
}
