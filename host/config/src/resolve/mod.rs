//! The one resolver: files in, `EffectiveConfig` out. It reads and writes nothing.

mod additions;
mod build;
mod environment;
mod policy_size;
mod safety_net;
mod stack;
mod values;

use std::collections::BTreeMap;

use jiff::Timestamp;
use scc_protocol::policy::{HostPattern, NetworkMode};

pub use stack::{Inputs, TeamInput, delegated_teams};

use scc_base::error::{Error, Kind, Result};

use self::additions::Additions;
use self::build::approved_build;
use self::stack::{ConfigLayer, TrustLevel};
use self::values::Values;
use super::blocks::Blocks;
use super::effective::{
    CarryIn, Checkpoints, EffectiveConfig, Handoff, MarketplaceSource, Remotes, Resolved,
    SandboxLimits, Session,
};
use super::findings::{Denial, Denied, Findings, Ignored, Layer, Sourced, Target};
use super::format::{
    Exception, Hours, Name, Organization, PluginId, Provider, RemoteAccess, Threshold,
};

pub fn resolve(inputs: &Inputs<'_>) -> Result<EffectiveConfig> {
    let mut findings = Findings::default();
    let mut layers = inputs.layers();
    let dropped = drop_undelegated_session(inputs, &mut layers);
    let higher = PartialOrd::ge;
    let lower = PartialOrd::le;

    let mut v = Values {
        layers: &layers,
        findings: &mut findings,
    };
    let network = v.set_then_tighten(
        "network_policy",
        NetworkMode::default(),
        PartialOrd::ge,
        |s| s.network_policy,
    );
    let blocked_hosts = v.gather("blocked_hosts", |s| &s.blocked_hosts);
    let allowed_providers = v.narrow("allowed_providers", Provider::ALL.into(), |s| {
        s.allowed_providers.clone()
    });
    let agent_versions = Provider::ALL.map(|it| {
        (
            it,
            v.pin(&format!("agent_versions.{it}"), |s| {
                s.agent_versions.of(it).cloned()
            }),
        )
    });
    let session = Session {
        timeout_hours: v.tighten("session.timeout_hours", None, no_longer, |s| {
            s.session.timeout_hours.map(Some)
        }),
        auto_resume: v.prefer("session.auto_resume", |s| s.session.auto_resume),
    };
    let handoff = Handoff {
        enabled: v.tighten("handoff.enabled", true, lower, |s| s.handoff.enabled),
        automatic: v.tighten("handoff.automatic", true, lower, |s| s.handoff.automatic),
        threshold: v.set_then_tighten(
            "handoff.threshold",
            Threshold::DEFAULT,
            PartialOrd::le,
            |s| s.handoff.threshold,
        ),
    };
    let allow_no_container = allow_no_container(inputs);
    v.decide("allow_no_container", &allow_no_container);
    let sandbox = SandboxLimits {
        memory_mb: v.set_then_tighten(
            "sandbox.memory_mb",
            SandboxLimits::DEFAULT_MEMORY_MB,
            PartialOrd::le,
            |s| s.sandbox.memory_mb.map(u32::from),
        ),
        max_processes: v.set_then_tighten(
            "sandbox.max_processes",
            SandboxLimits::DEFAULT_MAX_PROCESSES,
            PartialOrd::le,
            |s| s.sandbox.max_processes.map(u32::from),
        ),
    };
    let checkpoints = Checkpoints {
        keep_days: v.tighten("checkpoints.keep_days", 14, higher, |s| {
            s.checkpoints.keep_days
        }),
        max_file_mb: v.tighten("checkpoints.max_file_mb", 50, higher, |s| {
            s.checkpoints.max_file_mb
        }),
        max_store_mb: v.tighten("checkpoints.max_store_mb", 10_240, higher, |s| {
            s.checkpoints.max_store_mb
        }),
    };
    let remotes = Remotes {
        access: v.tighten(
            "remotes.access",
            RemoteAccess::ReadWrite,
            PartialOrd::le,
            |s| s.remotes.access,
        ),
        allow_force_push: v.tighten("remotes.allow_force_push", false, lower, |s| {
            s.remotes.allow_force_push
        }),
        allow_delete: v.tighten("remotes.allow_delete", false, lower, |s| {
            s.remotes.allow_delete
        }),
        allow_tags: v.tighten("remotes.allow_tags", false, lower, |s| s.remotes.allow_tags),
        allow_protected_branches: v.tighten(
            "remotes.allow_protected_branches",
            false,
            lower,
            |s| s.remotes.allow_protected_branches,
        ),
    };
    let carry_in = CarryIn {
        instructions: v.tighten("carry_in.instructions", true, lower, |s| {
            s.carry_in.instructions
        }),
        skills: v.tighten("carry_in.skills", true, lower, |s| s.carry_in.skills),
        commands: v.tighten("carry_in.commands", true, lower, |s| s.carry_in.commands),
        project_hooks: v.tighten("carry_in.project_hooks", true, lower, |s| {
            s.carry_in.project_hooks
        }),
    };
    let safety_net = safety_net::resolve(&mut v)?;
    findings.ignored.extend(
        dropped
            .into_iter()
            .map(|ignored| with_effective_session(ignored, &session)),
    );

    let blocks = blocks(inputs, blocked_hosts.clone());
    let exceptions = active_exceptions(inputs, &blocks);
    let mut additions = Additions {
        inputs,
        layers: &layers,
        blocks: &blocks,
        network: &network,
        exceptions: &exceptions,
        findings: &mut findings,
    };
    let plugins = additions.plugins();
    let mcp_servers = additions.mcp_servers();
    let dev_actions = additions.dev_actions();
    let allowed_hosts = additions.hosts(&mcp_servers);
    let mut environment = environment::resolve(&mut additions);
    let marketplaces = marketplaces(inputs, &plugins, &mut findings)?;
    note_ineffective_user_settings(inputs, &mut findings);

    require_network(&network, inputs.network)?;
    if let Some(approved) = inputs.approved {
        let devcontainer = if environment.devcontainer.is_some() {
            inputs.devcontainer
        } else {
            None
        };
        environment.build = approved_build(&environment, devcontainer, approved)?;
        environment.left_out = devcontainer
            .map(|it| it.left_out.clone())
            .unwrap_or_default();
    }
    // The default is for a sandbox. With no container, it would only keep git from its remotes over
    // ssh.
    let is_unrestricted = inputs.no_container && network.source == Layer::BuiltIn;
    let network = if is_unrestricted {
        Sourced::built_in(NetworkMode::Open)
    } else {
        network
    };

    let config = EffectiveConfig::new(Resolved {
        workspace: inputs.workspace.to_owned(),
        organization: inputs
            .org
            .map(|org| org.organization().unwrap_or_else(Organization::unnamed)),
        team: inputs.team.map(|input| input.team.clone()),
        selected_provider: inputs.user.selected_provider,
        agent_versions: agent_versions.into(),
        inert_keys: inert_keys(inputs),
        network,
        allowed_hosts,
        blocked_hosts,
        allowed_providers,
        plugins,
        marketplaces,
        mcp_servers,
        dev_actions,
        session,
        handoff,
        allow_no_container,
        sandbox,
        environment,
        checkpoints,
        remotes,
        carry_in,
        exceptions,
        blocks,
        findings,
        safety_net,
    });
    policy_size::require_loadable(&config, &layers)?;
    Ok(config)
}

