//! Commands whose success puts work where the next command of an `&&` list cannot lose it.

use scc_shell::Word;

use super::call::Call;
use crate::case::{PriorEffects, Saved};
use crate::options::Grammar;
use crate::words;

pub const COMMIT: Grammar = Grammar(
    "a|all n verify m|message= F|file= C|reuse-message= c|reedit-message= t|template= author= date= fixup= squash= cleanup= \
     trailer= S? u? dry-run short porcelain long z|null p|patch interactive o|only pathspec-from-file=",
);
/// With these, a commit may succeed and still leave changes out.
const PARTIAL_COMMIT: [&str; 11] = [
    "help",
    "dry-run",
    "short",
    "porcelain",
    "long",
    "null",
    "patch",
    "interactive",
    "only",
    "fixup",
    "pathspec-from-file",
];
const STASH: Grammar = Grammar("m|message= p|patch S|staged pathspec-from-file=");

/// What the command will have saved if it succeeds. Only the plainest spellings count.
pub fn saved_by(call: Call, prior: &PriorEffects) -> Option<Saved> {
    if call.args.iter().any(words::splits) {
        return None;
    }
    match call.name {
        "add" => stages_everything(call).then_some(Saved::InIndex),
        "commit" => {
            let args = COMMIT.parse(call.args);
            let takes_all = args.has("all") || call.saved(prior) == Some(Saved::InIndex);
            (takes_all && args.operands.is_empty() && !args.has_any(&PARTIAL_COMMIT))
                .then_some(Saved::InHistory)
        }
        "stash" => saved_by_stash(call),
        _ => None,
    }
}

fn stages_everything(call: Call) -> bool {
    let is_at_top = || call.repository.directory().join(".git").exists();
    let means_all = |word: &Word| match word.known() {
        Some("-A" | "--all" | "-u" | "--update") => true,
        Some(".") => is_at_top(),
        _ => false,
    };
    !call.args.is_empty() && call.args.iter().all(means_all)
}

fn saved_by_stash(call: Call) -> Option<Saved> {
    let args = STASH.parse(call.args);
    if args.hides_options || args.has_any(&["help", "patch", "staged", "pathspec-from-file"]) {
        return None;
    }
    // Anywhere but first, `push` or `apply` would be a path.
    match (call.args.first().and_then(Word::known), &args.operands[..]) {
        (_, []) | (Some("push"), [_]) => Some(Saved::InHistory),
        (Some("apply"), [_, named @ ..]) if names_newest_stash(named) => Some(Saved::NewestStash),
        _ => None,
    }
}

pub fn names_newest_stash(operands: &[&Word]) -> bool {
    operands
        .iter()
        .all(|stash| matches!(stash.known(), Some("0" | "stash@{0}")))
}
