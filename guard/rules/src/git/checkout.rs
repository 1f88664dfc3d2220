//! `reset`, `checkout`, `switch` and `restore`, which can lose both files and commits.

use scc_protocol::policy::Rule;
use scc_shell::Word;

use super::call::Call;
use super::discard::{STASH_FIRST, check_submodules, describe, loss, loss_to_revision, pathspecs};
use super::ignored::{self, Arrival};
use super::refs::{self, Target};
use crate::case::Case;
use crate::context::Issuer;
use crate::options::{Arguments, Grammar};
use crate::repository::{Discard, Source};
use crate::words::{self, Printed};

const RESET: Grammar =
    Grammar("hard merge keep mixed soft recurse-submodules? pathspec-from-file=");
const CHECKOUT: Grammar = Grammar(
    "f|force b= B= p|patch d|detach t|track? 2|ours 3|theirs overlay overwrite-ignore orphan= conflict= recurse-submodules? \
     pathspec-from-file= U|unified= inter-hunk-context=",
);
const SWITCH: Grammar = Grammar(
    "f|force discard-changes c|create= C|force-create= d|detach t|track? overwrite-ignore orphan= conflict= \
     recurse-submodules?",
);
const RESTORE: Grammar = Grammar(
    "W|worktree S|staged s|source= 2|ours 3|theirs overlay conflict= recurse-submodules? pathspec-from-file= U|unified= \
     inter-hunk-context=",
);

pub fn reset(case: &mut Case, call: Call) {
    let args = RESET.parse(call.args);
    if args.has("help") {
        return;
    }
    let mode = args.last_of(&["hard", "merge", "keep", "mixed", "soft"]);
    if mode == Some("hard") {
        return check_hard_reset(case, call, &args);
    }
    // Git takes no mode together with paths.
    let names_paths = args
        .separator
        .is_some_and(|before| before < args.operands.len());
    if args.hides_options && !names_paths {
        call.report_hidden_argument(case);
    }
    if mode == Some("merge") {
        case.ask(
            Rule::ResetMerge,
            "unstage with `git reset`, which leaves the files as they are",
            |prior| {
                Ok(describe(
                    call,
                    &call.repository.lost_by_merge_reset(prior.staged)?,
                ))
            },
        );
    }
    if matches!(mode, None | Some("mixed" | "soft")) {
        case.prior.unstaged |= mode != Some("soft");
        if let (false, [revision]) = (names_paths, &args.operands[..]) {
            case.prior.reset_to = Some((*revision).clone());
        }
    }
    // The other modes leave the content of dropped commits in the working tree, if there is one.
    let Some(revision) = args.operand(0) else {
        return;
    };
    if matches!(mode, Some("merge" | "keep")) {
        refs::check_move(case, call, Target::CurrentBranch, Some(revision));
        ignored::check_arrival(case, call, Arrival::Switch, revision);
    } else if mode == Some("soft") && call.repository.is_bare() == Ok(true) {
        refs::check_move(case, call, Target::CurrentBranch, Some(revision));
    }
}

fn check_hard_reset(case: &mut Case, call: Call, args: &Arguments) {
    let alternative = "set them aside with `git stash push`; to move the branch as well, run `git reset --soft COMMIT` first";
    if call.issuer == Issuer::Direct {
        let reason = "`git reset --hard` discards all uncommitted changes to tracked files";
        return case.report(Rule::ResetHard, reason, alternative);
    }
    let head = Word::from("HEAD");
    let revision = args.operand(0).unwrap_or(&head);
    case.ask(Rule::ResetHard, alternative, |prior| {
        loss_to_revision(call, prior, revision, Discard::everything(Source::Nothing))
    });
    if *revision != head {
        refs::check_move_under(
            Rule::ResetHard,
            case,
            call,
            Target::CurrentBranch,
            Some(revision),
        );
    }
    if case.cares_about(Rule::ResetHard) {
        check_submodules(case, call, args, &[]);
    }
}

pub fn restore(case: &mut Case, call: Call) {
    let args = RESTORE.parse(call.args);
    let writes_files = args.setting("worktree").unwrap_or(!args.has("staged"));
    case.prior.unstaged |= !writes_files;
    // A hidden word after `--staged` is a path: unstaging always passes.
    if args.has("help")
        || !writes_files
        || hold_no_work(&args.operands)
        || resolves_own_merge(case, call, &args)
    {
        return;
    }
    let pathspecs = &pathspecs(&args, &args.operands);
    let staged_too = args.has("staged");
    let discard = Discard {
        pathspecs,
        staged_too,
        overlay: args.has("overlay"),
        ..Discard::everything(Source::Index)
    };
    let head = Word::from("HEAD");
    case.ask(Rule::RestoreWorktree, STASH_FIRST, |prior| {
        match args.value("source").or(staged_too.then_some(&head)) {
            Some(revision) => loss_to_revision(call, prior, revision, discard),
            None => loss(call, prior, discard),
        }
    });
    check_submodules(case, call, &args, pathspecs);
}

pub fn switch(case: &mut Case, call: Call) {
    let args = SWITCH.parse(call.args);
    if !args.has("help") {
        let forced =
            args.has_any(&["force", "discard-changes"]) || args.may_hide_option_beside_name();
        check_switch(
            case,
            call,
            &args,
            forced,
            args.value("create"),
            args.value("force-create"),
        );
    }
}

