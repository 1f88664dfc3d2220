//! Applies rules that are written as data.

use std::cell::LazyCell;

use scc_protocol::policy::{CustomRule, Glob};
use scc_protocol::verdict::Finding;
use scc_shell::{Input, Invocation, Word};

use super::case::Case;

pub fn names_program(rule: &CustomRule, program: &str) -> bool {
    rule.program.names().iter().any(|name| name == program)
}

pub fn check(case: &mut Case, invocation: &Invocation, program: &str) {
    let args = LazyCell::new(|| {
        invocation
            .args()
            .iter()
            .map(Word::to_string)
            .collect::<Vec<_>>()
    });
    let statements = LazyCell::new(|| statements(invocation));
    let matches_an_argument = |glob: &Glob| args.iter().any(|arg| glob.matches(arg));
    let any_matches =
        |globs: &[Glob], statement: &str| globs.iter().any(|glob| glob.matches(statement));

    let fires = |rule: &&CustomRule| {
        let counts = |it: &String| {
            any_matches(&rule.statements, it) && !any_matches(&rule.unless_statements, it)
        };
        names_program(rule, program)
            && (rule.subcommands.is_empty()
                || rule
                    .subcommands
                    .iter()
                    .any(|subcommand| leads(subcommand, &args)))
            && rule.args.iter().all(matches_an_argument)
            && !rule.unless.iter().any(matches_an_argument)
            && (rule.statements.is_empty() || statements.iter().any(counts))
    };
    for CustomRule {
        id,
        reason,
        alternative,
        ..
    } in case.policy.custom_rules_for(program).filter(fires)
    {
        case.record(Finding {
            rule: id.clone(),
            reason: reason.clone(),
            alternative: alternative.clone(),
        });
    }
}

/// Whether the subcommand's words are the first operands. No grammar says which options take a
/// value, so the word after an option may be read either way.
fn leads(subcommand: &str, args: &[String]) -> bool {
    let words: Vec<&str> = subcommand.split_whitespace().collect();
    // For each reading so far, how many of the words it has matched.
    let mut readings = vec![0];
    let mut may_be_value = false;
    for arg in args {
        if readings.is_empty() || readings.contains(&words.len()) {
            break;
        }
        let is_option = arg.starts_with('-');
        let advanced = readings
            .iter()
            .filter(|&&matched| Glob::pattern_matches(words[matched], arg))
            .map(|it| it + 1);
        let may_skip = is_option || may_be_value;
        readings = if may_skip {
            advanced.chain(readings.iter().copied()).collect()
        } else {
            advanced.collect()
        };
        readings.sort_unstable();
        readings.dedup();
        may_be_value = is_option && !arg.contains('=');
    }
    readings.contains(&words.len())
}

fn statements(invocation: &Invocation) -> Vec<String> {
    let piped = if let Input::Text(text) = &invocation.stdin {
        Some(text.to_string())
    } else {
        None
    };
    let args = invocation
        .args()
        .iter()
        .map(|arg| without_option_name(&arg.to_string()).to_owned());
    args.chain(piped)
        .flat_map(|script| split_statements(&script))
        .collect()
}

/// The value in `--command=…` or `-c…`.
fn without_option_name(arg: &str) -> &str {
    let is_name = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    match arg.strip_prefix("--") {
        Some(long) => long
            .split_once('=')
            .filter(|(name, _)| is_name(name))
            .map_or(arg, |(_, value)| value),
        None => arg
            .strip_prefix('-')
            .and_then(|short| short.get(1..))
            .unwrap_or(arg),
    }
}

/// Splits at semicolons, and drops comments, the text of strings, case and extra space.
fn split_statements(script: &str) -> Vec<String> {
    let mut bare = String::new();
    let mut rest = script;
    while let Some(next) = rest.chars().next() {
        let skipped = [
            ("--", "\n", " "),
            ("/*", "*/", " "),
            ("'", "'", "''"),
            ("\"", "\"", " \"\""),
        ];
        match skipped.iter().find(|(open, ..)| rest.starts_with(open)) {
            Some((open, close, replacement)) => {
                bare.push_str(replacement);
                rest = rest[open.len()..]
                    .split_once(close)
                    .map_or("", |(_, after)| after);
            }
            None => {
                bare.push(next.to_ascii_lowercase());
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    // A client's own commands, such as `\c shop` and `.mode csv`, end with their line.
    let is_clients_own =
        |line: &str| line.starts_with('\\') || line.starts_with('.') && !line.contains('(');
    let lines = bare.lines().map(|line| {
        if is_clients_own(line.trim_start()) {
            ";"
        } else {
            line
        }
    });
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    words
        .join(" ")
        .split(';')
        .map(|statement| statement.trim().to_owned())
        .collect()
}
