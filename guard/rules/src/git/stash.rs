//! Commands that drop stashes, or take one that belongs to another worktree.

use scc_protocol::policy::Rule;
use scc_shell::Word;

use super::backup;
use super::call::Call;
use super::saving::names_newest_stash;
use crate::case::{Case, PriorEffects, Saved};
use crate::options::Grammar;
use crate::repository::{Answer, CannotTell};

const KEEP_STASH: &str = "a stash does no harm where it is; `git stash pop` applies and drops it, and `git branch saved stash@{0}` keeps it";

pub fn stash(case: &mut Case, call: Call) {
    // Git takes an action only as the first argument, and otherwise means `push`.
    let (action, rest) = match call.args.split_first() {
        Some((action, rest)) if !action.prefix().starts_with('-') => (action.known(), rest),
        _ => (Some("push"), call.args),
    };
    let args = Grammar("m|message=").parse(rest);
    match action {
        _ if args.has("help") => {}
        // Together with the `apply` before it, this is a `pop`.
        Some("drop")
            if call.saved(&case.prior) == Some(Saved::NewestStash)
                && names_newest_stash(&args.operands) =>
        {
            case.prior.unstashed = true;
        }
        Some("drop") => check_drop(case, call, args.operand(0)),
        Some("clear") => check_clear(case, call),
        Some("pop" | "apply") => {
            if args.operands.is_empty() && !case.prior.stashed {
                case.ask(
                    Rule::StashForeign,
                    "find yours with `git stash list`, and name it: `git stash pop stash@{1}`",
                    |it| Ok(made_in_another_worktree(call, it).unwrap_or_default()),
                );
            }
            case.prior.unstashed |= action == Some("pop") && !case.prior.stashed;
        }
        Some("push" | "save") => case.prior.stashed = true,
        Some(_) => {}
        None => call.report_hidden_argument(case),
    }
}

pub fn check_clear(case: &mut Case, call: Call) {
    case.ask(Rule::StashClear, KEEP_STASH, |prior| {
        loss(call, prior, None)
    });
}

pub fn check_drop(case: &mut Case, call: Call, stash: Option<&Word>) {
    case.ask(Rule::StashDrop, KEEP_STASH, |prior| {
        let revision = match stash.map(Word::known) {
            None => "refs/stash".to_owned(),
            Some(Some(index)) if index.bytes().all(|digit| digit.is_ascii_digit()) => {
                format!("refs/stash@{{{index}}}")
            }
            Some(Some(revision)) => revision.to_owned(),
            Some(None) => return loss(call, prior, None),
        };
        // An earlier pop or drop shifts the numbers.
        match call.repository.resolve(&revision) {
            Ok(Some(id)) if !prior.unstashed => loss(call, prior, Some(&id)),
            _ => loss(call, prior, None),
        }
    });
    case.prior.unstashed = true;
}

/// Looks at one stash, or at all of them.
fn loss(call: Call, prior: &PriorEffects, only: Option<&str>) -> Answer<Option<String>> {
    if prior.stashed {
        return Err(CannotTell::because(
            "an earlier command of the same text makes a stash",
        ));
    }
    for (id, message) in call.repository.stashes()? {
        if only.is_none_or(|only| only == id)
            && !call.repository.stash_is_saved(&id)?
            && !backup::has_served(call, &id)?
        {
            return Ok(Some(format!(
                "the changes in the stash \"{message}\" exist nowhere else"
            )));
        }
    }
    Ok(None)
}

/// All worktrees share one list of stashes, so the newest may be another agent's.
fn made_in_another_worktree(call: Call, prior: &PriorEffects) -> Answer<Option<String>> {
    let stashes = call.repository.stashes()?;
    let made_on = stashes.first().and_then(|(_, message)| {
        Some(
            message
                .strip_prefix("WIP on ")
                .or(message.strip_prefix("On "))?
                .split_once(':')?
                .0,
        )
    });
    let Some(branch) = made_on else {
        return Ok(None);
    };
    let here_now = call.current_branch(&PriorEffects::default())?;
    let here_then = call.current_branch(prior)?;
    if [here_now, here_then]
        .iter()
        .flatten()
        .any(|here| here == branch)
    {
        return Ok(None);
    }
    let owner = call
        .repository
        .worktrees()?
        .into_iter()
        .find(|worktree| worktree.branch.as_deref() == Some(branch));
    Ok(owner.map(|owner| {
        format!(
            "the newest stash was made on {branch}, in the worktree {}",
            owner.path.display()
        )
    }))
}
