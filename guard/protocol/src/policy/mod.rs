//! The policy: what the host writes and the guard enforces.

mod actions;
mod branch;
mod catalog;
mod custom;
mod glob;
mod hook_runners;
mod load;
mod network;

use std::ops::Deref;
use std::path::PathBuf;

use serde::{Deserialize, Serialize, Serializer};

pub use actions::{Action, RuleActions, RuleSetting};
pub use branch::BranchPattern;
use catalog::shipped_rules_for;
pub use catalog::{Rule, shipped_rules};
pub use custom::{CustomRule, Examples, Programs};
pub use glob::Glob;
pub use hook_runners::{HookRunner, PatchLocation, hook_runners};
pub use load::{Loaded, PATH_VARIABLE, SANDBOX_DIRECTORY, SANDBOX_POLICY, in_sandbox, load, read};
pub use network::{HostPattern, NetworkMode, NetworkPolicy};

pub const VERSION: u32 = 1;

/// Checkpoints keep a file that git does not ignore up to this size, whatever `largest_kept_file` says.
pub const MAX_UNIGNORED_FILE_BYTES: u64 = 1 << 30;

/// Settings that have passed [`Policy::new`]. They are read as a [`PolicySettings`], and change only
/// through methods that keep them valid.
///
/// The default is the built-in policy: block, with every rule on and no host allowed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "PolicySettings")]
pub struct Policy {
    settings: PolicySettings,
}

/// What a policy file says, before it has been validated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct PolicySettings {
    pub version: u32,
    /// Where the policy came from, for people to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// What happens when a rule fires, unless the rule has an action of its own.
    pub action: Action,
    pub rules: RuleActions,
    pub custom_rules: Vec<CustomRule>,
    /// Remote branches that take no direct push.
    pub protected_branches: Vec<BranchPattern>,
    /// Remote branches that may be pushed with `--force-with-lease`.
    pub lease_branches: Vec<BranchPattern>,
    pub network: NetworkPolicy,
    /// Refuse curl, wget, ssh, scp, sftp and rsync whatever their destination.
    pub refuse_network_tools: bool,
    /// The directory that the agent works in. Unset, it is the repository around the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<PathBuf>,
    /// The size in bytes above which checkpoints skip an ignored file. Unset, nothing takes checkpoints.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_kept_file: Option<u64>,
    /// Launch even where the runtime cannot give the exec gate.
    pub accept_shims_alone: bool,
    /// Audit allowed commands too.
    pub log_every_command: bool,
    /// Whether the developer may release a refused command with `scc allow-once`.
    pub allow_once: bool,
}

impl Default for PolicySettings {
    fn default() -> Self {
        Self {
            version: VERSION,
            source: None,
            action: Action::Block,
            rules: RuleActions::default(),
            custom_rules: Vec::new(),
            protected_branches: Vec::new(),
            lease_branches: Vec::new(),
            network: NetworkPolicy::default(),
            refuse_network_tools: false,
            workspace: None,
            largest_kept_file: None,
            accept_shims_alone: false,
            log_every_command: false,
            allow_once: true,
        }
    }
}

impl Deref for Policy {
    type Target = PolicySettings;

    fn deref(&self) -> &PolicySettings {
        &self.settings
    }
}

impl TryFrom<PolicySettings> for Policy {
    type Error = String;

    fn try_from(settings: PolicySettings) -> Result<Self, String> {
        Self::new(settings)
    }
}

impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.settings.serialize(serializer)
    }
}

impl Policy {
    /// Refuses settings that would otherwise be accepted and have no effect.
    pub fn new(settings: PolicySettings) -> Result<Self, String> {
        settings.validate()?;
        Ok(Self { settings })
    }

    /// Parses and validates a policy. `block_*` switches may also stand at the top level, as they
    /// do in an organisation's `safety_net` object.
    pub fn from_json(json: &[u8]) -> Result<Self, String> {
        type Object = serde_json::Map<String, serde_json::Value>;
        let fields: Object = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        let (switches, mut fields): (Object, Object) = fields
            .into_iter()
            .partition(|(key, _)| key.starts_with("block_"));
        if let Some(rules) = fields
            .entry("rules")
            .or_insert_with(|| Object::new().into())
            .as_object_mut()
        {
            for (key, value) in switches {
                rules.entry(key).or_insert(value);
            }
        }
        serde_json::from_value(fields.into()).map_err(|error| error.to_string())
    }