/// A flag that cannot be honoured is an error, where a file's request is only left out.
fn require_network(network: &Sourced<NetworkMode>, asked: Option<NetworkMode>) -> Result<()> {
    match asked.filter(|asked| *asked != network.value) {
        Some(asked) => Err(Error::new(
            Kind::Governance,
            format!("cannot use the network policy `{asked}`"),
        )
        .cause(format!(
            "{} sets `{}`, which can only be tightened",
            network.source, network.value
        ))
        .hint("run `scc config explain --field network` to see who set what")),
        None => Ok(()),
    }
}

/// Whether an agent may run with no container. An organisation has to allow that, and the user can
/// still forbid it.
fn allow_no_container(inputs: &Inputs<'_>) -> Sourced<bool> {
    let of_org = inputs.org.map(|org| {
        (
            org.security.allow_no_container == Some(true),
            Layer::OrgSecurity,
        )
    });
    let of_user = inputs
        .user
        .security
        .allow_no_container
        .map(|value| (value, Layer::User));
    let strictest = of_org
        .into_iter()
        .chain(of_user)
        .min_by_key(|(value, _)| *value);
    strictest.map_or(Sourced::built_in(true), |(value, source)| Sourced {
        value,
        source,
    })
}

/// Whether `asked` is within `limit`. Having no timeout counts as the longest one.
fn no_longer(asked: &Option<Hours>, limit: &Option<Hours>) -> bool {
    limit.is_none() || asked <= limit
}

