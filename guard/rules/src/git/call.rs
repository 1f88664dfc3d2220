//! One git subcommand, as its rule sees it.

use scc_protocol::policy::Rule;
use scc_shell::{Input, Word};

use crate::case::{Case, PriorEffects, Saved};
use crate::context::Issuer;
use crate::repository::{Answer, CannotTell, Config, Repository};
use crate::words::{self, Printed};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Word],
    pub stdin: &'a Input,
    pub issuer: Issuer,
    pub repository: &'a Repository<'a>,
}

impl<'a> Call<'a> {
    /// Splits off the `drop` of `stash drop`. Options may stand before it.
    pub fn action(self) -> (Option<&'a Word>, Self) {
        match self
            .args
            .iter()
            .position(|word| !word.prefix().starts_with('-'))
        {
            Some(index) => (
                self.args.get(index),
                Self {
                    args: &self.args[index + 1..],
                    ..self
                },
            ),
            None => (None, self),
        }
    }

    pub fn report_hidden_argument(self, case: &mut Case) {
        let reason = format!(
            "an argument of `git {}` is computed, and could make it destructive",
            self.name
        );
        case.report_unseen(
            Rule::GitUnresolved,
            reason,
            "print the value first, then write it out in the command",
        );
    }

    /// Reports a configuration that cannot be read, since it could change what the command means.
    pub fn config(self, case: &mut Case) -> Option<Config> {
        let config = self.repository.config(&case.prior.settings);
        let report = |cause| {
            let reason = format!(
                "cannot read the configuration that `git {}` would use: {cause}",
                self.name
            );
            case.report_unseen(
                Rule::GitUnresolved,
                reason,
                "see what `git config --list` says, and mend that first",
            );
        };
        config.map_err(report).ok()
    }

    /// What the command just before this one is sure to have saved in the same repository.
    pub fn saved(self, prior: &PriorEffects) -> Option<Saved> {
        prior.saved_in(self.repository.location.plain_directory()?)
    }

    /// The branch that will be checked out when the command runs.
    pub fn current_branch(self, prior: &PriorEffects) -> Answer<Option<String>> {
        if let Some(branch) = &prior.branch {
            let places = [
                format!("refs/heads/{branch}"),
                format!("refs/remotes/*/{branch}"),
            ];
            if prior.created_branches.contains(branch)
                || !self.repository.refs(&[&places[0], &places[1]])?.is_empty()
            {
                return Ok(Some(branch.clone()));
            }
        }
        let head = self.repository.symbolic_target("HEAD")?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// The object that a revision will name when the command runs, if it exists already.
    pub fn resolve(self, prior: &PriorEffects, revision: &Word) -> Answer<Option<String>> {
        let revision = match revision.known() {
            Some("-") => "@{-1}",
            Some(revision) => revision,
            None if words::printed_by_git(revision) == Some(Printed::CurrentBranch) => "HEAD",
            None => return Err(CannotTell::hidden("which commit is meant")),
        };
        if let Some((branch, suffix)) = prior.branch.as_ref().zip(revision.strip_prefix("HEAD"))
            && let Some(id) = self.repository.resolve(&format!("{branch}{suffix}"))?
        {
            return Ok(Some(id));
        }
        self.repository.resolve(revision)
    }
}
