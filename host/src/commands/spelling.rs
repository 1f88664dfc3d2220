//! Other ways to write a command line, rewritten before it is parsed.

use std::ffi::OsString;

use scc_config::Provider;

use super::agent;

const GLOBAL_FLAGS: [&str; 4] = [
    "--json",
    "--pretty",
    "--non-interactive",
    "--no-interactive",
];
const ABOUT_SCC: [&str; 5] = ["-h", "--help", "-v", "-V", "--version"];

/// Commands of scc-cli that go by another name here.
const RENAMED: [(&[&str], &[&str]); 4] = [
    (&["container", "list"], &["list"]),
    (&["status"], &["org", "status"]),
    (
        &["support", "launch-audit"],
        &["audit", "log", "--type=launch.*"],
    ),
    (&["update"], &["org", "update"]),
];

pub fn canonical(mut argv: Vec<OsString>) -> Vec<OsString> {
    let is_one_of = |arg: &OsString, words: &[&str]| words.iter().any(|word| arg == word);
    let start = argv
        .iter()
        .take(1)
        .chain(
            argv.iter()
                .skip(1)
                .take_while(|arg| is_one_of(arg, &GLOBAL_FLAGS)),
        )
        .count();
    let command = &argv[start..];

    if let Some((old, new)) = RENAMED
        .iter()
        .find(|(old, _)| command.iter().take(old.len()).eq(*old))
    {
        argv.splice(start..start + old.len(), new.iter().map(OsString::from));
    } else if let Some(provider) = Provider::ALL
        .into_iter()
        .find(|it| command.first().is_some_and(|arg| arg == it.id()))
    {
        let separated = agent::separate_arguments(provider, &command[1..]);
        argv.splice(start + 1.., separated);
    } else if command
        .first()
        .is_none_or(|arg| arg.as_encoded_bytes().starts_with(b"-") && !is_one_of(arg, &ABOUT_SCC))
    {
        // `scc` with nothing but options is `scc start`.
        argv.insert(start, "start".into());
    }
    argv
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::commands::Cli;

    #[test]
    fn other_spellings_become_commands_that_parse() {
        for (given, meant) in [
            ("scc", "scc start"),
            ("scc --json --dry-run", "scc --json start --dry-run"),
            ("scc --json container list", "scc --json list"),
            (
                "scc support launch-audit --limit 3",
                "scc audit log --type=launch.* --limit 3",
            ),
            ("scc status", "scc org status"),
            ("scc update", "scc org update"),
            ("scc --continue", "scc start --continue"),
            ("scc claude", "scc claude --"),
            ("scc claude -c -w fix", "scc claude -c -w fix --"),
            (
                "scc claude --resume 3f9a",
                "scc claude --resume --session 3f9a --",
            ),
            (
                "scc claude / --model opus --dry-run",
                "scc claude / --dry-run -- --model opus",
            ),
            (
                "scc claude --network open -p hi -c",
                "scc claude --network open -- -p hi -c",
            ),
            ("scc claude -- --fresh", "scc claude -- --fresh"),
            ("scc claude -p -- --fresh", "scc claude -- -p -- --fresh"),
            (
                "scc codex --json exec --json hi",
                "scc codex --json -- exec --json hi",
            ),
            (
                "scc codex -c model=o --team=web",
                "scc codex --team=web -- -c model=o",
            ),
            ("scc dev status", "scc dev status"),
        ] {
            let argv = canonical(given.split(' ').map(OsString::from).collect());
            assert_eq!(argv, meant.split(' ').collect::<Vec<_>>());
            assert!(Cli::try_parse_from(argv).is_ok(), "{meant}");
        }
    }
}
