//! Refuses settings that add up to a policy which the guard could not load.

use scc_base::error::{Error, Kind, Result};

use super::stack::ConfigLayer;
use crate::effective::EffectiveConfig;

/// Fails if the guard could not load the policy. The error names the layer that adds the most bytes
/// to it.
pub(super) fn require_loadable(config: &EffectiveConfig, layers: &[ConfigLayer<'_>]) -> Result<()> {
    let Err(problem) = config.guard_policy().to_json() else {
        return Ok(());
    };
    let largest = layers.iter().max_by_key(|layer| bytes_from(layer));
    let layer = largest
        .map(|layer| layer.source.to_string())
        .unwrap_or_default();
    Err(Error::new(
        Kind::Config,
        format!("the guard cannot load the policy, because of the settings in {layer}"),
    )
    .cause(problem)
    .hint("shorten `safety_net` or the lists of hosts there"))
}

fn bytes_from(layer: &ConfigLayer<'_>) -> usize {
    let settings = &layer.settings;
    let net = &layer.settings.safety_net;
    let branches = (&net.protected_branches, &net.lease_branches);
    let parts = (
        &net.custom_rules,
        net.rule_actions(),
        branches,
        &settings.allowed_hosts,
        &settings.blocked_hosts,
    );
    serde_json::to_vec_pretty(&parts).map_or(0, |json| json.len())
}