/// Unlike other restrictions, a project's session settings count only if the organisation delegates
/// to projects.
fn drop_undelegated_session(inputs: &Inputs<'_>, layers: &mut [ConfigLayer<'_>]) -> Vec<Ignored> {
    let Some(reason) = inputs.projects_may_not() else {
        return Vec::new();
    };
    let mut dropped = Vec::new();
    for layer in layers
        .iter_mut()
        .filter(|layer| matches!(layer.source, Layer::Project | Layer::EarlierProject))
    {
        let session = std::mem::take(&mut layer.settings.session);
        let asked = [
            ("timeout_hours", serde_json::json!(session.timeout_hours)),
            ("auto_resume", session.auto_resume.into()),
        ];
        let reported = asked
            .into_iter()
            .filter(|(_, value)| !value.is_null() && layer.trust_level != TrustLevel::Earlier);
        dropped.extend(reported.map(|(key, requested_value)| Ignored {
            field: format!("session.{key}"),
            requested_value,
            effective_value: serde_json::Value::Null,
            source: Layer::Project,
            reason: reason.clone(),
        }));
    }
    dropped
}

fn with_effective_session(ignored: Ignored, session: &Session) -> Ignored {
    let effective_value = match ignored.field.as_str() {
        "session.timeout_hours" => serde_json::json!(session.timeout_hours.value),
        _ => session.auto_resume.value.into(),
    };
    Ignored {
        effective_value,
        ..ignored
    }
}

fn blocks(inputs: &Inputs<'_>, hosts: Vec<Sourced<HostPattern>>) -> Blocks {
    let of_user = Sourced {
        value: inputs.user.security.clone(),
        source: Layer::User,
    };
    match inputs.org {
        Some(org) => Blocks {
            authority: Sourced {
                value: org.security.clone(),
                source: Layer::OrgSecurity,
            },
            personal: Some(of_user),
            hosts,
        },
        None => Blocks {
            authority: of_user,
            personal: None,
            hosts,
        },
    }
}

fn active_exceptions(inputs: &Inputs<'_>, blocks: &Blocks) -> Vec<Exception> {
    let local = if blocks.local_exceptions().is_none() {
        inputs.local_exceptions
    } else {
        &[]
    };
    let now = Timestamp::now();
    inputs
        .org
        .iter()
        .flat_map(|org| &org.exceptions)
        .chain(local)
        .filter(|it| it.is_active(now))
        .cloned()
        .collect()
}