pub fn checkout(case: &mut Case, call: Call) {
    let args = CHECKOUT.parse(call.args);
    if args.has("help") {
        return;
    }
    let only_paths = args.has_any(&["patch", "pathspec-from-file"]);
    let only_branch = args.has_any(&["b", "B", "orphan", "detach", "track"]);
    let is_revision = |word: &Word| {
        call.resolve(&case.prior, word)
            .is_ok_and(|found| found.is_some())
    };
    let (revision, paths) = match (args.separator, &args.operands[..]) {
        _ if only_branch => (None, &[][..]),
        (Some(before), operands) => (operands[..before].first().copied(), &operands[before..]),
        (None, [only]) if !only_paths && !may_name_files(call, only) => (None, &[][..]),
        (None, [first, rest @ ..]) if names_revisions(first) || is_revision(first) => {
            (Some(*first), rest)
        }
        (None, operands) => (None, operands),
    };

    if paths.is_empty() && !only_paths {
        let forced = args.has("force") || args.may_hide_option_beside_name();
        return check_switch(case, call, &args, forced, args.value("b"), args.value("B"));
    }
    if hold_no_work(paths) || resolves_own_merge(case, call, &args) {
        return;
    }
    let pathspecs = &pathspecs(&args, paths);
    let overlay = args.setting("overlay") != Some(false);
    let discard = Discard {
        pathspecs,
        overlay,
        ..Discard::everything(Source::Index)
    };
    case.ask(Rule::CheckoutPath, STASH_FIRST, |prior| match revision {
        Some(revision) => loss_to_revision(
            call,
            prior,
            revision,
            Discard {
                staged_too: true,
                ..discard
            },
        ),
        None => loss(call, prior, discard),
    });
    check_submodules(case, call, &args, pathspecs);
}

/// Taking one side of each conflict is how a merge gets finished, and a deleted file has no
/// content.
fn hold_no_work(paths: &[&Word]) -> bool {
    !paths.is_empty()
        && paths.iter().all(|path| {
            matches!(
                words::printed_by_git(path),
                Some(Printed::Conflicts | Printed::Deleted)
            )
        })
}

/// Whether the command takes one side in a merge that the same text starts after saving every edit.
/// A conflict fails the merge, so no `&&` can show that the saving succeeded. Only a hook is likely
/// to prevent it.
fn resolves_own_merge(case: &Case, call: Call, args: &Arguments) -> bool {
    args.has_any(&["ours", "theirs"])
        && case.prior.save_attempt.as_ref().is_some_and(|attempt| {
            attempt.merge_followed
                && call.repository.location.plain_directory() == Some(&attempt.directory)
                && (!attempt.is_commit || call.repository.has_commit_hooks() == Ok(false))
        })
}

fn names_revisions(word: &Word) -> bool {
    matches!(
        words::printed_by_git(word),
        Some(Printed::CurrentBranch | Printed::Revisions)
    )
}

/// Where no such file exists, nothing is lost whichever way git reads the word.
fn may_name_files(call: Call, word: &Word) -> bool {
    let Some(text) = word.known() else {
        return !names_revisions(word);
    };
    text.contains(['*', '?', '[', '\\'])
        || text.starts_with(':')
        || call
            .repository
            .location
            .variables
            .contains_key("GIT_ICASE_PATHSPECS")
        || call
            .repository
            .location
            .options
            .iter()
            .any(|option| option.starts_with("--work-tree"))
        || call
            .repository
            .directory()
            .join(text)
            .symlink_metadata()
            .is_ok()
}

fn check_switch(
    case: &mut Case,
    call: Call,
    args: &Arguments,
    forced: bool,
    created: Option<&Word>,
    reset: Option<&Word>,
) {
    let head = Word::from("HEAD");
    let start = args.operand(0).unwrap_or(&head);
    if forced {
        let alternative = "switch without force, which keeps the changes, or set them aside with `git stash push -u`";
        case.ask(Rule::CheckoutForce, alternative, |prior| {
            loss_to_revision(call, prior, start, Discard::everything(Source::Nothing))
        });
        check_submodules(case, call, args, &[]);
    } else if *start != head && args.setting("overwrite-ignore") != Some(false) {
        ignored::check_arrival(case, call, Arrival::Switch, start);
    }
    if let Some(branch) = reset {
        refs::check_move(case, call, Target::Branch(branch), Some(start));
    }

    // `--track origin/topic` makes the branch `topic`.
    let tracked = if args.has("track") {
        start.known()
    } else {
        None
    };
    let remote_branch = tracked.map(|name| {
        name.trim_start_matches("refs/")
            .trim_start_matches("remotes/")
    });
    let tracking = remote_branch
        .and_then(|name| name.split_once('/'))
        .map(|(_, branch)| Word::from(branch));
    let created = created
        .or(reset)
        .or(args.value("orphan"))
        .or(tracking.as_ref());
    case.prior
        .created_branches
        .extend(created.map(Word::to_string));
    if let Some(branch) = created.or(args.operand(0)) {
        case.prior.detached = args.has("detach") || branch.prefix().contains(['^', '~']);
        case.prior.branch = Some(branch.to_string());
    }
}
