//! The files as a stack of layers, highest authority first.

use std::path::Path;

use scc_protocol::policy::NetworkMode;

use crate::devcontainer::DevContainer;
use crate::effective::Team;
use crate::findings::{Denial, Layer, Target};
use crate::format::{
    Defaults, Delegation, Exception, HandoffSettings, Marketplaces, OrgFile, Pattern, PluginId,
    PluginRef, Profile, ProjectFile, Settings, TeamDelegation, TeamFile, Threshold, UserFile,
};
use crate::trust::ProjectFiles;

/// Everything that bears on a workspace, already read.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub workspace: &'a Path,
    pub org: Option<&'a OrgFile>,
    pub team: Option<TeamInput<'a>>,
    pub project: Option<&'a ProjectFile>,
    pub project_approved: bool,
    /// Earlier versions of the project's file, whose restrictions still hold.
    pub earlier_projects: &'a [ProjectFile],
    pub user: &'a UserFile,
    /// The developer's own, and the repository's if approved.
    pub local_exceptions: &'a [Exception],
    /// From the command line.
    pub network: Option<NetworkMode>,
    pub threshold: Option<Threshold>,
    pub no_container: bool,
    /// The project's files as they were approved. Without them, no image is built.
    pub approved: Option<&'a ProjectFiles>,
    /// The approved dev container, whose settings `project` already has.
    pub devcontainer: Option<&'a DevContainer>,
}

#[derive(Clone, Copy)]
pub struct TeamInput<'a> {
    pub team: &'a Team,
    pub profile: &'a Profile,
    pub file: Option<&'a TeamFile>,
}

/// What a layer may do to the settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TrustLevel {
    /// May set any value.
    Authority,
    /// Tightens, and adds what has been delegated to it.
    Delegate,
    /// Tightens. What would widen access waits for `scc trust`.
    Unapproved,
    /// An earlier version of the project's file. Only its restrictions count, and the rest is not
    /// reported.
    Earlier,
}

pub(super) struct ConfigLayer<'a> {
    pub source: Layer,
    pub trust_level: TrustLevel,
    pub settings: Settings,
    pub plugins: &'a [PluginRef],
}

impl<'a> Inputs<'a> {
    /// The layers as they would be with only the user's file.
    pub fn new(workspace: &'a Path, user: &'a UserFile) -> Self {
        Self {
            workspace,
            org: None,
            team: None,
            project: None,
            project_approved: false,
            earlier_projects: &[],
            user,
            local_exceptions: &[],
            network: None,
            threshold: None,
            no_container: false,
            approved: None,
            devcontainer: None,
        }
    }

