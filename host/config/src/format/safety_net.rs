//! The part of the guard's policy that a layer states.

use std::collections::BTreeMap;

use scc_protocol::policy::{
    Action, BranchPattern, CustomRule, Policy, PolicySettings, RuleActions, RuleSetting,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::map::Map;

macro_rules! safety_net {
    ($($switch:ident)*) => {
        pub(super) const SWITCHES: &[&str] = &[$(stringify!($switch)),*];

        /// The guard's policy. A lower layer can only tighten it.
        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, expecting = "guard settings, such as `action`")]
        pub struct SafetyNet {
            /// What happens when a rule fires.
            pub action: Option<Action>,
            /// Actions by rule id (`git.reset_hard`) or by family (`terraform.*`).
            rules: Map<String, RuleSetting>,
            /// Rules of your own, as data.
            pub custom_rules: Vec<CustomRule>,
            /// Remote branches that take no direct push.
            pub protected_branches: Vec<BranchPattern>,
            /// Remote branches that may be pushed with `--force-with-lease`.
            pub lease_branches: Option<Vec<BranchPattern>>,
            /// Refuse curl, wget, ssh, scp, sftp and rsync whatever their destination.
            pub refuse_network_tools: Option<bool>,
            /// Launch even where the runtime cannot give the exec gate.
            pub accept_shims_alone: Option<bool>,
            /// Audit allowed commands too.
            pub log_every_command: Option<bool>,
            /// Let the developer release a refused command with `scc allow-once`.
            pub allow_once: Option<bool>,
            $(
                /// False switches off the git rule of that name, as in scc-cli.
                $switch: Option<bool>,
            )*
        }

        impl SafetyNet {
            fn switches(&self) -> impl Iterator<Item = (&'static str, Option<bool>)> {
                [$((stringify!($switch), self.$switch)),*].into_iter()
            }
        }
    };
}

safety_net! {
    block_stash_destructive block_checkout_restore block_clean block_force_push block_push_mirror block_reset_hard
    block_branch_force_delete block_stash_drop block_stash_clear block_clean_force block_checkout_path
    block_restore_worktree block_reflog_expire block_gc_prune block_filter_branch
}

impl SafetyNet {
    /// Finds a bad rule, or a key that names no rule here or in the layers `above`.
    pub fn check(&self, above: &[&Self]) -> Result<(), String> {
        if self.rules.is_empty() && self.custom_rules.is_empty() {
            return Ok(());
        }
        let custom_rules = above
            .iter()
            .chain([&self])
            .flat_map(|layer| layer.custom_rules.iter().cloned())
            .collect();
        Policy::new(PolicySettings {
            rules: self.rule_actions(),
            custom_rules,
            ..PolicySettings::default()
        })
        .map(drop)
    }

    pub fn rule_actions(&self) -> RuleActions {
        let switches = self
            .switches()
            .filter_map(|(name, on)| Some((name.to_owned(), RuleSetting::Switch(on?))));
        let rules = self
            .rules
            .iter()
            .map(|(key, setting)| (key.clone(), *setting));
        switches.chain(rules).collect::<BTreeMap<_, _>>().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_switch_of_the_guard_is_a_key() {
        assert!(
            SafetyNet::default()
                .switches()
                .map(|(name, _)| name)
                .eq(RuleActions::switch_names())
        );
    }
}
