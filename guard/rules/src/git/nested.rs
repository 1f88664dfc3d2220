//! The commands that git runs on its caller's behalf.

use std::path::PathBuf;

use scc_shell::Word;

use super::call::Call;
use crate::case::{Case, Nested, Stage};
use crate::options::Grammar;

const COMMAND_SETTINGS: [&str; 7] = [
    "core.askpass",
    "core.editor",
    "core.fsmonitor",
    "core.pager",
    "diff.external",
    "interactive.difffilter",
    "sequence.editor",
];
const COMMAND_SETTING_SUFFIXES: [&str; 6] = [
    ".clean",
    ".smudge",
    ".textconv",
    ".driver",
    ".cmd",
    ".command",
];
pub const COMMAND_VARIABLES: [&str; 7] = [
    "EDITOR",
    "GIT_EDITOR",
    "GIT_EXTERNAL_DIFF",
    "GIT_PAGER",
    "GIT_SEQUENCE_EDITOR",
    "PAGER",
    "VISUAL",
];

/// Stands in shell text for what the text around it does not show.
const GAP: &str = "\"$SCC_GUARD_UNKNOWN\"";

pub fn collect(case: &mut Case, call: Call) {
    let location = &call.repository.location;
    let mut scripts = Vec::new();
    // Agents pass many such settings in their own calls, which reach the guard only at exec.
    if case.stage == Stage::Text {
        let names_command = |key: &str| {
            COMMAND_SETTINGS.contains(&key)
                || key.starts_with("pager.")
                || COMMAND_SETTING_SUFFIXES
                    .iter()
                    .any(|suffix| key.ends_with(suffix))
        };
        scripts.extend(
            location
                .settings
                .iter()
                .filter(|(key, _)| names_command(key))
                .map(|(_, value)| as_script(value)),
        );
        scripts.extend(
            COMMAND_VARIABLES
                .iter()
                .filter_map(|name| location.variables.get(*name))
                .map(as_script),
        );
    }

    let values_of = |grammar: Grammar, names: &[&str]| -> Vec<String> {
        let args = grammar.parse(call.args);
        names
            .iter()
            .flat_map(|name| args.values(name))
            .map(as_script)
            .collect()
    };
    let (action, rest) = call.action();
    let mut directory = location.directory.clone();
    match (call.name, action.and_then(Word::known)) {
        ("rebase", _) => scripts.extend(values_of(Grammar("x|exec= s= X= C= S?"), &["exec"])),
        ("difftool", _) => scripts.extend(values_of(Grammar("x|extcmd= t="), &["extcmd"])),
        ("push" | "fetch" | "pull" | "ls-remote" | "clone", _) => {
            let names = ["exec", "receive-pack", "upload-pack"];
            scripts.extend(values_of(
                Grammar("exec= receive-pack= upload-pack="),
                &names,
            ));
        }
        ("bisect", Some("run")) => scripts.push(quote_all(rest.args)),
        ("submodule" | "submodule--helper", Some("foreach")) => {
            let command = Grammar("").parse_until_command(rest.args, 0).operands;
            scripts.extend(
                command
                    .split_first()
                    .map(|(first, rest)| with_arguments(&as_script(first), rest.iter().copied())),
            );
            directory = None;
        }
        ("for-each-repo", _) => {
            scripts.push(with_arguments(
                "git",
                Grammar("config=")
                    .parse_until_command(call.args, 0)
                    .operands,
            ));
            directory = None;
        }
        _ => {}
    }
    for text in scripts {
        queue(
            case,
            call,
            Nested {
                text,
                directory: directory.clone(),
                settings: location.settings.clone(),
            },
        );
    }
}

/// Git runs a `!` alias at the top of the working tree, with the arguments as `"$@"` and appended.
pub fn collect_alias(case: &mut Case, call: Call, script: &str) {
    let location = &call.repository.location;
    let top = |directory: &PathBuf| {
        directory
            .ancestors()
            .find(|ancestor| ancestor.join(".git").exists())
            .unwrap_or(directory)
            .to_owned()
    };
    let text = match call.args {
        [] => script.to_owned(),
        args => format!("set -- {}\n{script} \"$@\"", quote_all(args)),
    };
    queue(
        case,
        call,
        Nested {
            text,
            directory: location.directory.as_ref().map(top),
            settings: location.settings.clone(),
        },
    );
}

/// Git puts its own directory first on `PATH` for these commands, so no shim sees them. A gate
/// does, but by then a rebase would be left half done.
fn queue(case: &mut Case, call: Call, nested: Nested) {
    if case.stage == Stage::Text || !case.context.gate_in_force || call.name == "rebase" {
        case.nested.push(nested);
    }
}

fn as_script(word: &Word) -> String {
    word.pieces().join(GAP)
}

fn with_arguments<'a>(script: &str, args: impl IntoIterator<Item = &'a Word>) -> String {
    format!("{script} {}", quote_all(args))
}

fn quote_all<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    let quote = |word: &Word| {
        word.pieces()
            .iter()
            .map(|piece| shell_words::quote(piece))
            .collect::<Vec<_>>()
            .join(GAP)
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
