//! Notes what a git command will have done by the time that later steps of the same text run.

use std::path::{Path, PathBuf};

use scc_shell::Word;

use super::call::Call;
use super::saving::saved_by;
use crate::case::{PriorEffects, SaveAttempt, Saved};
use crate::options::Grammar;
use crate::places::resolve;
use crate::repository::normalise_key;

const CONFIG: Grammar = Grammar(
    "f|file= blob= t|type= default= comment= value= get get-all get-regexp unset unset-all",
);
const NEW_REPOSITORY: Grammar = Grammar(
    "b|branch= initial-branch= o|origin= c|config= u|upload-pack= j|jobs= depth= filter= reference= template= \
     object-format= ref-format= separate-git-dir=",
);
const REMOTE_ADD: Grammar = Grammar("t|track= m|master= mirror?");

const READ_ONLY: [&str; 12] = [
    "blame",
    "cat-file",
    "describe",
    "diff",
    "grep",
    "log",
    "ls-files",
    "merge-base",
    "rev-list",
    "rev-parse",
    "show",
    "status",
];

pub fn note(prior: &mut PriorEffects, call: Call) {
    if READ_ONLY.contains(&call.name) {
        return;
    }
    let directory = call
        .repository
        .location
        .plain_directory()
        .map(Path::to_owned);
    prior.saved = directory.zip(saved_by(call, prior));
    prior.may_have_changed_anything = true;
    note_save_attempt(prior, call);
    match call.name {
        "add" | "stage" => {
            prior.staged = true;
            prior.staged_empty |= Grammar("N|intent-to-add")
                .parse(call.args)
                .has("intent-to-add");
        }
        "clone" | "init" => {
            prior.created_repository = true;
            prior
                .new_repositories
                .extend(new_repository(call).map(|directory| (directory, true)));
        }
        "worktree" => {
            prior.added_worktree |= !matches!(
                call.action().0.and_then(Word::known),
                Some("list" | "remove" | "prune")
            )
        }
        "commit" | "am" => {
            prior.staged = false;
            prior.grown_branches.push(prior.branch.clone());
        }
        "config" => note_setting(prior, call),
        "read-tree" | "update-index" => prior.unstaged = true,
        "remote" => note_remote(prior, call),
        _ => {}
    }
}

/// The directory in which `git init` or `git clone` makes a repository that is whole in itself.
fn new_repository(call: Call) -> Option<PathBuf> {
    let args = NEW_REPOSITORY.parse(call.args);
    if args.hides_options
        || args.has_any(&["help", "separate-git-dir", "config"])
        || call.repository.is_named_explicitly()
    {
        return None;
    }
    let name = match (call.name, &args.operands[..]) {
        ("init", []) => ".",
        ("init", [directory]) | ("clone", [_, directory]) => directory.known()?,
        ("clone", [url]) => url
            .known()?
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .rsplit(['/', ':'])
            .next()?,
        _ => return None,
    };
    Some(resolve(
        &call.repository.location.directory.as_ref()?.join(name),
    ))
}

fn note_save_attempt(prior: &mut PriorEffects, call: Call) {
    match (&prior.saved, call.name) {
        (Some((directory, Saved::InHistory)), name) => {
            let directory = directory.clone();
            prior.save_attempt = Some(SaveAttempt {
                directory,
                is_commit: name == "commit",
                merge_followed: false,
            });
        }
        (_, "cherry-pick" | "merge" | "pull" | "rebase" | "revert") => {
            prior
                .save_attempt
                .iter_mut()
                .for_each(|attempt| attempt.merge_followed = true);
        }
        // These can bring the edits back into the working tree.
        (_, "reset" | "stash") => prior.save_attempt = None,
        _ => {}
    }
}

fn note_setting(prior: &mut PriorEffects, call: Call) {
    let args = CONFIG.parse(call.args);
    let operands = match args.operand(0).and_then(Word::known) {
        Some("get" | "unset" | "list") => return,
        Some("set") => &args.operands[1..],
        _ => &args.operands[..],
    };
    let [key, value, ..] = operands else { return };
    if !args.has_any(&["get", "get-all", "get-regexp", "unset", "unset-all"]) {
        match key.known() {
            Some(key) => prior.settings.push((normalise_key(key), (*value).clone())),
            None => prior.rewrote_config = true,
        }
    }
}

fn note_remote(prior: &mut PriorEffects, call: Call) {
    let args = REMOTE_ADD.parse(call.args);
    if let [action, name, ..] = args.operands[..]
        && action.known() == Some("set-url")
    {
        prior
            .settings
            .push((format!("remote.{name}.pushurl"), Word::unknown()));
    }
    if !args.has("mirror") {
        return;
    }
    let Some(name) = args.operand(1) else { return };
    let direction = args.value("mirror").and_then(Word::known);
    if direction != Some("fetch") {
        prior
            .settings
            .push((format!("remote.{name}.mirror"), "true".into()));
    }
    if direction != Some("push") {
        prior
            .settings
            .push((format!("remote.{name}.fetch"), "+refs/*:refs/*".into()));
    }
}
