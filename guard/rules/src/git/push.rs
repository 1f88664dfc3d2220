//! Pushes that overwrite or delete what a remote has, or that go straight to a protected branch.

use std::path::PathBuf;

use scc_protocol::policy::{BranchPattern, Glob, Rule};
use scc_shell::Word;

use super::call::Call;
use crate::case::{Case, PriorEffects};
use crate::context::Issuer;
use crate::options::{Arguments, Grammar};
use crate::repository::{Answer, CannotTell, Config, Repository};
use crate::words::{self, Printed};

pub const PUSH: Grammar = Grammar(
    "f|force force-with-lease? force-if-includes mirror d|delete D prune n|dry-run all branches tags stdin verify repo= \
     remote= receive-pack= exec= o|push-option= recurse-submodules=",
);

const ADD_COMMITS: &str = "bring in the remote's commits with `git pull --rebase` and push again, or push to a new \
                           branch: `git push origin HEAD:NEW-BRANCH`";

struct Refspec {
    forced: bool,
    /// Empty for a deletion.
    source: String,
    /// As written, with a `*` for whatever the text does not show.
    destination: String,
}

impl Refspec {
    fn parse(word: &Word) -> Self {
        let text = match words::printed_by_git(word) {
            Some(Printed::CurrentBranch) => "HEAD".to_owned(),
            _ => words::as_glob(word),
        };
        let unforced = text.trim_start_matches('+');
        let (source, destination) = match unforced.rsplit_once(':') {
            Some(("", "")) => ("refs/heads/*", "refs/heads/*"),
            sides => sides.unwrap_or((unforced, unforced)),
        };
        Self {
            forced: text.starts_with('+'),
            source: source.to_owned(),
            destination: destination.to_owned(),
        }
    }
}

struct Push<'a> {
    call: Call<'a>,
    config: Config,
    remote: String,
    refspecs: Vec<Refspec>,
}

pub fn push(case: &mut Case, call: Call) {
    let args = PUSH.parse(call.args);
    if args.is_rehearsal() {
        return;
    }
    let force = "a force push overwrites commits on the remote that may exist nowhere else";
    let mirror =
        "a mirror push overwrites or deletes every remote ref that differs from this repository";
    let is_harmless = call.issuer != Issuer::Direct && only_adds_commits(case, call, &args);
    if !is_harmless
        && (args.has("force")
            || args
                .operands
                .iter()
                .any(|word| word.prefix().starts_with('+')))
    {
        case.report(Rule::ForcePush, force, ADD_COMMITS);
    }
    if args.hides_options || args.has("stdin") {
        call.report_hidden_argument(case);
    }
    let Some(push) = Push::new(case, call, &args) else {
        return;
    };

    if !is_harmless && push.refspecs.iter().any(|refspec| refspec.forced) {
        case.report(Rule::ForcePush, force, ADD_COMMITS);
    }
    if args.has("mirror")
        || push
            .config
            .may_be(&format!("remote.{}.mirror", push.remote), true)
    {
        case.report(
            Rule::PushMirror,
            mirror,
            "name what to push: `git push origin NEW-BRANCH`",
        );
    }
    if !is_harmless && args.has("force-with-lease") {
        push.check_lease(case, &args);
    }
    if args.has("prune") {
        let reason = "`--prune` deletes every remote branch that this repository lacks";
        case.report(
            Rule::PushDelete,
            reason,
            "name what to push: `git push origin NEW-BRANCH`",
        );
    }
    for refspec in push
        .refspecs
        .iter()
        .filter(|refspec| refspec.source.is_empty())
    {
        let alternative =
            "leave the branch for the developer to delete; after `git fetch`, a merged one may go";
        case.ask(Rule::PushDelete, alternative, |_| {
            push.loss_by_deleting(&refspec.destination)
        });
    }
    push.check_protection(case);
}

/// The directories that the push goes to, if it stays on this machine.
pub fn local_destinations(case: &mut Case, call: Call) -> Option<Vec<PathBuf>> {
    let args = PUSH.parse(call.args);
    Push::new(case, call, &args)?.local_destinations(&args)
}

