//! Seeded properties. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or different run.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::env;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestCaseResult, TestRunner};
use scc_protocol::policy::{Action, Policy};
use scc_rules::{Context, Subject, judge};
use scc_shell::Step;

use super::bash::Bash;
use super::generate::{self, BASH_FORMS, POSIX_FORMS, fill};
use super::{conch, read, read_in};

fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let mut config = ProptestConfig {
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    if let Err(failure) = TestRunner::new(config).run(&strategy, property) {
        panic!("{failure}");
    }
}

#[test]
fn no_text_makes_the_reader_panic() {
    let cut_short = (generate::bash_script(), any::<prop::sample::Index>())
        .prop_map(|(text, cut)| text[..text.floor_char_boundary(cut.index(text.len()))].to_owned());
    let text = prop_oneof![4 => generate::token_soup(), 1 => cut_short, 1 => any::<String>()];
    check(5000, text, |text| {
        // Reading twice also shows that nothing but the text decides the result.
        prop_assert_eq!(read(&text), read(&text));
        Ok(())
    });
}

#[test]
fn whatever_bash_runs_was_listed() {
    let bash = Bash::new();
    let compared = Cell::new(0);
    let excused = Cell::new(0);
    check(300, generate::bash_script(), |text| {
        let steps = read_in(&bash.workspace, &text)
            .map_err(|error| TestCaseError::fail(error.to_string()))?;
        let has_hidden_code = steps.iter().any(|step| matches!(step, Step::Hidden(_)));
        for probe in bash.run(&text) {
            let is_listed = probe.is_among(&steps);
            prop_assert!(is_listed || has_hidden_code, "bash ran {probe:?}");
            if is_listed { &compared } else { &excused }.update(|count| count + 1);
        }
        Ok(())
    });
    assert!(
        compared.get() > 50 * excused.get(),
        "{compared:?} runs were listed, and {excused:?} hidden"
    );
}

#[test]
fn conch_parser_finds_the_same_commands_in_posix_text() {
    check(1000, generate::posix_script(), |text| {
        let mut theirs =
            conch::literal_commands(&text).ok_or(TestCaseError::fail("conch-parser rejects it"))?;
        theirs.retain(|argv| argv[0] == "probe");
        let probe = |step| match step {
            Step::Run(run) if run.program() == Some("probe") => {
                Some(run.argv.iter().map(ToString::to_string).collect())
            }
            _ => None,
        };
        let steps = read(&text).map_err(|error| TestCaseError::fail(error.to_string()))?;
        prop_assert_eq!(
            steps
                .into_iter()
                .filter_map(probe)
                .collect::<BTreeSet<Vec<String>>>(),
            theirs
        );
        Ok(())
    });
}

const REFUSED: &[&str] = &[
    "git reset --hard",
    "git push --force",
    "git clean -fd",
    "git branch -D spike",
];

const PREFIXES: &[&str] = &[
    "A=1",
    "command",
    "env -u A B=2",
    "sudo -u root --",
    "timeout -k 1 5",
    "nice -n 5",
    "nohup",
    "exec",
    "xargs -r",
    "stdbuf -oL",
    "flock lock",
    "uv run",
    "npx --yes",
    "2>/dev/null",
];

#[test]
fn wrapping_and_requoting_never_lets_a_refused_command_pass() {
    let words = select(REFUSED).prop_flat_map(|command| {
        command
            .split(' ')
            .map(generate::requoted)
            .collect::<Vec<_>>()
    });
    let forms = prop::collection::vec(select([POSIX_FORMS, BASH_FORMS].concat()), 0..4);
    let directory = tempfile::tempdir().unwrap();
    // Under the gate, hidden code is let through, so a refusal shows that the command itself was
    // seen.
    let context = Context {
        gate_in_force: true,
        ..Context::new(directory.path(), &[])
    };
    let policy = Policy::default();

    check(
        1000,
        (select(PREFIXES), words, forms),
        |(prefix, words, forms)| {
            let text = forms
                .iter()
                .fold(format!("{prefix} {}", words.join(" ")), |text, form| {
                    fill(form, &text, ":")
                });
            let verdict = judge(&policy, Subject::Text(&text), &context);
            prop_assert_eq!(verdict.action(), Action::Block, "{}", text);
            prop_assert!(
                verdict
                    .finding()
                    .is_some_and(|finding| !finding.rule.starts_with("shell.")),
                "{text}\n{verdict}"
            );
            Ok(())
        },
    );
}
