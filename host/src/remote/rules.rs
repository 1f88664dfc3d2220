//! What the host lets a sandbox do to a remote. These rules hold whatever the guard allows.

use scc_config::{EffectiveConfig, RemoteAccess};
use scc_protocol::policy::{BranchPattern, NetworkMode};
use scc_protocol::session::git_remote::wire::Direction;

use super::ancestry::Ancestry;
use super::connection::Listing;

/// Protected on a remote that does not say which branch is its default, as an empty one does not.
const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];

#[derive(Clone, Debug)]
pub struct Rules {
    access: RemoteAccess,
    locked_down: bool,
    allow_force: bool,
    allow_delete: bool,
    allow_tags: bool,
    allow_protected: bool,
    protected_branches: Vec<BranchPattern>,
    lease_branches: Vec<BranchPattern>,
}

impl Rules {
    pub fn of(config: &EffectiveConfig) -> Self {
        let remotes = &config.remotes;
        let policy = config.guard_policy();
        Self {
            access: remotes.access.value,
            locked_down: config.network.value == NetworkMode::LockedDownWeb,
            allow_force: remotes.allow_force_push.value,
            allow_delete: remotes.allow_delete.value,
            allow_tags: remotes.allow_tags.value,
            allow_protected: remotes.allow_protected_branches.value,
            protected_branches: policy.protected_branches.clone(),
            lease_branches: policy.lease_branches.clone(),
        }
    }

    /// Why no transfer may go this way, if so.
    pub fn closed(&self, direction: Direction) -> Option<&'static str> {
        match (self.access, direction) {
            _ if self.locked_down => Some("the network policy is `locked-down-web`"),
            (RemoteAccess::Off, _) => Some("`remotes.access` is `off`"),
            (RemoteAccess::ReadOnly, Direction::Push) => Some("`remotes.access` is `read-only`"),
            _ => None,
        }
    }

    /// Why the ref `name` may not become `new`, if so, with what to do instead.
    pub fn refusal(
        &self,
        remote: &Listing,
        ancestry: &Ancestry,
        name: &str,
        new: Option<&str>,
    ) -> Option<&'static str> {
        let branch = name.strip_prefix("refs/heads/");
        let is_tag = name.starts_with("refs/tags/");
        let rewrites = remote
            .ids
            .get(name)
            .zip(new)
            .is_some_and(|(old, new)| match branch {
                Some(branch) => {
                    !ancestry.descends_from(new, old) && !matches_any(&self.lease_branches, branch)
                }
                None => old != new,
            });
        if !is_plain_name(name) || !(is_tag || branch.is_some_and(|branch| branch != "HEAD")) {
            Some("only branches can be pushed from a sandbox")
        } else if is_tag && !self.allow_tags {
            Some("tags cannot be pushed from a sandbox; ask the developer")
        } else if !self.allow_protected && self.protects(remote, name) {
            Some("this is the default or a protected branch; push a new branch instead")
        } else if new.is_none() && !self.allow_delete {
            Some("nothing can be deleted from a sandbox; ask the developer")
        } else if rewrites && !self.allow_force {
            Some("not a fast-forward; merge the remote's commits, or push a new branch")
        } else {
            None
        }
    }

    fn protects(&self, remote: &Listing, name: &str) -> bool {
        let target = remote.targets.get(name).map_or(name, String::as_str);
        [name, target].into_iter().any(|name| {
            let Some(branch) = name.strip_prefix("refs/heads/") else {
                return false;
            };
            let is_default = match remote.targets.get("HEAD") {
                Some(default) => default.eq_ignore_ascii_case(name),
                None => {
                    USUAL_DEFAULTS.contains(&branch)
                        || remote
                            .ids
                            .get("HEAD")
                            .is_some_and(|head| remote.ids.get(name) == Some(head))
                }
            };
            is_default || matches_any(&self.protected_branches, branch)
        })
    }
}

fn matches_any(patterns: &[BranchPattern], branch: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(branch))
}

/// Whether a refspec can hold the name without meaning more. Git checks the rest of its form.
fn is_plain_name(name: &str) -> bool {
    !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules() -> Rules {
        Rules {
            access: RemoteAccess::ReadWrite,
            locked_down: false,
            allow_force: false,
            allow_delete: false,
            allow_tags: false,
            allow_protected: false,
            protected_branches: vec!["release/*".parse().unwrap()],
            lease_branches: vec!["scratch".parse().unwrap()],
        }
    }

    fn allows(rules: &Rules, name: &str, new: Option<&str>) -> bool {
        let refs = |pairs: &[(&str, &str)]| {
            pairs
                .iter()
                .map(|(k, v)| (k.to_string(), v.to_string()))
                .collect()
        };
        let remote = Listing {
            ids: refs(&[
                ("refs/heads/topic", "1"),
                ("refs/heads/scratch", "1"),
                ("refs/tags/v1", "1"),
            ]),
            targets: refs(&[
                ("HEAD", "refs/heads/trunk"),
                ("refs/heads/alias", "refs/heads/trunk"),
            ]),
        };
        rules
            .refusal(&remote, &Ancestry::default(), name, new)
            .is_none()
    }

    #[test]
    fn each_switch_opens_only_its_own_door() {
        let updates = [
            ("refs/heads/topic", Some("2")),
            ("refs/heads/topic", None),
            ("refs/tags/v2", Some("2")),
            ("refs/heads/trunk", Some("2")),
        ];
        let opened = [
            Rules {
                allow_force: true,
                ..rules()
            },
            Rules {
                allow_delete: true,
                ..rules()
            },
            Rules {
                allow_tags: true,
                ..rules()
            },
            Rules {
                allow_protected: true,
                ..rules()
            },
        ];
        for (switch, rules) in opened.iter().enumerate() {
            for (index, (name, new)) in updates.into_iter().enumerate() {
                assert_eq!(
                    allows(rules, name, new),
                    index == switch,
                    "switch {switch}, {name}"
                );
            }
            assert!(!allows(rules, "refs/tags/v1", Some("2")));
        }
    }

    #[test]
    fn other_names_for_a_protected_branch_are_refused() {
        for name in [
            "refs/heads/release/1",
            "refs/heads/alias",
            "refs/heads/Trunk",
            "refs/heads/*",
            "refs/for/trunk",
        ] {
            assert!(!allows(&rules(), name, Some("2")), "{name}");
        }
        for name in [
            "trunk",
            "HEAD",
            "refs/heads/HEAD",
            "refs/heads/a:refs/heads/trunk",
            "refs/replace/1",
        ] {
            assert!(!allows(&rules(), name, Some("2")), "{name}");
        }
        assert!(
            allows(&rules(), "refs/heads/new", Some("2"))
                && allows(&rules(), "refs/heads/scratch", Some("2"))
        );
    }
}
