//! Commands that erase the last traces of commits: reflog entries and unreachable objects.

use scc_protocol::policy::Rule;
use scc_shell::Word;

use super::call::Call;
use super::stash;
use crate::case::Case;
use crate::options::Grammar;
use crate::repository::{Answer, CannotTell};

const REFLOG: Grammar = Grammar("n|dry-run all expire= expire-unreachable=");
const GC: Grammar = Grammar("prune? max-cruft-size= expire-to= task= schedule=");
const PRUNE: Grammar = Grammar("n|dry-run expire=");
const REPACK: Grammar =
    Grammar("a A d k|keep-unreachable cruft cruft-expiration= unpack-unreachable= g|geometric=");

/// Pruning anything younger also races with every other git process in the repository.
const GRACE_SECONDS: i64 = 60 * 60;

const LEAVE_TO_GC: &str = "run plain `git gc`, which keeps recent history recoverable";

fn is_never(date: &Word) -> bool {
    matches!(date.known(), Some("never" | "false"))
}

fn is_immediate(call: Call, date: &Word) -> bool {
    match date.known() {
        _ if is_never(date) => false,
        None | Some("now" | "all") => true,
        Some(date) => match call.repository.age_of(date) {
            Ok(age) => age < GRACE_SECONDS,
            Err(cause) => cause != CannotTell::NoRepository,
        },
    }
}

pub fn reflog(case: &mut Case, call: Call) {
    let Some((action, rest)) = call.args.split_first() else {
        return;
    };
    let args = REFLOG.parse(rest);
    if args.is_rehearsal() {
        return;
    }
    let is_stash =
        |word: &&Word| word.prefix().trim_start_matches("refs/").split('@').next() == Some("stash");
    let (stashes, others): (Vec<&Word>, Vec<&Word>) =
        args.operands.iter().copied().partition(is_stash);
    match action.known() {
        Some("expire") => {
            let dates: Vec<&Word> = args
                .values("expire")
                .chain(args.values("expire-unreachable"))
                .collect();
            dates
                .iter()
                .for_each(|date| check_reflog_expiry(case, call, date));
            check_configured_expiry(case, call, false);
            if args.hides_options {
                call.report_hidden_argument(case);
            }
        }
        Some("delete" | "drop") => {
            for entry in stashes {
                stash::check_drop(
                    case,
                    call,
                    if action.known() == Some("delete") {
                        Some(entry)
                    } else {
                        None
                    },
                );
            }
            if !others.is_empty() || args.has("all") {
                case.ask(Rule::ReflogExpire, LEAVE_TO_GC, |_| {
                    held_only_by_reflog(call, "now")
                });
            }
        }
        Some(_) => {}
        None => call.report_hidden_argument(case),
    }
}

fn check_reflog_expiry(case: &mut Case, call: Call, date: &Word) {
    if is_immediate(call, date) {
        let reason = "expiring the reflog erases the way back to commits that were amended, rebased or reset away";
        case.report(Rule::ReflogExpire, reason, LEAVE_TO_GC);
    } else if !is_never(date)
        && let Some(date) = date.known()
    {
        case.ask(Rule::ReflogExpire, LEAVE_TO_GC, |_| {
            held_only_by_reflog(call, date)
        });
    }
}

/// For a command that leaves no reflog at all. The list of stashes is one.
pub fn check_all_reflogs_dropped(case: &mut Case, call: Call) {
    stash::check_clear(case, call);
    case.ask(Rule::ReflogExpire, LEAVE_TO_GC, |_| {
        held_only_by_reflog(call, "now")
    });
}

/// A reflog entry is no older than its commit, so commits made after `date` keep theirs.
fn held_only_by_reflog(call: Call, date: &str) -> Answer<Option<String>> {
    let commit = call.repository.newest_commit(&[
        &format!("--until={date}"),
        "--reflog",
        "--not",
        "--all",
    ])?;
    Ok(commit.map(|commit| format!("only the reflog holds commit {commit}")))
}

pub fn gc(case: &mut Case, call: Call) {
    let args = GC.parse(call.args);
    if args.has("help")
        || call.name == "maintenance" && args.operand(0).and_then(Word::known) != Some("run")
    {
        return;
    }
    if args
        .value("prune")
        .is_some_and(|date| is_immediate(call, date))
    {
        report_prune(case);
    }
    if args.hides_options {
        call.report_hidden_argument(case);
    }
    check_configured_expiry(
        case,
        call,
        args.setting("prune") != Some(false) && args.value("prune").is_none(),
    );
}

/// A developer may configure any grace period, so long as there is one.
fn check_configured_expiry(case: &mut Case, call: Call, prunes: bool) {
    let Some(config) = call.config(case) else {
        return;
    };
    for (key, _) in config.entries().filter(|(key, _)| key.starts_with("gc.")) {
        for date in config.possible(key) {
            match key.rsplit('.').next() {
                Some("reflogexpire" | "reflogexpireunreachable") if is_immediate(call, date) => {
                    let reason = format!(
                        "with {key} set to {date}, this erases the way back to replaced commits"
                    );
                    case.report(
                        Rule::ReflogExpire,
                        reason,
                        "leave that setting out, or leave this to the developer",
                    );
                }
                Some("pruneexpire") if prunes && is_immediate(call, date) => report_prune(case),
                _ => {}
            }
        }
    }
}

fn report_prune(case: &mut Case) {
    let reason = "pruning at once deletes dropped commits and stashes for good, and objects that git is still writing";
    case.report(Rule::GcPrune, reason, LEAVE_TO_GC);
}

pub fn prune(case: &mut Case, call: Call) {
    let args = PRUNE.parse(call.args);
    if !args.is_rehearsal()
        && args
            .value("expire")
            .is_none_or(|date| is_immediate(call, date))
    {
        check_unreachable(case, call);
    }
}

pub fn repack(case: &mut Case, call: Call) {
    let args = REPACK.parse(call.args);
    let expires = args
        .values("cruft-expiration")
        .chain(args.values("unpack-unreachable"))
        .any(|it| is_immediate(call, it));
    let leaves_behind =
        args.has("a") && !args.has_any(&["A", "cruft", "keep-unreachable", "unpack-unreachable"]);
    if !args.has("help") && args.has("d") && (expires || leaves_behind) {
        check_unreachable(case, call);
    }
}

fn check_unreachable(case: &mut Case, call: Call) {
    case.ask(Rule::GcPrune, LEAVE_TO_GC, |_| {
        Ok(call
            .repository
            .unreachable_commit()?
            .map(|id| format!("the dropped commit {id} could never be recovered")))
    });
}