    /// The text of a policy file. It fails if the guard would not read one so large.
    pub fn to_json(&self) -> Result<Vec<u8>, String> {
        let mut json = serde_json::to_vec_pretty(self).map_err(|error| error.to_string())?;
        json.push(b'\n');
        load::require_size(&json)?;
        Ok(json)
    }

    /// Lets the host see that a supervisor enforces this very policy. It is FNV-1a, which finds a
    /// mishap; forgery is kept out by the policy being read-only.
    pub fn fingerprint(&self) -> String {
        const OFFSET: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
        const PRIME: u128 = 0x0100_0000_0000_0000_0000_013b;
        // Only a workspace whose path is not UTF-8 fails, and no file can have named that one.
        let json = serde_json::to_vec(self).unwrap_or_default();
        format!(
            "{:032x}",
            json.iter()
                .fold(OFFSET, |hash, byte| (hash ^ u128::from(*byte))
                    .wrapping_mul(PRIME))
        )
    }

    /// Any network policy is valid, because each of its patterns was checked when it was parsed.
    pub fn network_mut(&mut self) -> &mut NetworkPolicy {
        &mut self.settings.network
    }

    /// A relative path is taken from the current directory, so that the policy holds only absolute ones.
    pub fn set_workspace(&mut self, workspace: Option<PathBuf>) {
        self.settings.workspace = match workspace {
            Some(path) if path.is_relative() => std::path::absolute(path).ok(),
            workspace => workspace,
        };
    }

    pub fn set_largest_kept_file(&mut self, bytes: Option<u64>) {
        self.settings.largest_kept_file = bytes;
    }

    /// As [`PolicySettings::tighten`]. The result has the rules of both, so each key still names a rule.
    pub fn tighten(&mut self, other: &Self) {
        self.settings.tighten(other);
    }
}

impl PolicySettings {
    fn validate(&self) -> Result<(), String> {
        if self.version != VERSION {
            return Err(format!(
                "policy version {} is not supported; this guard reads version {VERSION}",
                self.version
            ));
        }
        if self
            .workspace
            .as_ref()
            .is_some_and(|workspace| workspace.is_relative())
        {
            return Err("`workspace` must be an absolute path".to_owned());
        }
        self.custom_rules
            .iter()
            .try_for_each(CustomRule::validate)?;
        match self
            .rules
            .keys()
            .find(|key| !self.rule_ids().any(|id| actions::key_selects(key, id)))
        {
            Some(key) => Err(format!(
                "`{key}` names no rule; `scc-guard rules` lists them"
            )),
            None => Ok(()),
        }
    }

    /// The ids of all rules. The shipped sets come last, so that a search seldom has to parse them.
    pub fn rule_ids(&self) -> impl Iterator<Item = &str> {
        let data_rules = self
            .custom_rules
            .iter()
            .chain(shipped_rules().map(|rule| -> &CustomRule { rule }));
        Rule::ALL
            .iter()
            .map(|rule| rule.id())
            .chain(data_rules.map(|rule| rule.id.as_str()))
    }

