//! What happens when a rule fires, and the keys that say so rule by rule.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::catalog::Rule;

/// Ordered from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Run the command.
    Allow,
    /// Run the command, and say what is wrong with it.
    Warn,
    /// Refuse the command.
    #[default]
    Block,
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Allow => "allow",
            Self::Warn => "warn",
            Self::Block => "block",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(
    untagged,
    expecting = r#"a rule takes true, false, "block", "warn" or "allow""#
)]
pub enum RuleSetting {
    /// `true` follows the policy's `action`, and `false` allows.
    Switch(bool),
    Action(Action),
}

impl RuleSetting {
    pub fn action(self, policy_action: Action) -> Action {
        match self {
            Self::Switch(true) => policy_action,
            Self::Switch(false) => Action::Allow,
            Self::Action(action) => action,
        }
    }
}

/// The `block_*` switches. Those that cover several rules come first, so that narrower ones win.
const SWITCHES: &[(&str, &[Rule])] = &[
    (
        "block_stash_destructive",
        &[Rule::StashDrop, Rule::StashClear],
    ),
    (
        "block_checkout_restore",
        &[
            Rule::CheckoutPath,
            Rule::RestoreWorktree,
            Rule::CheckoutForce,
        ],
    ),
    ("block_clean", &[Rule::CleanForce]),
    ("block_force_push", &[Rule::ForcePush]),
    ("block_push_mirror", &[Rule::PushMirror]),
    ("block_reset_hard", &[Rule::ResetHard]),
    ("block_branch_force_delete", &[Rule::BranchForceDelete]),
    ("block_stash_drop", &[Rule::StashDrop]),
    ("block_stash_clear", &[Rule::StashClear]),
    ("block_clean_force", &[Rule::CleanForce]),
    ("block_checkout_path", &[Rule::CheckoutPath]),
    ("block_restore_worktree", &[Rule::RestoreWorktree]),
    ("block_reflog_expire", &[Rule::ReflogExpire]),
    ("block_gc_prune", &[Rule::GcPrune]),
    ("block_filter_branch", &[Rule::FilterBranch]),
];

/// Settings by rule id (`git.reset_hard`), by family (`terraform.*`) or by `block_*` switch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(from = "BTreeMap<String, RuleSetting>")]
pub struct RuleActions(BTreeMap<String, RuleSetting>);

impl RuleActions {
    /// The `block_*` keys, in both their spellings.
    pub fn switch_names() -> impl Iterator<Item = &'static str> {
        SWITCHES.iter().map(|&(name, _)| name)
    }

    /// Rule ids and families; switches have been replaced by the ids that they stand for.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn get(&self, key: &str) -> Option<RuleSetting> {
        self.0.get(key).copied()
    }

    pub(super) fn for_family_of(&self, id: &str) -> Option<RuleSetting> {
        self.get(&format!("{}.*", id.split_once('.')?.0))
    }
}

impl From<BTreeMap<String, RuleSetting>> for RuleActions {
    fn from(mut written: BTreeMap<String, RuleSetting>) -> Self {
        let mut by_id = BTreeMap::new();
        for (name, rules) in SWITCHES {
            if let Some(setting) = written.remove(*name) {
                by_id.extend(rules.iter().map(|rule| (rule.id().to_owned(), setting)));
            }
        }
        by_id.extend(written);
        Self(by_id)
    }
}

impl FromIterator<(String, Action)> for RuleActions {
    fn from_iter<I: IntoIterator<Item = (String, Action)>>(actions: I) -> Self {
        let settings = actions
            .into_iter()
            .map(|(key, action)| (key, RuleSetting::Action(action)));
        settings.collect::<BTreeMap<_, _>>().into()
    }
}

pub(super) fn key_selects(key: &str, id: &str) -> bool {
    key == id
        || key
            .strip_suffix(".*")
            .is_some_and(|family| id.split('.').next() == Some(family))
}
