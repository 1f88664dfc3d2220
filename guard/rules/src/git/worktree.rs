//! Commands that delete other working trees: linked worktrees and submodules.

use std::path::Path;

use scc_protocol::policy::{Glob, Rule};
use scc_shell::Word;

use super::call::Call;
use super::discard::{check_submodule_removal, check_submodules, pathspecs};
use super::refs::{self, Target};
use crate::case::{Case, PriorEffects, Stage};
use crate::options::{Arguments, Grammar};
use crate::places::resolve;
use crate::repository::{Answer, Worktree};
use crate::{unsaved, words};

const WORKTREE: Grammar = Grammar("f|force n|dry-run b= B= reason= expire=");
const SUBMODULE: Grammar = Grammar("f|force all j|jobs= depth= reference= filter= ref-format=");

pub fn worktree(case: &mut Case, call: Call) {
    let (Some(action), rest) = call.action() else {
        return;
    };
    let args = WORKTREE.parse(rest.args);
    match action.known() {
        _ if args.is_rehearsal() => {}
        Some("add") => {
            if let Some(branch) = args.value("B") {
                refs::check_move(
                    case,
                    call,
                    Target::Branch(branch),
                    Some(args.operand(1).unwrap_or(&"HEAD".into())),
                );
            }
            case.prior.created_repository = true;
        }
        Some("remove") => {
            check_remove(case, call, &args);
            check_unregister(case, call, args.operand(0));
        }
        Some("move") => note_move(case, call, &args),
        Some("prune") => check_unregister(case, call, None),
        Some(_) => {}
        None => call.report_hidden_argument(case),
    }
}

fn note_move(case: &mut Case, call: Call, args: &Arguments) {
    if case.stage != Stage::Text {
        return;
    }
    let Some(destination) = args.operand(1).and_then(Word::known) else {
        return;
    };
    let destination = resolve(&call.repository.directory().join(destination));
    for worktree in named_worktrees(call, &case.prior, args.operand(0)).unwrap_or_default() {
        case.prior
            .rearranged
            .note_move(&worktree.path, [destination.clone()]);
    }
}

fn check_remove(case: &mut Case, call: Call, args: &Arguments) {
    let queries = case.queries;
    let alternative = "commit there on a branch, or set the changes aside with `git -C WORKTREE stash push -u`; then \
                       `git worktree remove WORKTREE` needs no force";
    case.ask(Rule::WorktreeRemove, alternative, |prior| {
        // Unforced, git protects changes itself, unless it is told to overlook untracked files.
        let forced = args.has("force")
            || args.hides_options && args.operands.len() > 1
            || call
                .repository
                .config(&prior.settings)?
                .may_be("status.showuntrackedfiles", false);
        // Git does not protect the commits of a detached `HEAD`, whose reflog goes too.
        let is_at_risk =
            |worktree: &&Worktree| (forced || worktree.branch.is_none()) && worktree.path.is_dir();
        for name in &args.operands {
            for worktree in named_worktrees(call, prior, Some(name))?
                .iter()
                .filter(is_at_risk)
            {
                if let Some(work) = unsaved::in_working_tree(queries, &worktree.path, None)? {
                    return Ok(Some(format!(
                        "removing the worktree {} would lose {work}",
                        worktree.path.display()
                    )));
                }
            }
        }
        Ok(None)
    });
}

/// A sandbox does not show the developer's other worktrees, so git takes them for deleted.
fn check_unregister(case: &mut Case, call: Call, name: Option<&Word>) {
    if !case.context.in_sandbox {
        return;
    }
    let places = case.places();
    case.ask(
        Rule::WorktreeRemove,
        "name the worktree that you deleted: `git worktree remove WORKTREE`",
        |prior| {
            let is_hidden = |Worktree { path, .. }: &Worktree| {
                !path.exists() && places.in_workspace(path).is_none() && !places.is_temporary(path)
            };
            let hidden = named_worktrees(call, prior, name)?
                .into_iter()
                .find(is_hidden);
            Ok(hidden.map(|it| {
                format!(
                    "the worktree {} lies outside the sandbox, and only looks deleted",
                    it.path.display()
                )
            }))
        },
    );
}

/// The linked worktrees that a word may mean. Git accepts the end of a path as well.
fn named_worktrees(call: Call, prior: &PriorEffects, name: Option<&Word>) -> Answer<Vec<Worktree>> {
    let is_named = |path: &Path| match name {
        Some(Word::Known(name)) => {
            path.ends_with(name)
                || resolve(&call.repository.directory().join(name)) == resolve(path)
        }
        // A number, as in `/tmp/w$$`, leaves the rest of the last name as it is written.
        Some(word @ Word::Partial(partial)) if partial.numeric => Path::new(&words::as_glob(word))
            .file_name()
            .zip(path.file_name())
            .is_none_or(|(pattern, name)| {
                Glob::matches_without_classes(&pattern.to_string_lossy(), &name.to_string_lossy())
            }),
        _ => true,
    };
    let is_meant = |Worktree { path, .. }: &Worktree| {
        is_named(path) || prior.rearranged.destinations_of(path).any(&is_named)
    };
    Ok(call
        .repository
        .worktrees()?
        .into_iter()
        .skip(1)
        .filter(is_meant)
        .collect())
}

pub fn submodule(case: &mut Case, call: Call) {
    let (Some(action), rest) = call.action() else {
        return;
    };
    let args = SUBMODULE.parse(rest.args);
    if args.has("force") && !args.has("help") {
        let pathspecs = pathspecs(&args, &args.operands);
        match action.known() {
            Some("deinit") => check_submodule_removal(case, call, &pathspecs),
            Some("update") => check_submodules(case, call, &args, &pathspecs),
            Some(_) => {}
            None => call.report_hidden_argument(case),
        }
    }
}