    /// The policy's own rules, then the shipped sets that know this program.
    pub fn custom_rules_for<'a>(
        &'a self,
        program: &'a str,
    ) -> impl Iterator<Item = &'a CustomRule> {
        self.custom_rules
            .iter()
            .chain(shipped_rules_for(program).map(|rule| -> &CustomRule { rule }))
    }

    /// What happens when the rule with this id fires.
    pub fn action_for(&self, id: &str) -> Action {
        let own_action = || {
            self.custom_rules
                .iter()
                .filter(|rule| rule.id == id)
                .filter_map(|rule| rule.action)
                .max()
        };
        match self.rules.get(id) {
            Some(setting) => setting.action(self.action),
            None => own_action()
                .or_else(|| {
                    self.rules
                        .for_family_of(id)
                        .map(|setting| setting.action(self.action))
                })
                .unwrap_or(self.action),
        }
    }

    /// Takes the stricter of each setting, so that the result allows nothing that either refuses.
    pub fn tighten(&mut self, other: &Self) {
        let custom_ids = self
            .custom_rules
            .iter()
            .chain(&other.custom_rules)
            .map(|rule| rule.id.as_str());
        let keys = self
            .rules
            .keys()
            .chain(other.rules.keys())
            .chain(custom_ids);
        self.rules = keys
            .map(|key| {
                (
                    key.to_owned(),
                    self.action_for(key).max(other.action_for(key)),
                )
            })
            .collect();
        self.action = self.action.max(other.action);
        add_missing(&mut self.custom_rules, &other.custom_rules);
        add_missing(&mut self.protected_branches, &other.protected_branches);
        self.lease_branches
            .retain(|branch| other.lease_branches.contains(branch));
        self.network.tighten(&other.network);
        self.refuse_network_tools |= other.refuse_network_tools;
        self.largest_kept_file = self
            .largest_kept_file
            .into_iter()
            .chain(other.largest_kept_file)
            .min();
        self.accept_shims_alone &= other.accept_shims_alone;
        self.log_every_command |= other.log_every_command;
        self.allow_once &= other.allow_once;
    }
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, additions: &[T]) {
    for addition in additions {
        if !list.contains(addition) {
            list.push(addition.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(json: &str) -> Policy {
        Policy::from_json(json.as_bytes()).unwrap()
    }

    #[test]
    fn every_spelling_of_a_switch_reaches_its_rules() {
        for json in [
            r#"{"block_stash_destructive": false}"#,
            r#"{"rules": {"block_stash_drop": false, "block_stash_clear": false}, "source": "org"}"#,
            r#"{"rules": {"git.stash_drop": "allow", "git.stash_clear": false}}"#,
        ] {
            let policy = policy(json);
            assert_eq!(policy.action_for("git.stash_drop"), Action::Allow, "{json}");
            assert_eq!(
                policy.action_for("git.stash_clear"),
                Action::Allow,
                "{json}"
            );
            assert_eq!(policy.action_for("git.reset_hard"), Action::Block, "{json}");
        }
    }

    #[test]
    fn the_most_specific_key_wins() {
        let policy = policy(
            r#"{"action": "warn", "block_stash_destructive": false,
                "rules": {"block_stash_drop": true, "git.*": "block", "git.gc_prune": "allow"}}"#,
        );
        assert_eq!(policy.action_for("git.stash_drop"), Action::Warn);
        assert_eq!(policy.action_for("git.stash_clear"), Action::Allow);
        assert_eq!(policy.action_for("git.gc_prune"), Action::Allow);
        assert_eq!(policy.action_for("git.reset_hard"), Action::Block);
        assert_eq!(policy.action_for("network.curl"), Action::Warn);
    }

    #[test]
    fn what_would_have_no_effect_is_an_error() {
        for json in [
            r#"{"acton": "warn"}"#,
            r#"{"rules": {"git.typo": false}}"#,
            r#"{"version": 2}"#,
            "[]",
            "",
        ] {
            assert!(Policy::from_json(json.as_bytes()).is_err(), "{json}");
        }
    }

    #[test]
    fn no_route_leads_to_an_invalid_policy() {
        assert!(Policy::new(PolicySettings::default()).is_ok());
        assert!(
            Policy::new(PolicySettings {
                version: 2,
                ..PolicySettings::default()
            })
            .is_err()
        );
        for json in [
            r#"{"rules": {"git.typo": false}}"#,
            r#"{"workspace": "here"}"#,
        ] {
            assert!(serde_json::from_str::<Policy>(json).is_err(), "{json}");
        }
        let mut policy = Policy::default();
        policy.set_workspace(Some("here".into()));
        assert!(policy.validate().is_ok());
    }

    #[test]
    fn a_policy_survives_a_round_trip() {
        let original = policy(
            r#"{"block_clean": false, "network": {"allowed_hosts": ["*.Example.com:8443"]}}"#,
        );
        assert_eq!(
            Policy::from_json(&serde_json::to_vec(&original).unwrap()).unwrap(),
            original
        );
    }
}
