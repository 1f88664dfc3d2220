//! The state of one judgement, through which every rule reports.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use scc_protocol::policy::{Action, Policy, Rule};
use scc_protocol::verdict::{Finding, Verdict};
use scc_shell::{Invocation, Word};
use serde::Serialize;

use super::context::{Context, Issuer};
use super::places::Places;
use super::rearranged::Rearranged;
use super::repository::{Answer, CannotTell, GitQueries};
use super::tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Nothing has run yet.
    Text,
    /// The program is about to start.
    Exec,
}

/// What the earlier steps of the same text will have done, which no repository shows yet.
///
/// Steps may be skipped or fail, so only `saved` ever shows that work is safe.
#[derive(Default)]
pub struct PriorEffects {
    pub may_have_changed_anything: bool,
    pub created_repository: bool,
    /// Where `git init` or `git clone` makes a repository, and whether every step since has needed
    /// the one before it to succeed.
    pub new_repositories: BTreeMap<PathBuf, bool>,
    /// Whether `git worktree` has put a working tree somewhere new.
    pub added_worktree: bool,
    pub staged: bool,
    /// Whether `git add -N` has put empty entries in the index.
    pub staged_empty: bool,
    /// Whether changes may have left the index, so that only the working tree has them.
    pub unstaged: bool,
    /// The revision that a reset has moved the branch to, leaving the files as they were.
    pub reset_to: Option<Word>,
    /// The latest command that was to save every edit, whether or not it succeeded.
    pub save_attempt: Option<SaveAttempt>,
    pub stashed: bool,
    pub unstashed: bool,
    pub rewrote_config: bool,
    /// Git settings, by normalised key.
    pub settings: Vec<(String, Word)>,
    /// The branch that was switched to.
    pub branch: Option<String>,
    pub detached: bool,
    pub created_branches: Vec<String>,
    /// Branches that were given commits. `None` is the one that is checked out now.
    pub grown_branches: Vec<Option<String>>,
    /// Refs that earlier steps move or delete, which therefore no longer keep their commits safe.
    pub released_refs: Vec<String>,
    pub rearranged: Rearranged,
    /// What a git command in this directory has saved. It lasts only while each further step needs
    /// the one before it to have succeeded, and changes nothing.
    pub saved: Option<(PathBuf, Saved)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saved {
    /// The index has every edit to a tracked file.
    InIndex,
    /// A commit or a stash has them.
    InHistory,
    /// The working tree has the newest stash.
    NewestStash,
}

pub struct SaveAttempt {
    pub directory: PathBuf,
    /// Whether the command was a commit. If not, it was a stash.
    pub is_commit: bool,
    /// Whether a merge, or another command that can leave conflicts, has followed it.
    pub merge_followed: bool,
}

impl PriorEffects {
    pub fn note_any_change(&mut self) {
        self.may_have_changed_anything = true;
        self.saved = None;
    }

    pub fn saved_in(&self, directory: &Path) -> Option<Saved> {
        self.saved
            .as_ref()
            .filter(|(place, _)| place == directory)
            .map(|&(_, saved)| saved)
    }
}

/// Shell text that a program runs, such as a git alias.
pub struct Nested {
    pub text: String,
    pub directory: Option<PathBuf>,
    /// The `git -c` settings that it inherits.
    pub settings: Vec<(String, Word)>,
}

/// One step and what the rules made of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Examined {
    pub step: String,
    pub verdicts: Vec<Verdict>,
    /// The rules that leave their verdict to the gate.
    pub deferred: Vec<&'static str>,
}

/// What has been found out about files and repositories, each part when it was first needed.
pub struct Facts<'a> {
    queries: GitQueries<'a>,
    tree: Tree,
    /// One for each [`Stage`], because the two take their variables from different environments.
    places: [OnceCell<Places>; 2],
}

impl<'a> Facts<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            queries: GitQueries::new(context),
            tree: Tree::default(),
            places: Default::default(),
        }
    }
}

pub struct Case<'a> {
    pub policy: &'a Policy,
    pub context: &'a Context<'a>,
    pub stage: Stage,
    pub queries: &'a GitQueries<'a>,
    pub tree: &'a Tree,
    pub prior: PriorEffects,
    /// Scripts that the latest step runs, which have yet to be judged.
    pub nested: Vec<Nested>,
    /// The strictest verdict so far. Of several that are equally strict, the first is kept.
    pub verdict: Verdict,
    /// Every step so far, which is kept only if an explanation was asked for.
    pub examined: Option<Vec<Examined>>,
    pub skipped_hooks: Option<String>,
    /// Collects what is reported during `withholding`.
    withheld: Option<Vec<(Rule, Finding)>>,
    places: &'a [OnceCell<Places>; 2],
}