    pub(super) fn defaults(&self) -> &'a Defaults {
        self.org.map_or(&self.user.defaults, |org| &org.defaults)
    }

    pub(super) fn marketplaces(&self) -> &'a Marketplaces {
        self.org
            .map_or(&self.user.marketplaces, |org| &org.marketplaces)
    }

    fn delegation(&self) -> Option<&'a Delegation> {
        self.org
            .map_or(&self.user.delegation, |org| &org.delegation)
            .as_ref()
    }

    pub(super) fn layers(&self) -> Vec<ConfigLayer<'a>> {
        let mut layers = Vec::new();
        let mut add = |source, trust_level, settings, plugins| {
            layers.push(ConfigLayer {
                source,
                trust_level,
                settings,
                plugins,
            })
        };
        let user = self.user;
        let defaults = self.defaults();
        let handoff = HandoffSettings {
            threshold: self.threshold,
            ..HandoffSettings::default()
        };
        let flag = Settings {
            network_policy: self.network,
            handoff,
            ..Settings::default()
        };

        if let Some(org) = self.org {
            add(
                Layer::OrgDefaults,
                TrustLevel::Authority,
                defaults.into(),
                &defaults.enabled_plugins[..],
            );
            add(
                Layer::OrgSecurity,
                TrustLevel::Authority,
                (&org.security).into(),
                &[],
            );
        } else {
            add(
                Layer::User,
                TrustLevel::Authority,
                defaults.into(),
                &defaults.enabled_plugins,
            );
            add(
                Layer::User,
                TrustLevel::Authority,
                (&user.security).into(),
                &[],
            );
            add(Layer::CommandLine, TrustLevel::Authority, flag.clone(), &[]);
        }
        if let Some(TeamInput {
            team,
            profile,
            file,
        }) = self.team
        {
            let layer = Layer::Team(team.name.clone());
            let inline = if profile.config_source.is_some() {
                &[]
            } else {
                &profile.additional_plugins[..]
            };
            add(layer.clone(), TrustLevel::Delegate, profile.into(), inline);
            if let Some(file) = file {
                add(
                    layer,
                    TrustLevel::Delegate,
                    file.into(),
                    &file.enabled_plugins,
                );
            }
        }
        if let Some(project) = self.project {
            let trust_level = if self.project_approved {
                TrustLevel::Delegate
            } else {
                TrustLevel::Unapproved
            };
            add(
                Layer::Project,
                trust_level,
                project.into(),
                &project.additional_plugins,
            );
        }
        for earlier in self.earlier_projects {
            add(
                Layer::EarlierProject,
                TrustLevel::Earlier,
                earlier.into(),
                &[],
            );
        }
        if self.org.is_some() {
            add(
                Layer::User,
                TrustLevel::Delegate,
                (&user.defaults).into(),
                &user.defaults.enabled_plugins,
            );
            add(
                Layer::User,
                TrustLevel::Delegate,
                (&user.security).into(),
                &[],
            );
            add(Layer::CommandLine, TrustLevel::Delegate, flag, &[]);
        }
        layers
    }

    /// Whether the plugin is in one of the organisation's marketplaces, and the team may not see
    /// those.
    pub(super) fn hides(&self, id: &PluginId) -> bool {
        self.team
            .is_some_and(|team| team.profile.trust.inherit_org_marketplaces == Some(false))
            && self.marketplaces().contains_key(&id.marketplace)
            && *id != PluginId::built_in()
    }

    /// Why this layer may not add this kind of thing, if so.
    pub(super) fn undelegated(&self, layer: &ConfigLayer<'_>, target: Target) -> Option<Denial> {
        match (&layer.source, target) {
            _ if layer.trust_level == TrustLevel::Authority => None,
            (Layer::Team(_), _) => self.team_may_not(target),
            (_, Target::DevAction(_)) => self
                .team_may_not(target)
                .or_else(|| self.projects_may_not()),
            // What a team was refused, its projects and developers are too. With no organisation
            // there is no team.
            _ => self
                .projects_may_not()
                .or_else(|| self.org.and(self.team_may_not(target))),
        }
    }

    fn team_may_not(&self, target: Target) -> Option<Denial> {
        let (key, teams) = delegated_teams(&self.delegation()?.teams, target);
        let name = self.team.map_or("", |input| &input.team.name);
        (!teams.iter().any(|pattern| pattern.matches(name))).then_some(Denial::NotDelegated(key))
    }

    pub(super) fn projects_may_not(&self) -> Option<Denial> {
        let of_org = self
            .delegation()
            .map(|delegation| delegation.projects.inherit_team_delegation);
        let of_team = self
            .team
            .and_then(|input| input.profile.delegation.allow_project_overrides);
        match (of_org, of_team) {
            (Some(false), _) => Some(Denial::NotDelegated(
                "delegation.projects.inherit_team_delegation",
            )),
            (None, None) | (_, Some(true)) => None,
            // With no organisation there is no team whose consent could be missing.
            _ => self
                .org
                .map(|_| Denial::NotDelegated("delegation.allow_project_overrides")),
        }
    }
}

/// The key that says which teams may add this kind of thing, and its patterns.
pub fn delegated_teams(teams: &TeamDelegation, target: Target) -> (&'static str, &[Pattern]) {
    match target {
        Target::Plugin | Target::Marketplace => (
            "delegation.teams.allow_additional_plugins",
            &teams.allow_additional_plugins,
        ),
        Target::McpServer => (
            "delegation.teams.allow_additional_mcp_servers",
            &teams.allow_additional_mcp_servers,
        ),
        Target::Environment(_) => (
            "delegation.teams.allow_environment",
            &teams.allow_environment,
        ),
        Target::Host => (
            "delegation.teams.allow_additional_hosts",
            &teams.allow_additional_hosts,
        ),
        Target::DevAction(_) => (
            "delegation.teams.allow_dev_environment_commands",
            &teams.allow_dev_environment_commands,
        ),
    }
}
