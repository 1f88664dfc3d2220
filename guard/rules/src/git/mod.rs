//! Git: finds the subcommand that will really run, and hands it to its rule.

mod backup;
mod call;
mod checkout;
mod command_line;
mod discard;
mod effects;
mod expiry;
mod hooks;
mod ignored;
mod nested;
mod push;
mod refs;
mod saving;
mod scratch;
mod sparse;
mod stash;
mod worktree;

use call::Call;
use command_line::{is_git_command, read_global_options};
pub use nested::COMMAND_VARIABLES;

use super::case::Case;
use super::custom;
use super::repository::Location;
use scc_protocol::policy::Rule;
use scc_shell::{Invocation, Word};

const MAX_ALIAS_EXPANSIONS: usize = 32;

pub fn is_git(program: &str) -> bool {
    program == "git" || program.starts_with("git-")
}

/// The subcommand as it is written, in `git -C x status` or in `git-status`. It may be an alias.
pub fn subcommand(invocation: &Invocation) -> Option<&str> {
    let named = || {
        read_global_options(invocation.args(), &mut Location::default(), |_| None)
            .first()?
            .known()
    };
    invocation.program()?.strip_prefix("git-").or_else(named)
}

/// Whether the command makes a patch or a stash, as a hook runner does before it puts edits aside.
pub fn makes_backup(invocation: &Invocation) -> bool {
    let words = read_global_options(invocation.args(), &mut Location::default(), |_| None);
    words
        .split_first()
        .is_some_and(|(name, args)| backup::makes_backup(name.prefix(), args))
}

pub fn check(case: &mut Case, invocation: &Invocation) {
    let location = Location {
        directory: invocation.directory.clone(),
        variables: invocation.env.clone(),
        ..Location::default()
    };
    let mut expansions_left = MAX_ALIAS_EXPANSIONS;
    match invocation
        .program()
        .and_then(|program| program.strip_prefix("git-"))
    {
        Some(dashed) => {
            let words = [&[Word::from(dashed)], invocation.args()].concat();
            check_respelled(case, invocation, location, &words, &mut expansions_left);
        }
        None => check_words(
            case,
            invocation,
            location,
            invocation.args(),
            &mut expansions_left,
        ),
    }
}

/// Judges what an alias or a dashed name stands for, which the policy's own rules have yet to see.
fn check_respelled(
    case: &mut Case,
    invocation: &Invocation,
    location: Location,
    words: &[Word],
    expansions_left: &mut usize,
) {
    let spelled_out = Invocation {
        argv: [&["git".into()], words].concat(),
        ..Invocation::default()
    };
    custom::check(case, &spelled_out, "git");
    check_words(case, invocation, location, words, expansions_left);
}

/// Judges the words after `git`.
fn check_words(
    case: &mut Case,
    invocation: &Invocation,
    mut location: Location,
    words: &[Word],
    expansions_left: &mut usize,
) {
    let words = read_global_options(words, &mut location, |name| case.variable(invocation, name));
    let Some((name, args)) = words.split_first() else {
        return;
    };
    let repository = case.queries.repository(location);
    let call = Call {
        name: name.known().unwrap_or("…"),
        args,
        stdin: &invocation.stdin,
        issuer: case.issuer(),
        repository: &repository,
    };
    if name.known().is_none() {
        return call.report_hidden_argument(case);
    }

    nested::collect(case, call);
    if let Some(rule) = rule_for(call.name) {
        scratch::check_unless_scratch(case, call, rule);
    }
    // Git starts itself again for the command behind an alias, and that exec is the one to report.
    if *expansions_left == MAX_ALIAS_EXPANSIONS {
        hooks::note_skipping(case, call);
    }
    effects::note(&mut case.prior, call);
    if is_git_command(call.name) {
        return;
    }

    let Some(config) = call.config(case) else {
        return;
    };
    let aliases = config.possible(&format!("alias.{}", call.name));
    let may_be_corrected = config.possible("help.autocorrect").iter().any(|setting| {
        !matches!(
            setting.known(),
            Some("0" | "false" | "no" | "off" | "show" | "never")
        )
    });
    let may_mean_another =
        may_be_corrected || case.prior.rewrote_config || repository.location.is_partial;
    if aliases.is_empty() && may_mean_another && repository.has_command(call.name) != Ok(true) {
        let reason = format!(
            "`{}` is no git command, and git may run another in its place",
            call.name
        );
        case.report_unseen(
            Rule::GitUnresolved,
            reason,
            "spell out the command, as in `git status`",
        );
    }
    for alias in aliases {
        if *expansions_left == 0 {
            return call.report_hidden_argument(case);
        }
        let Some(alias) = alias.known() else {
            return call.report_hidden_argument(case);
        };
        *expansions_left -= 1;
        if let Some(script) = alias.strip_prefix('!') {
            nested::collect_alias(case, call, script);
        } else if let Some(expansion) = split_alias(alias) {
            let words = [&expansion[..], args].concat();
            check_respelled(
                case,
                invocation,
                repository.location.clone(),
                &words,
                expansions_left,
            );
        }
        // The alias may not be the one in force.
        case.prior.saved = None;
    }
}

/// Git reads quotes in an alias as a shell does, but knows no comments and unescapes everywhere.
fn split_alias(alias: &str) -> Option<Vec<Word>> {
    const NO_COMMENT: &str = "\0#";
    let words = shell_words::split(&alias.replace('#', NO_COMMENT)).ok()?;
    Some(
        words
            .into_iter()
            .map(|word| Word::Known(word.replace(NO_COMMENT, "#").replace('\\', "")))
            .collect(),
    )
}

/// The rule for a subcommand that can lose work.
fn rule_for(subcommand: &str) -> Option<fn(&mut Case, Call)> {
    Some(match subcommand {
        "branch" => refs::branch,
        "checkout" => checkout::checkout,
        "checkout-index" => discard::checkout_index,
        "cherry-pick" => ignored::cherry_pick,
        "clean" => discard::clean,
        "fast-import" => refs::fast_import,
        "fetch" => refs::fetch,
        "filter-branch" | "filter-repo" => refs::filter_history,
        "gc" | "maintenance" => expiry::gc,
        "merge" => ignored::merge,
        "mv" => discard::mv,
        "prune" => expiry::prune,
        "pull" => |case, call| {
            refs::fetch(case, call);
            ignored::merge(case, call);
        },
        "push" | "send-pack" | "http-push" => push::push,
        "read-tree" => discard::read_tree,
        "rebase" => refs::rebase,
        "reflog" => expiry::reflog,
        "refs" => refs::refs,
        "remote-http" | "remote-https" | "remote-ftp" | "remote-ftps" => push::remote_helper,
        "repack" => expiry::repack,
        "replay" => refs::replay,
        "reset" => checkout::reset,
        "restore" => checkout::restore,
        "rm" => discard::rm,
        "sparse-checkout" => sparse::sparse_checkout,
        "stash" => stash::stash,
        "submodule" | "submodule--helper" => worktree::submodule,
        "switch" => checkout::switch,
        "symbolic-ref" => refs::symbolic_ref,
        "tag" => refs::tag,
        "update-ref" => refs::update_ref,
        "worktree" => worktree::worktree,
        _ => return None,
    })
}
