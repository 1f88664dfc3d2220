//! Commands that drop stashes, or take one that belongs to another worktree.

use scc_protocol::policy::Rule;
use scc_shell::Word;

use super::backup;
use super::call::Call;
use super::saving::names_newest_stash;
use crate::case::{Case, Earlier, Saved};
use crate::options::Grammar;
use crate::repository::{Answer, CannotTell};

const KEEP_STASH: &str =
    "a stash does no harm where it is; `git stash pop` applies and drops it, and `git branch saved stash@{0}` keeps it";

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
        Some("drop") if call.saved(&case.earlier) == Some(Saved::NewestStash) && names_newest_stash(&args.operands) => {
            case.earlier.unstashed = true;
        }
        Some("drop") => check_drop(case, call, args.operand(0)),
        Some("clear") => check_clear(case, call),
        Some("pop" | "apply") => {
            if args.operands.is_empty() && !case.earlier.stashed {
                case.ask(
                    Rule::StashForeign,
                    "find yours with `git stash list`, and name it: `git stash pop stash@{1}`",
                    |it| Ok(made_in_another_worktree(call, it).unwrap_or_default()),
                );
            }
            case.earlier.unstashed |= action == Some("pop") && !case.earlier.stashed;
        }
        Some("push" | "save") => case.earlier.stashed = true,
        Some(_) => {}
        None => call.report_hidden_argument(case),
    }
}

pub fn check_clear(case: &mut Case, call: Call) {
    case.ask(Rule::StashClear, KEEP_STASH, |earlier| loss(call, earlier, None));
}

pub fn check_drop(case: &mut Case, call: Call, stash: Option<&Word>) {
    case.ask(Rule::StashDrop, KEEP_STASH, |earlier| {
        let revision = match stash.map(Word::known) {
            None => "refs/stash".to_owned(),
            Some(Some(index)) if index.bytes().all(|digit| digit.is_ascii_digit()) => format!("refs/stash@{{{index}}}"),
            Some(Some(revision)) => revision.to_owned(),
            Some(None) => return loss(call, earlier, None),
        };
        // An earlier pop or drop shifts the numbers.
        match call.repository.resolve(&revision) {
            Ok(Some(id)) if !earlier.unstashed => loss(call, earlier, Some(&id)),
            _ => loss(call, earlier, None),
        }
    });
    case.earlier.unstashed = true;
}

/// Looks at one stash, or at all of them.
fn loss(call: Call, earlier: &Earlier, only: Option<&str>) -> Answer<Option<String>> {
    if earlier.stashed {
        return Err(CannotTell::because("an earlier command of the same text makes a stash"));
    }
    for (id, message) in call.repository.stashes()? {
        if only.is_none_or(|only| only == id)
            && !call.repository.stash_is_saved(&id)?
            && !backup::has_served(call, &id)?
        {
            return Ok(Some(format!("the changes in the stash \"{message}\" exist nowhere else")));
        }
    }
    Ok(None)
}

/// All worktrees share one list of stashes, so the newest may be another agent's.
fn made_in_another_worktree(call: Call, earlier: &Earlier) -> Answer<Option<String>> {
    let stashes = call.repository.stashes()?;
    let made_on = stashes.first().and_then(|(_, message)| {
        Some(message.strip_prefix("WIP on ").or(message.strip_prefix("On "))?.split_once(':')?.0)
    });
    let Some(branch) = made_on else { return Ok(None) };
    let (here_now, here_then) = (call.current_branch(&Earlier::default())?, call.current_branch(earlier)?);
    if [here_now, here_then].iter().flatten().any(|here| here == branch) {
        return Ok(None);
    }
    let owner = call.repository.worktrees()?.into_iter().find(|worktree| worktree.branch.as_deref() == Some(branch));
    Ok(owner.map(|owner| format!("the newest stash was made on {branch}, in the worktree {}", owner.path.display())))
}
