//! The one function that judges, behind the hook, the shims, the gate and `check`.

mod case;
mod context;
mod custom;
mod files;
mod git;
mod network;
mod options;
mod places;
mod repository;
mod steps;
mod unsaved;
mod words;
mod writes;

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use case::Examined;
use case::{Case, Stage};
pub use context::{Context, Subject};
pub use git::subcommand as git_subcommand;
pub use places::workspace_around;
use repository::Asker;
pub use writes::patched_files;

use crate::policy::Policy;
use crate::shell;
pub use crate::tools::SHIMMED_TOOLS;
use crate::verdict::Verdict;

/// Whether any rule can fire on an exec of the program with this file name.
pub fn is_guarded(policy: &Policy, program: &str) -> bool {
    git::is_git(program)
        || network::rule_for(program).is_some()
        || files::PROGRAMS.contains(&program)
        || shell::is_shell(program)
        || policy.custom_rules_for(program).any(|rule| custom::names_program(rule, program))
}

/// Never fails: what cannot be judged, even for a panic, is refused.
pub fn judge(policy: &Policy, subject: Subject, context: &Context) -> Verdict {
    examine(policy, subject, context, None).0
}

/// Judges as `judge` does, and also lists every step with all the rules that it meets.
pub fn explain(policy: &Policy, subject: Subject, context: &Context) -> (Verdict, Vec<Examined>) {
    examine(policy, subject, context, Some(Vec::new()))
}

fn examine(
    policy: &Policy,
    subject: Subject,
    context: &Context,
    log: Option<Vec<Examined>>,
) -> (Verdict, Vec<Examined>) {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let (asker, places) = (Asker::new(context), OnceCell::new());
        let stage = if matches!(subject, Subject::Exec(_)) { Stage::Exec } else { Stage::Text };
        let mut case = Case::new(policy, stage, &asker, &places);
        case.examined = log;
        match subject {
            Subject::Text(text) => steps::check_text(&mut case, text),
            Subject::Exec(argv) => steps::check_exec(&mut case, argv),
            Subject::Edit(path) => writes::check_edit(&mut case, &context.directory.join(path)),
        }
        (case.verdict, case.examined.unwrap_or_default())
    }));
    outcome.unwrap_or_else(|panic| (Verdict::after_panic(&panic), Vec::new()))
}
