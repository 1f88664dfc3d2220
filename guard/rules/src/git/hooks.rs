//! Notices a command that keeps the project's git hooks from running. It passes, and is reported.

use scc_protocol::policy::hook_runners;

use super::call::Call;
use super::push::PUSH;
use super::saving::COMMIT;
use super::scratch::is_in_scratch;
use crate::case::{Case, Stage};
use crate::context::Issuer;
use crate::options::Grammar;

const HOOKS_PATH: &str = "core.hooksPath";

pub fn note_skipping(case: &mut Case, call: Call) {
    if case.stage == Stage::Exec
        && let Some(means) = means_of_skipping(case, call)
        && !is_in_scratch(case, call)
    {
        case.skipped_hooks = Some(means);
    }
}

/// `git pull` is not here, since it passes the option on to a `git merge` of its own.
fn means_of_skipping(case: &Case, call: Call) -> Option<String> {
    let grammar = match call.name {
        "commit" => COMMIT,
        "push" => PUSH,
        "merge" => Grammar("verify verify-signatures m|message= F|file="),
        "rebase" => Grammar("verify x|exec="),
        "am" => Grammar("verify n"),
        _ => return None,
    };
    let args = grammar.parse(call.args);
    if args.is_rehearsal() {
        return None;
    }
    if args
        .last_given(&["verify", "n"])
        .is_some_and(|(name, is_on)| is_on == (name == "n"))
    {
        return Some("--no-verify".to_owned());
    }
    // Agents switch hooks off in the calls that they make for themselves.
    if call.issuer == Issuer::Direct && overrides_hooks_path(case, call) {
        return Some(HOOKS_PATH.to_owned());
    }
    hook_runners()
        .iter()
        .flat_map(|runner| &runner.off_switches)
        .find_map(|(name, values)| {
            let value = case.context.variable(name)?.to_string_lossy();
            values.matches(&value).then(|| format!("{name}={value}"))
        })
}

fn overrides_hooks_path(case: &Case, call: Call) -> bool {
    let context = case.context;
    let is_key = |key: &str| key.eq_ignore_ascii_case(HOOKS_PATH);
    // This is how `-c` reaches the command behind an alias.
    let inherited = context
        .variable("GIT_CONFIG_PARAMETERS")
        .unwrap_or_default()
        .to_string_lossy();
    // The session's own environment may name the place where the project's hooks are.
    let leads_to_no_hooks = |index: &str| {
        let path = context
            .variable(&format!("GIT_CONFIG_VALUE_{index}"))
            .unwrap_or_default();
        path.is_empty()
            || case
                .tree
                .children(&call.repository.directory().join(path))
                .is_empty()
    };
    call.repository
        .location
        .settings
        .iter()
        .any(|(key, _)| is_key(key))
        || inherited.split(['\'', '=']).any(is_key)
        || context.environment.iter().any(|(name, key)| {
            let index = name
                .to_str()
                .and_then(|name| name.strip_prefix("GIT_CONFIG_KEY_"));
            index.is_some_and(|index| is_key(&key.to_string_lossy()) && leads_to_no_hooks(index))
        })
}
