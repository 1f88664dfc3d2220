//! The guard's policy from the layers' `safety_net` keys.

use scc_base::error::{Error, Kind, Result};
use scc_protocol::policy::{Action, Policy, PolicySettings};

use super::stack::TrustLevel;
use super::values::Values;
use crate::findings::{Denial, Layer, Sourced};
use crate::format::Settings;

pub(super) fn resolve(values: &mut Values<'_>) -> Result<Policy> {
    let built_in = PolicySettings::default();
    let action = values.tighten("safety_net.action", built_in.action, PartialOrd::ge, |s| {
        s.safety_net.action
    });
    let protected = values.gather("safety_net.protected_branches", |s| {
        &s.safety_net.protected_branches
    });
    let leases = values.narrow("safety_net.lease_branches", Vec::new(), |s| {
        s.safety_net.lease_branches.clone()
    });
    let mut switch = |name: &str, default, as_strict, read: fn(&Settings) -> Option<bool>| {
        values
            .tighten(&format!("safety_net.{name}"), default, as_strict, read)
            .value
    };
    let mut policy = PolicySettings {
        source: Some(action.source.to_string()),
        action: action.value,
        protected_branches: protected.into_iter().map(|branch| branch.value).collect(),
        lease_branches: leases.value,
        refuse_network_tools: switch("refuse_network_tools", false, PartialOrd::ge, |s| {
            s.safety_net.refuse_network_tools
        }),
        log_every_command: switch("log_every_command", false, PartialOrd::ge, |s| {
            s.safety_net.log_every_command
        }),
        accept_shims_alone: switch("accept_shims_alone", false, PartialOrd::le, |s| {
            s.safety_net.accept_shims_alone
        }),
        allow_once: switch("allow_once", true, PartialOrd::le, |s| {
            s.safety_net.allow_once
        }),
        ..built_in
    };
    add_rules(values, &mut policy)?;
    Policy::new(policy)
        .map_err(|problem| Error::new(Kind::Config, "`safety_net` is not valid").cause(problem))
}

/// The authority's rules stand as written. Each later layer's are merged to the stricter action.
fn add_rules(values: &mut Values<'_>, policy: &mut PolicySettings) -> Result<()> {
    let mut set_by = Layer::BuiltIn;
    for layer in values.layers {
        let rules = layer.settings.safety_net.rule_actions();
        let custom_rules = &layer.settings.safety_net.custom_rules;
        if rules.keys().next().is_none() && custom_rules.is_empty() {
            continue;
        }
        let asked: Vec<(String, Action)> = rules
            .keys()
            .filter_map(|key| Some((key.to_owned(), rules.get(key)?.action(policy.action))))
            .collect();
        let before = policy.clone();
        if layer.trust_level == TrustLevel::Authority && set_by == Layer::BuiltIn {
            (policy.rules, policy.custom_rules, set_by) =
                (rules, custom_rules.clone(), layer.source.clone());
        } else {
            // What the layer does not mention must not count against what is in force.
            let rules = asked.iter().cloned().collect();
            let custom_rules = custom_rules.clone();
            policy.tighten(&PolicySettings {
                action: Action::Allow,
                rules,
                custom_rules,
                ..before.clone()
            });
        }
        Policy::new(policy.clone()).map_err(|problem| {
            Error::new(
                Kind::Config,
                format!("`safety_net` in {} is not valid", layer.source),
            )
            .cause(problem)
        })?;

        for (key, action) in asked {
            let field = format!("safety_net.rules.{key}");
            let given = policy.action_for(&key);
            if given > action {
                values.ignore(
                    layer,
                    &field,
                    &action,
                    &given,
                    Denial::Looser(set_by.clone()),
                );
            } else if given != before.action_for(&key) {
                values
                    .findings
                    .decisions
                    .retain(|decision| decision.field != field);
                values.decide(
                    &field,
                    &Sourced {
                        value: given,
                        source: layer.source.clone(),
                    },
                );
            }
        }
        for rule in custom_rules
            .iter()
            .filter(|rule| !before.custom_rules.contains(rule))
        {
            values.decide(
                "safety_net.custom_rules",
                &Sourced {
                    value: &rule.id,
                    source: layer.source.clone(),
                },
            );
        }
    }
    Ok(())
}