/// Only a remote on this machine can be asked. Any other may have commits that were never fetched.
fn only_adds_commits(case: &mut Case, call: Call, args: &Arguments) -> bool {
    let Some(push) = Push::new(case, call, args) else {
        return false;
    };
    if args.has("tags") {
        return false;
    }
    let adds_to = |remote: &Repository, refspec: &Refspec| -> Answer<bool> {
        if refspec.source.is_empty() || refspec.destination.contains('*') {
            return Ok(false);
        }
        let branches = push
            .branches_of(refspec, &case.prior)?
            .into_iter()
            .map(|name| format!("refs/heads/{name}"));
        // A short name can also mean a tag.
        let written =
            Some(refspec.destination.clone()).filter(|name| !matches!(name.as_str(), "HEAD" | "@"));
        for name in branches.chain(written) {
            if let Some(tip) = remote.resolve(&name)?
                && call
                    .repository
                    .newest_commit(&[&tip, "--not", &refspec.source])?
                    .is_some()
            {
                return Ok(false);
            }
        }
        Ok(true)
    };
    push.local_destinations(args).is_some_and(|destinations| {
        let mut remotes = destinations
            .iter()
            .map(|directory| case.queries.repository_at(directory));
        remotes.all(|remote| {
            push.refspecs
                .iter()
                .all(|refspec| adds_to(&remote, refspec) == Ok(true))
        })
    })
}

/// A transport helper takes its orders, forced pushes among them, on standard input.
pub fn remote_helper(case: &mut Case, call: Call) {
    let reason = format!(
        "the arguments of `git {}` do not show what it would push",
        call.name
    );
    case.report(
        Rule::GitUnresolved,
        reason,
        "use `git fetch`, or `git push origin NEW-BRANCH`",
    );
}

impl<'a> Push<'a> {
    fn new(case: &mut Case, call: Call<'a>, args: &Arguments) -> Option<Self> {
        let config = if case.is_settled() {
            None
        } else {
            call.config(case)
        }?;
        let remote = args
            .operand(0)
            .or(args.value("repo"))
            .map(Word::to_string)
            .unwrap_or_else(|| {
                let branch = call
                    .current_branch(&case.prior)
                    .ok()
                    .flatten()
                    .unwrap_or_default();
                let keys = [
                    &format!("branch.{branch}.pushremote"),
                    "remote.pushdefault",
                    &format!("branch.{branch}.remote"),
                ];
                keys.iter()
                    .find_map(|key| config.text(key))
                    .unwrap_or("origin")
                    .to_owned()
            });
        let configured = || {
            config
                .all(&format!("remote.{remote}.push"))
                .into_iter()
                .map(Refspec::parse)
        };

        let mut refspecs = Vec::new();
        for word in args.operands.iter().skip(1) {
            let written = Refspec::parse(&with_current_branch(call, &case.prior, word));
            if args.has_any(&["delete", "D"]) {
                refspecs.push(Refspec {
                    source: String::new(),
                    ..written
                });
                continue;
            }
            // A configured refspec says where, and how forcibly, a bare name goes.
            let full_name = format!("refs/heads/{}", branch_part(&written.source));
            let applies = |rule: &Refspec| {
                !word.prefix().contains(':')
                    && (rule.source == written.source
                        || Glob::matches_without_classes(&rule.source, &full_name))
            };
            refspecs.push(match configured().find(applies) {
                Some(rule) if rule.destination.contains('*') => Refspec {
                    forced: rule.forced || written.forced,
                    ..written
                },
                rule => rule.unwrap_or(written),
            });
        }
        if args.has_any(&["all", "branches", "mirror"]) {
            refspecs.push(Refspec::parse(&":".into()));
        } else if refspecs.is_empty() && !args.has("tags") {
            refspecs.extend(configured());
            if refspecs.is_empty() {
                let matching =
                    config.text("push.default") == Some("matching") || call.name != "push";
                refspecs.push(Refspec::parse(&if matching { ":" } else { "HEAD" }.into()));
            }
        }
        Some(Self {
            call,
            config,
            remote,
            refspecs,
        })
    }

    fn local_destinations(&self, args: &Arguments) -> Option<Vec<PathBuf>> {
        if args.hides_options || args.has_any(&["receive-pack", "exec", "recurse-submodules"]) {
            return None;
        }
        self.call
            .repository
            .local_push_destinations(&self.config, &self.remote)
    }

    /// The remote branches that the push would change.
    fn branches(&self, prior: &PriorEffects) -> Answer<Vec<String>> {
        let branches = self
            .refspecs
            .iter()
            .map(|refspec| self.branches_of(refspec, prior));
        Ok(branches.collect::<Answer<Vec<_>>>()?.concat())
    }

