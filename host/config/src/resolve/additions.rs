//! Plugins, MCP servers, hosts and dev actions: what the layers add, and what keeps each out.

use std::collections::HashSet;

use scc_protocol::policy::{HostPattern, NetworkMode};
use serde_json::json;

use super::stack::{ConfigLayer, Inputs, TrustLevel};
use super::values::unless_approved;
use crate::blocks::Blocks;
use crate::findings::{
    Blocked, Decision, Denial, Denied, Findings, Ignored, Layer, Sourced, Target,
};
use crate::format::{DevAction, Exception, McpServer, Pattern, PluginId, PluginRef};

pub(super) struct Additions<'a> {
    pub inputs: &'a Inputs<'a>,
    pub layers: &'a [ConfigLayer<'a>],
    pub blocks: &'a Blocks,
    pub network: &'a Sourced<NetworkMode>,
    pub exceptions: &'a [Exception],
    pub findings: &'a mut Findings,
}

pub(super) enum Refusal {
    Block(Sourced<String>),
    Deny(Denial),
}

/// Whether an item is admitted, perhaps by an exception, or refused.
pub(super) type Outcome<'a> = Result<Option<&'a Exception>, Refusal>;

pub(super) fn unless_blocked(rule: Option<Sourced<String>>) -> Result<(), Refusal> {
    rule.map_or(Ok(()), |rule| Err(Refusal::Block(rule)))
}

pub(super) fn unless_denied(denial: Option<Denial>) -> Result<(), Refusal> {
    denial.map_or(Ok(()), |denial| Err(Refusal::Deny(denial)))
}

impl<'a> Additions<'a> {
    pub fn plugins(&mut self) -> Vec<Sourced<PluginId>> {
        let mut accepted: Vec<Sourced<PluginId>> = Vec::new();
        let mut seen = HashSet::new();
        for layer in self.layers {
            for written in layer.plugins {
                let Some(id) = self.normalised(layer, written) else {
                    continue;
                };
                let folded = id.to_string().to_lowercase();
                if seen.contains(&folded)
                    || (self.blocks.plugin(&id).is_none() && self.is_disabled(layer, &id))
                {
                    continue;
                }
                let outcome = self.judge_plugin(layer, &id);
                seen.extend(outcome.is_ok().then_some(folded));
                accepted.extend(self.record(layer, Target::Plugin, id.to_string(), id, outcome));
            }
        }
        self.note_ineffective_removals(&accepted);
        accepted
    }

    fn normalised(&mut self, layer: &ConfigLayer<'_>, written: &PluginRef) -> Option<PluginId> {
        let id = written.normalise(self.inputs.marketplaces().keys());
        if id.is_none() {
            self.record(
                layer,
                Target::Plugin,
                written.name.to_string(),
                (),
                Err(Refusal::Deny(Denial::AmbiguousPlugin)),
            );
        }
        id
    }

    fn is_disabled(&self, layer: &ConfigLayer<'_>, id: &PluginId) -> bool {
        let by_authority = || {
            id.first_match(&self.inputs.defaults().disabled_plugins)
                .is_some()
        };
        match (&layer.source, self.inputs.team.and_then(|team| team.file)) {
            _ if layer.trust_level == TrustLevel::Authority => by_authority(),
            (Layer::Team(_), Some(file)) => {
                by_authority() || id.first_match(&file.disabled_plugins).is_some()
            }
            (Layer::User, _) => id
                .first_match(&self.inputs.user.defaults.disabled_plugins)
                .is_some(),
            _ => false,
        }
    }

    /// A lower layer's `disabled_plugins` does not reach what others have enabled.
    fn note_ineffective_removals(&mut self, accepted: &[Sourced<PluginId>]) {
        let of_team = self.inputs.team.and_then(|it| {
            Some((
                Layer::Team(it.team.name.clone()),
                &it.file?.disabled_plugins,
            ))
        });
        let of_user = self
            .inputs
            .org
            .map(|_| (Layer::User, &self.inputs.user.defaults.disabled_plugins));
        for (source, patterns) in of_team.into_iter().chain(of_user) {
            for plugin in accepted
                .iter()
                .filter(|plugin| plugin.value.first_match(patterns).is_some())
            {
                self.findings.ignored.push(Ignored {
                    field: format!("plugins.{}", plugin.value),
                    requested_value: json!("disabled"),
                    effective_value: json!("enabled"),
                    source: source.clone(),
                    reason: Denial::AlreadySet(plugin.source.clone()),
                });
            }
        }
    }

