//! The errors and warnings about a file that parses, for an admin to see before publishing it.

use std::path::Path;

use scc_base::error::{Error, Result};
use scc_protocol::policy::NetworkMode;
use scc_rules::examples;

use super::effective::{EffectiveConfig, Team, TeamSource};
use super::findings::{Denial, Layer, Target};
use super::format::{DevActionKind, OFFICIAL_MARKETPLACE, OrgFile, PluginId, TeamFile, UserFile};
use super::load::profile;
use super::resolve::{Inputs, TeamInput, delegated_teams, resolve};

/// Errors are places where the file contradicts itself. A launch still honours the stricter side.
#[derive(Debug, Default)]
pub struct Review {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

/// What a member of the team gets, before any project or personal setting.
pub fn baseline(
    org: &OrgFile,
    team: Option<&str>,
    file: Option<&TeamFile>,
) -> Result<EffectiveConfig> {
    let user = UserFile::default();
    let team = team.map(|name| Team {
        name: name.into(),
        source: TeamSource::Cli,
    });
    let team = team.as_ref().map(|team| {
        profile(org, &team.name).map(|profile| TeamInput {
            team,
            profile,
            file,
        })
    });
    resolve(&Inputs {
        org: Some(org),
        team: team.transpose()?,
        ..Inputs::new(Path::new("/"), &user)
    })
}

impl Review {
    pub fn of_org(org: &OrgFile) -> Self {
        let mut review = Self::default();
        review.surprises(org);
        review.layer(org, None, None);
        org.profiles
            .keys()
            .for_each(|team| review.layer(org, Some(team), None));
        review
    }

    pub fn of_team(org: &OrgFile, team: &str, file: Option<&TeamFile>) -> Self {
        let mut review = Self::default();
        review.layer(org, Some(team), file);
        review
    }

    pub fn of_failure(error: &Error) -> Self {
        Self {
            errors: vec![error.with_hints()],
            warnings: Vec::new(),
        }
    }

    fn surprises(&mut self, org: &OrgFile) {
        let mut warn_if = |surprising: bool, text: &str| {
            self.warnings.extend(surprising.then(|| text.to_owned()))
        };
        warn_if(
            org.organization().is_none(),
            "the file names no organisation: add `schema_version` and `organization`",
        );
        warn_if(
            org.defaults.network_policy.is_none(),
            "no network policy is set in `defaults.network_policy`: sandboxes reach only their model, \
             and a team or a developer can choose `open`",
        );
        warn_if(
            org.defaults.network_policy == Some(NetworkMode::WebEgressEnforced)
                && org.delegation.is_none()
                && org.security.addable_hosts.is_none(),
            "any team or developer can allow more hosts: limit that with `security.addable_hosts` or `delegation`",
        );
        for name in org
            .defaults
            .extra_marketplaces
            .iter()
            .filter(|name| !org.marketplaces.contains_key(*name))
        {
            self.warnings.push(format!(
                "`defaults.extra_marketplaces` names `{name}`, which is not defined"
            ));
        }
        let Some(delegation) = &org.delegation else {
            return;
        };
        for target in [
            Target::Plugin,
            Target::McpServer,
            Target::Host,
            Target::DevAction(DevActionKind::Command),
        ] {
            let (key, patterns) = delegated_teams(&delegation.teams, target);
            for pattern in patterns
                .iter()
                .filter(|pattern| !org.profiles.keys().any(|team| pattern.matches(team)))
            {
                self.warnings.push(format!(
                    "`{pattern}` in `{key}` matches no team; that list holds team names"
                ));
            }
        }
    }

    /// Reviews what the defaults, or one team, bring to the result.
    fn layer(&mut self, org: &OrgFile, team: Option<&str>, file: Option<&TeamFile>) {
        let config = match baseline(org, team, file) {
            Ok(config) => config,
            Err(error) => return self.errors.push(error.to_string()),
        };
        let own = |layer: &Layer| matches!(layer, Layer::Team(_)) == team.is_some();
        let who = team.map_or("`defaults`".into(), |team| format!("team `{team}`"));

        self.errors.extend(
            config
                .findings
                .blocked
                .iter()
                .filter(|it| own(&it.requested_by))
                .map(ToString::to_string),
        );
        for failure in config
            .guard_policy()
            .custom_rules
            .iter()
            .flat_map(examples::failures)
        {
            // Each team has the organisation's rules too.
            if !self.errors.contains(&failure) {
                self.errors.push(failure);
            }
        }
        for denied in config
            .findings
            .denied
            .iter()
            .filter(|it| own(&it.requested_by))
        {
            let list = if denied.reason == Denial::AmbiguousPlugin {
                &mut self.errors
            } else {
                &mut self.warnings
            };
            list.push(denied.to_string());
        }
        self.warnings.extend(
            config
                .findings
                .ignored
                .iter()
                .filter(|it| own(&it.source))
                .map(ToString::to_string),
        );

        for id in config
            .plugins
            .iter()
            .filter(|plugin| own(&plugin.source))
            .map(|plugin| &plugin.value)
        {
            let implicit =
                *id == PluginId::built_in() || id.marketplace.as_str() == OFFICIAL_MARKETPLACE;
            if !implicit && !config.marketplaces.contains_key(&id.marketplace) {
                self.warnings.push(format!(
                    "{who} enables `{id}`, but no marketplace `{}` is defined",
                    id.marketplace
                ));
            }
        }
        if let Some(why) = why_no_model(&config) {
            self.warnings
                .push(format!("{who} cannot reach its model: {why}"));
        }
        if own(&config.session.timeout_hours.source)
            && let Some(hours) = config.session.timeout_hours.value
        {
            self.warnings.push(format!(
                "the session timeout of {who} is enforced: sandboxes stop after {hours}"
            ));
        }
        for warning in config
            .inert_keys
            .iter()
            .map(|key| format!("{key} is read but has no effect"))
        {
            self.warnings
                .extend((!self.warnings.contains(&warning)).then_some(warning));
        }
    }
}

fn why_no_model(config: &EffectiveConfig) -> Option<String> {
    let network = config.guard_policy().network.clone();
    let providers = &config.allowed_providers.value;
    if network.mode == NetworkMode::LockedDownWeb {
        Some(format!("its network policy is `{}`", network.mode))
    } else if providers.is_empty() {
        Some("`allowed_providers` leaves it none".into())
    } else {
        providers
            .iter()
            .all(|it| network.blocks(it.api_host(), 443))
            .then(|| "`blocked_hosts` covers its providers".into())
    }
}