    fn branches_of(
        &self,
        Refspec {
            source,
            destination,
            ..
        }: &Refspec,
        prior: &PriorEffects,
    ) -> Answer<Vec<String>> {
        let name = branch_part(destination);
        if name.starts_with("refs/") && name != "refs/*" {
            Ok(Vec::new())
        } else if matches!(name, "HEAD" | "@") {
            let current = self.call.current_branch(prior)?;
            Ok(current
                .map(|branch| self.upstream_of(&branch).unwrap_or(branch))
                .into_iter()
                .collect())
        } else if !name.contains('*') {
            let upstream = if source == destination {
                self.upstream_of(name)
            } else {
                None
            };
            Ok(vec![upstream.unwrap_or(name.to_owned())])
        } else if source == destination && source.starts_with("refs/") {
            let local = self.call.repository.refs(&["refs/heads"])?;
            let matching = local
                .iter()
                .filter(|branch| Glob::matches_without_classes(source, branch));
            Ok(matching
                .map(|branch| branch_part(branch).to_owned())
                .collect())
        } else {
            Err(CannotTell::hidden("which branch is pushed to"))
        }
    }

    /// Where a branch goes, when git is configured to push to upstream branches.
    fn upstream_of(&self, branch: &str) -> Option<String> {
        let pushes_upstream = matches!(
            self.config.text("push.default"),
            Some("upstream" | "tracking")
        );
        if !pushes_upstream {
            return None;
        }
        let upstream = self.config.text(&format!("branch.{branch}.merge"))?;
        Some(branch_part(upstream).to_owned())
    }

    fn check_lease(&self, case: &mut Case, args: &Arguments) {
        let reason = "`--force-with-lease` overwrites remote commits once they have been fetched, and the policy does \
                      not allow it for this branch";
        let allowed = &case.policy.lease_branches;
        let is_allowed = |branch: &String| is_among(allowed, branch);
        let moves_tags = args.has("tags")
            || self
                .refspecs
                .iter()
                .any(|it| branch_part(&it.destination).starts_with("refs/"));
        if allowed.is_empty() || moves_tags {
            return case.report(Rule::ForcePush, reason, ADD_COMMITS);
        }
        case.ask(Rule::ForcePush, ADD_COMMITS, |prior| {
            Ok((!self.branches(prior)?.iter().all(is_allowed)).then(|| reason.to_owned()))
        });
    }

    fn check_protection(&self, case: &mut Case) {
        let protected = &case.policy.protected_branches;
        if protected.is_empty() {
            return;
        }
        let alternative =
            "push to a new branch and open a pull request: `git push origin HEAD:NEW-BRANCH`";
        case.ask(Rule::ProtectedBranch, alternative, |prior| {
            let mut branches = self.branches(prior)?.into_iter();
            let hit = branches.find(|branch| is_among(protected, branch));
            Ok(hit.map(|branch| {
                format!("{branch} is a protected branch, which takes no direct push")
            }))
        });
    }

    /// Only a branch that the remote's main branch was last seen to contain may go.
    fn loss_by_deleting(&self, destination: &str) -> Answer<Option<String>> {
        let repository = self.call.repository;
        let remote = &self.remote;
        let branch = branch_part(destination);
        let tracking = |branch: &str| format!("refs/remotes/{remote}/{branch}");
        let loss = format!("{branch} on {remote} may hold commits that no other branch there has");
        if repository.resolve(&tracking(branch))?.is_none() {
            return Ok(Some(loss));
        }
        let usual_names = || repository.refs(&[&tracking("main"), &tracking("master")]);
        let trunks = repository
            .symbolic_target(&tracking("HEAD"))?
            .map_or_else(usual_names, |trunk| Ok(vec![trunk]))?;
        let trunk = if trunks.contains(&tracking(branch)) {
            None
        } else {
            trunks.first()
        };
        let is_merged = match trunk {
            Some(trunk) => repository
                .newest_commit(&[&tracking(branch), "--not", trunk])?
                .is_none(),
            None => false,
        };
        Ok((!is_merged).then_some(loss))
    }
}

/// Fills in a refspec such as `$branch:$branch`. With a detached `HEAD` the name may be empty.
fn with_current_branch(call: Call, prior: &PriorEffects, refspec: &Word) -> Word {
    let is_composed = words::is_filled_by_current_branch(refspec) && refspec.pieces() != ["", ""];
    match is_composed.then(|| call.current_branch(prior)) {
        Some(Ok(branch)) => Word::Known(refspec.pieces().join(&branch.unwrap_or_default())),
        _ => refspec.clone(),
    }
}

fn is_among(patterns: &[BranchPattern], branch: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(branch))
}

fn branch_part(name: &str) -> &str {
    name.strip_prefix("refs/heads/")
        .or(name.strip_prefix("heads/"))
        .unwrap_or(name)
}