fn marketplaces(
    inputs: &Inputs<'_>,
    plugins: &[Sourced<PluginId>],
    findings: &mut Findings,
) -> Result<BTreeMap<Name, MarketplaceSource>> {
    if let Some((team, needed)) = inputs
        .team
        .zip(plugins.iter().find(|plugin| inputs.hides(&plugin.value)))
    {
        let message = format!(
            "team `{}` cannot load the default plugin `{}`",
            team.team.name, needed.value
        );
        return Err(Error::new(Kind::Config, message)
            .cause(Denial::HiddenMarketplace)
            .hint("ask the organisation's admin to let the team inherit the marketplaces"));
    }
    let extra = &inputs.defaults().extra_marketplaces;
    let inherited = inputs
        .team
        .is_none_or(|team| team.profile.trust.inherit_org_marketplaces != Some(false));
    let visible = if inherited {
        Some(inputs.marketplaces())
    } else {
        None
    };
    let of_authority = visible
        .into_iter()
        .flat_map(|all| all.iter())
        .map(|entry| (entry, None));
    let of_team = inputs.team.into_iter().flat_map(|team| {
        let entries = team
            .file
            .into_iter()
            .flat_map(|file| file.marketplaces.iter());
        entries.map(move |entry| (entry, Some(team.profile.trust.clone())))
    });
    if inputs.org.is_some() {
        for name in inputs.user.marketplaces.keys() {
            let reason = Denial::AlreadySet(Layer::OrgDefaults);
            findings.denied.push(Denied {
                item: name.to_string(),
                requested_by: Layer::User,
                reason,
                target_type: Target::Marketplace,
            });
        }
    }
    let entries = of_authority.chain(of_team).map(|((name, source), trust)| {
        (
            name.clone(),
            MarketplaceSource {
                source: source.clone(),
                always: extra.contains(name),
                trust,
            },
        )
    });
    Ok(entries.collect())
}

/// Under an organisation, the user's `security` can only block more.
fn note_ineffective_user_settings(inputs: &Inputs<'_>, findings: &mut Findings) {
    if inputs.user.security.allow_stdio_mcp
        && inputs.org.is_some_and(|org| !org.security.allow_stdio_mcp)
    {
        findings.ignored.push(Ignored {
            field: "security.allow_stdio_mcp".into(),
            requested_value: true.into(),
            effective_value: false.into(),
            source: Layer::User,
            reason: Denial::Looser(Layer::OrgSecurity),
        });
    }
}

fn inert_keys(inputs: &Inputs<'_>) -> Vec<String> {
    let Some(org) = inputs.org else {
        return Vec::new();
    };
    let profile = inputs.team.map(|team| team.profile);
    let own = &inputs.user.defaults;
    let present = [
        ("`governed_artifacts`", org.governed_artifacts.is_some()),
        ("`stats`", org.stats.is_some()),
        (
            "`enabled_bundles`",
            profile.is_some_and(|profile| !profile.enabled_bundles.is_empty()),
        ),
        (
            "`additional_plugins` of a federated team",
            profile.is_some_and(|profile| {
                profile.config_source.is_some() && !profile.additional_plugins.is_empty()
            }),
        ),
        (
            "your own `security.prebuilt_images`",
            inputs
                .user
                .security
                .prebuilt_images
                .by_name()
                .iter()
                .any(|(_, it)| it.is_some()),
        ),
        (
            "your own `security.conda_mirror`",
            inputs.user.security.conda_mirror.is_some(),
        ),
        ("your own `delegation`", inputs.user.delegation.is_some()),
        (
            "your own `defaults.allowed_plugins`",
            own.allowed_plugins.is_some(),
        ),
        (
            "your own `defaults.allowed_mcp_servers`",
            own.allowed_mcp_servers.is_some(),
        ),
        (
            "your own `defaults.extra_marketplaces`",
            !own.extra_marketplaces.is_empty(),
        ),
        (
            "your own `defaults.cache_ttl_hours`",
            own.cache_ttl_hours.is_some(),
        ),
    ];
    present
        .into_iter()
        .filter(|(_, present)| *present)
        .map(|(key, _)| key.to_owned())
        .collect()
}
