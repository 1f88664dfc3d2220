//! The one function that judges, behind the hook, the shims, the gate and `check`.
//!
//! [`judge`] takes a policy, a [`Subject`] and a [`Context`], and gives a verdict. `steps` has
//! `scc_shell` turn text into steps, and hands each to the rules for its program: `git`, `files`,
//! `network`, `processes`, `writes` and `custom`. A rule reports through the `case`, and learns
//! what would be lost from `repository` and `tree`. Judging reads files and asks git, but changes
//! nothing.

#![forbid(unsafe_code)]

pub mod examples;
pub mod process_stat;
pub mod tools;

mod case;
mod context;
mod custom;
mod files;
mod git;
mod network;
mod options;
mod places;
mod processes;
mod rearranged;
mod repository;
mod scratch;
mod steps;
mod tree;
mod unsaved;
mod words;
mod writes;

use std::ffi::OsString;

pub use case::Examined;
use case::{Case, Facts, Stage};
pub use context::{Context, Issuer, Subject};
pub use git::{is_git, makes_backup as git_makes_backup, subcommand as git_subcommand};
pub use places::workspace_around;
pub use writes::patched_files;

use scc_protocol::policy::{Policy, Rule};
use scc_protocol::verdict::{Verdict, refusing_on_panic};

/// Whether any rule can fire on an exec of the program with this file name.
pub fn is_guarded(policy: &Policy, program: &str) -> bool {
    is_git(program)
        || network::rule_for(program).is_some()
        || files::PROGRAMS.contains(&program)
        || processes::PROGRAMS.contains(&program)
        || scc_shell::is_shell(program)
        || policy
            .custom_rules_for(program)
            .any(|rule| custom::names_program(rule, program))
}

/// Never fails: what cannot be judged, even for a panic, is refused.
pub fn judge(policy: &Policy, subject: Subject, context: &Context) -> Verdict {
    Judge::new(policy, context).judge(subject)
}

/// A verdict, and what else the audit log should say about the command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The option or setting by which an exec of git skips the project's hooks.
    pub skipped_hooks: Option<String>,
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            skipped_hooks: None,
        }
    }
}

/// Judges an argv as `judge` does.
pub fn judge_exec(policy: &Policy, argv: &[OsString], context: &Context) -> Judgement {
    Judge::new(policy, context)
        .examine(Subject::Exec(argv), None, check)
        .0
}

/// Judges as `judge` does, and also lists every step with all the rules that it meets.
pub fn explain(policy: &Policy, subject: Subject, context: &Context) -> (Verdict, Vec<Examined>) {
    Judge::new(policy, context).explain(subject)
}

/// Judges several subjects that arrive together, and looks at files and repositories once for all.
pub struct Judge<'a> {
    policy: &'a Policy,
    facts: Facts<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(policy: &'a Policy, context: &'a Context<'a>) -> Self {
        Self {
            policy,
            facts: Facts::new(context),
        }
    }

    pub fn judge(&self, subject: Subject) -> Verdict {
        self.examine(subject, None, check).0.verdict
    }

    pub fn explain(&self, subject: Subject) -> (Verdict, Vec<Examined>) {
        let (judgement, steps) = self.examine(subject, Some(Vec::new()), check);
        (judgement.verdict, steps)
    }

    fn examine(
        &self,
        subject: Subject,
        log: Option<Vec<Examined>>,
        check: impl FnOnce(&mut Case, Subject),
    ) -> (Judgement, Vec<Examined>) {
        let outcome = refusing_on_panic(|| {
            let stage = if matches!(subject, Subject::Exec(_)) {
                Stage::Exec
            } else {
                Stage::Text
            };
            let mut case = Case::new(self.policy, stage, &self.facts);
            case.examined = log;
            check(&mut case, subject);
            (
                Judgement {
                    verdict: case.verdict,
                    skipped_hooks: case.skipped_hooks,
                },
                case.examined.unwrap_or_default(),
            )
        });
        outcome.unwrap_or_else(|refusal| (refusal.into(), Vec::new()))
    }
}

fn check(case: &mut Case, subject: Subject) {
    match subject {
        Subject::Text(text) => steps::check_text(case, text),
        Subject::Exec(argv) => steps::check_exec(case, argv),
        Subject::Edit(path) => writes::check_edit(case, &case.context.directory.join(path)),
    }
    // Some rules pass when a repository has no answer, but none may pass because git hangs.
    if case.queries.has_timed_out() {
        let alternative = "look for a named pipe among git's files: `find .git -type p`";
        case.report(
            Rule::GitUnresolved,
            "git did not answer a question about the repository in time",
            alternative,
        );
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use scc_protocol::policy::{Action, PolicySettings};

    #[test]
    fn a_panic_in_a_rule_is_a_refusal_under_any_policy() {
        let policy = Policy::new(PolicySettings {
            action: Action::Allow,
            ..PolicySettings::default()
        })
        .unwrap();
        let context = Context::new(Path::new("/"), &[]);
        let judge = Judge::new(&policy, &context);

        let (Judgement { verdict, .. }, _) =
            judge.examine(Subject::Text("ls"), None, |_, _| panic!("a rule broke"));
        let Verdict::Block(finding) = verdict else {
            panic!("{verdict:?}")
        };
        assert_eq!(finding.rule, "guard.failure");
        assert!(finding.reason.ends_with("a rule broke"), "{finding:?}");
        // The rest of a batch is still judged.
        assert_eq!(judge.judge(Subject::Text("ls")), Verdict::Allow);
    }
}
