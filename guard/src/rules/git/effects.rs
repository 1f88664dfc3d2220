//! Notes what a git command will have done by the time that later steps of the same text run.

use std::path::Path;

use super::call::Call;
use super::saving::saved_by;
use crate::rules::case::Earlier;
use crate::rules::options::Grammar;
use crate::rules::repository::normalise_key;
use crate::shell::Word;

const CONFIG: Grammar =
    Grammar("f|file= blob= t|type= default= comment= value= get get-all get-regexp unset unset-all");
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

pub fn note(earlier: &mut Earlier, call: Call) {
    if READ_ONLY.contains(&call.name) {
        return;
    }
    let directory = call.repository.location.plain_directory().map(Path::to_owned);
    earlier.saved = directory.zip(saved_by(call, earlier));
    earlier.may_have_changed_anything = true;
    match call.name {
        "add" | "stage" => {
            earlier.staged = true;
            earlier.staged_empty |= Grammar("N|intent-to-add").parse(call.args).has("intent-to-add");
        }
        "clone" | "init" => earlier.created_repository = true,
        "commit" | "am" => {
            earlier.staged = false;
            earlier.grown_branches.push(earlier.branch.clone());
        }
        "config" => note_setting(earlier, call),
        "remote" => note_mirror(earlier, call),
        _ => {}
    }
}

fn note_setting(earlier: &mut Earlier, call: Call) {
    let args = CONFIG.parse(call.args);
    let operands = match args.operand(0).and_then(Word::known) {
        Some("get" | "unset" | "list") => return,
        Some("set") => &args.operands[1..],
        _ => &args.operands[..],
    };
    let [key, value, ..] = operands else { return };
    if !args.has_any(&["get", "get-all", "get-regexp", "unset", "unset-all"]) {
        match key.known() {
            Some(key) => earlier.settings.push((normalise_key(key), (*value).clone())),
            None => earlier.rewrote_config = true,
        }
    }
}

fn note_mirror(earlier: &mut Earlier, call: Call) {
    let args = REMOTE_ADD.parse(call.args);
    let Some(name) = args.operand(1).filter(|_| args.has("mirror")) else { return };
    let direction = args.value("mirror").and_then(Word::known);
    if direction != Some("fetch") {
        earlier.settings.push((format!("remote.{name}.mirror"), "true".into()));
    }
    if direction != Some("push") {
        earlier.settings.push((format!("remote.{name}.fetch"), "+refs/*:refs/*".into()));
    }
}