    /// A project's plugin needs no approval: it comes from a marketplace that a higher layer chose,
    /// runs inside the sandbox, and opens no host.
    fn judge_plugin(&self, layer: &ConfigLayer<'_>, id: &PluginId) -> Outcome<'a> {
        unless_blocked(self.blocks.plugin(id))?;
        if layer.trust_level == TrustLevel::Authority {
            return Ok(None);
        }
        unless_denied(self.inputs.hides(id).then_some(Denial::HiddenMarketplace))?;
        let unlisted = self
            .inputs
            .defaults()
            .allowed_plugins
            .as_ref()
            .is_some_and(|list| id.first_match(list).is_none());
        let denial = self.inputs.undelegated(layer, Target::Plugin);
        let denial = denial.or(unlisted.then_some(Denial::NotListed("defaults.allowed_plugins")));
        self.unless_excepted(denial, |exception| {
            id.first_match(&exception.allow.plugins).is_some()
        })
    }

    pub fn mcp_servers(&mut self) -> Vec<Sourced<McpServer>> {
        let mut accepted: Vec<Sourced<McpServer>> = Vec::new();
        for layer in self.current_layers() {
            for server in &layer.settings.additional_mcp_servers {
                let outcome = match accepted
                    .iter()
                    .find(|it| it.value.name.eq_ignore_ascii_case(&server.name))
                {
                    Some(first) if first.value == *server => continue,
                    Some(first) => Err(Refusal::Deny(Denial::AlreadySet(first.source.clone()))),
                    None => self.judge_server(layer, server),
                };
                accepted.extend(self.record(
                    layer,
                    Target::McpServer,
                    server.name.clone(),
                    server.clone(),
                    outcome,
                ));
            }
        }
        accepted
    }

    fn judge_server(&self, layer: &ConfigLayer<'_>, server: &McpServer) -> Outcome<'a> {
        unless_blocked(self.blocks.mcp_server(server))?;
        let mut exception = None;
        if layer.trust_level != TrustLevel::Authority {
            let denial = self.inputs.undelegated(layer, Target::McpServer);
            let denial = denial.or((!self.is_listed(server))
                .then_some(Denial::NotListed("defaults.allowed_mcp_servers")));
            exception = self.unless_excepted(denial, |it| self.is_excepted(server, it))?;
        }
        if let Some(host) = server.host() {
            unless_blocked(self.host_block(layer, host))?;
            unless_blocked(self.lockdown())?;
        }
        unless_blocked(self.blocks.stdio(server))?;
        unless_denied(unless_approved(layer))?;
        Ok(exception)
    }

    fn is_listed(&self, server: &McpServer) -> bool {
        self.inputs
            .defaults()
            .allowed_mcp_servers
            .as_ref()
            .is_none_or(|list| self.admin_means(server, list))
    }

    /// A developer's own exception is about a server that they have just seen denied, by its name.
    fn is_excepted(&self, server: &McpServer, exception: &Exception) -> bool {
        let patterns = &exception.allow.mcp_servers;
        let is_the_admins = self
            .inputs
            .org
            .is_some_and(|org| org.exceptions.iter().any(|it| it.id == exception.id));
        if is_the_admins {
            self.admin_means(server, patterns)
        } else {
            server.first_match(patterns).is_some()
        }
    }

    /// A name counts only where the admin wrote it: in a profile of the organisation's own file.
    fn admin_means(&self, server: &McpServer, patterns: &[Pattern]) -> bool {
        let in_org_file = self
            .inputs
            .team
            .is_some_and(|team| team.profile.additional_mcp_servers.contains(server));
        let name_counts = in_org_file && !server.name.contains('.');
        patterns
            .iter()
            .any(|it| server.is_at(it) || (name_counts && it.matches(&server.name)))
    }

    pub fn hosts(&mut self, servers: &[Sourced<McpServer>]) -> Vec<Sourced<HostPattern>> {
        let mut accepted: Vec<Sourced<HostPattern>> = Vec::new();
        if self.lockdown().is_some() {
            return accepted;
        }
        let mut seen = HashSet::new();
        for layer in self.current_layers() {
            for host in &layer.settings.allowed_hosts {
                if seen.contains(host) {
                    continue;
                }
                let outcome = unless_blocked(self.host_block(layer, host))
                    .and_then(|()| unless_denied(self.inputs.undelegated(layer, Target::Host)))
                    .and_then(|()| unless_denied(unless_approved(layer)));
                seen.extend(outcome.is_ok().then_some(host));
                accepted.extend(self.record(
                    layer,
                    Target::Host,
                    host.to_string(),
                    host.clone(),
                    outcome.map(|()| None),
                ));
            }
        }
        for Sourced {
            value: server,
            source,
        } in servers
        {
            let Some(host) = server.host().filter(|host| seen.insert(host)) else {
                continue;
            };
            self.decide(
                Target::Host,
                &host.to_string(),
                Some(format!("for the MCP server `{}`", server.name)),
                source,
            );
            accepted.push(Sourced {
                value: host.clone(),
                source: source.clone(),
            });
        }
        accepted
    }

    fn host_block(&self, layer: &ConfigLayer<'_>, host: &HostPattern) -> Option<Sourced<String>> {
        let outside = |addable: &Vec<HostPattern>| !addable.iter().any(|wider| wider.covers(host));
        let limit = self.blocks.first(|security| {
            security
                .addable_hosts
                .as_ref()
                .is_some_and(outside)
                .then(|| "addable_hosts".to_owned())
        });
        let limit = if layer.trust_level == TrustLevel::Authority {
            None
        } else {
            limit
        };
        self.blocks.host(host).or(limit)
    }

    fn lockdown(&self) -> Option<Sourced<String>> {
        let Sourced {
            value: mode,
            source,
        } = self.network;
        (*mode == NetworkMode::LockedDownWeb).then(|| Sourced {
            value: format!("network_policy={mode}"),
            source: source.clone(),
        })
    }

    pub fn dev_actions(&mut self) -> Vec<Sourced<DevAction>> {
        let mut accepted: Vec<Sourced<DevAction>> = Vec::new();
        for layer in self.current_layers() {
            for action in layer.settings.dev_environment.actions() {
                let target = Target::DevAction(action.kind);
                let first = accepted
                    .iter()
                    .find(|it| it.value.kind == action.kind && it.value.name == action.name);
                let denial = (self.inputs.undelegated(layer, target))
                    .or_else(|| first.map(|first| Denial::AlreadySet(first.source.clone())))
                    .or_else(|| unless_approved(layer));
                accepted.extend(self.record(
                    layer,
                    target,
                    action.name.clone(),
                    action,
                    unless_denied(denial).map(|()| None),
                ));
            }
        }
        accepted
    }

    pub(super) fn current_layers(&self) -> impl Iterator<Item = &'a ConfigLayer<'a>> + use<'a> {
        self.layers
            .iter()
            .filter(|layer| layer.trust_level != TrustLevel::Earlier)
    }

    fn unless_excepted(
        &self,
        denial: Option<Denial>,
        covers: impl Fn(&Exception) -> bool,
    ) -> Outcome<'a> {
        let Some(denial) = denial else {
            return Ok(None);
        };
        self.exceptions
            .iter()
            .find(|exception| covers(exception))
            .map(Some)
            .ok_or(Refusal::Deny(denial))
    }

    /// Notes the outcome, and returns the value if it is let in.
    pub(super) fn record<T>(
        &mut self,
        layer: &ConfigLayer<'_>,
        target_type: Target,
        item: String,
        value: T,
        outcome: Outcome<'_>,
    ) -> Option<Sourced<T>> {
        let requested_by = layer.source.clone();
        match outcome {
            Ok(exception) => {
                let note = exception.map(|it| format!("under the exception {}", it.id));
                self.findings.applied_exceptions.extend(exception.cloned());
                self.decide(target_type, &item, note, &requested_by);
                return Some(Sourced {
                    value,
                    source: requested_by,
                });
            }
            Err(Refusal::Block(Sourced {
                value: blocked_by,
                source,
            })) => {
                self.findings.blocked.push(Blocked {
                    item,
                    blocked_by,
                    source,
                    requested_by,
                    target_type,
                });
            }
            Err(Refusal::Deny(reason)) => self.findings.denied.push(Denied {
                item,
                requested_by,
                reason,
                target_type,
            }),
        }
        None
    }

    fn decide(&mut self, target: Target, item: &str, note: Option<String>, source: &Layer) {
        self.findings
            .decisions
            .push(Decision::new(target.field(), &item, source, note));
    }
}