impl<'a> Case<'a> {
    pub fn new(policy: &'a Policy, stage: Stage, facts: &'a Facts<'a>) -> Self {
        let Facts {
            queries,
            tree,
            places,
        } = facts;
        queries.reset_query_count();
        Self {
            policy,
            context: queries.context(),
            stage,
            queries,
            tree,
            prior: PriorEffects::default(),
            nested: Vec::new(),
            verdict: Verdict::Allow,
            examined: None,
            skipped_hooks: None,
            withheld: None,
            places,
        }
    }

    pub fn places(&self) -> &'a Places {
        self.places[self.stage as usize].get_or_init(|| {
            // At exec the caller has chosen its environment, and with it what would count as
            // temporary.
            let variable = |name: &str| match self.stage {
                Stage::Text => self.context.variable(name).map(PathBuf::from),
                Stage::Exec => std::env::var_os(name).map(PathBuf::from),
            };
            Places::new(
                self.policy.workspace.as_deref(),
                self.context.directory,
                variable,
            )
        })
    }

    /// Who gives the current step. Text that git runs for its caller is a shell script like any
    /// other.
    pub fn issuer(&self) -> Issuer {
        match self.stage {
            Stage::Exec => self.context.issuer,
            Stage::Text => Issuer::Direct,
        }
    }

    /// A variable as the invocation will see it.
    pub fn variable(&self, invocation: &Invocation, name: &str) -> Option<Word> {
        let inherited = || {
            self.context
                .variable(name)
                .map(|value| Word::Known(value.to_string_lossy().into_owned()))
        };
        invocation.env.get(name).cloned().or_else(inherited)
    }

    /// Whether nothing more needs to be found out.
    pub fn is_settled(&self) -> bool {
        self.verdict.action() == Action::Block && self.examined.is_none()
    }

    /// Whether the rule could still affect the outcome.
    pub fn cares_about(&self, rule: Rule) -> bool {
        !self.is_settled() && self.policy.action_for(rule.id()) != Action::Allow
    }

    /// Whether the gate will see this command again, with its final arguments.
    pub fn gate_follows(&self) -> bool {
        self.stage == Stage::Text && self.context.gate_in_force
    }

    pub fn begin_step(&mut self, describe: impl FnOnce() -> String) {
        if let Some(examined) = &mut self.examined {
            examined.push(Examined {
                step: describe(),
                verdicts: Vec::new(),
                deferred: Vec::new(),
            });
        }
    }

    pub fn record(&mut self, finding: Finding) {
        let verdict = Verdict::new(self.policy.action_for(&finding.rule), finding);
        let step = self
            .examined
            .as_mut()
            .and_then(|examined| examined.last_mut());
        if let Some(step) =
            step.filter(|step| verdict != Verdict::Allow && !step.verdicts.contains(&verdict))
        {
            step.verdicts.push(verdict.clone());
        }
        if verdict.action() > self.verdict.action() {
            self.verdict = verdict;
        }
    }

    pub fn report(
        &mut self,
        rule: Rule,
        reason: impl Into<String>,
        alternative: impl Into<String>,
    ) {
        let finding = Finding::new(rule, reason, alternative);
        match &mut self.withheld {
            None => self.record(finding),
            Some(_) if self.policy.action_for(rule.id()) == Action::Allow => {}
            Some(withheld) => withheld.push((rule, finding)),
        }
    }

    /// Runs `check`, and returns what it reports instead of recording it.
    pub fn withholding(&mut self, check: impl FnOnce(&mut Self)) -> Vec<(Rule, Finding)> {
        let outer = self.withheld.replace(Vec::new());
        check(self);
        std::mem::replace(&mut self.withheld, outer).unwrap_or_default()
    }

    /// Reports something that the text does not show, unless the gate will see it.
    pub fn report_unseen(
        &mut self,
        rule: Rule,
        reason: impl Into<String>,
        alternative: impl Into<String>,
    ) {
        if self.gate_follows() {
            self.defer(rule)
        } else {
            self.report(rule, reason, alternative)
        }
    }

    /// Reports the loss, if any, that a question to a repository finds.
    pub fn ask(
        &mut self,
        rule: Rule,
        alternative: &str,
        find_loss: impl FnOnce(&PriorEffects) -> Answer<Option<String>>,
    ) {
        if !self.cares_about(rule) {
            return;
        }
        if self.gate_follows() && self.prior.may_have_changed_anything {
            return self.defer(rule);
        }
        match find_loss(&self.prior) {
            Ok(None) => {}
            Ok(Some(loss)) => self.report(rule, loss, alternative),
            // Either git is about to fail, or the repository is one that this text makes.
            Err(CannotTell::NoRepository)
                if self.stage == Stage::Exec || self.prior.created_repository => {}
            Err(cause) => self.report_unseen(
                rule,
                format!("cannot tell what would be lost: {cause}"),
                alternative,
            ),
        }
    }

    pub fn defer(&mut self, rule: Rule) {
        if let Some(step) = self
            .examined
            .as_mut()
            .and_then(|examined| examined.last_mut())
        {
            step.deferred.push(rule.id());
        }
    }
}
