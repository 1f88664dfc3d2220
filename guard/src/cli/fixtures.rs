//! `scc-guard test DIR`: checks commands against the verdicts that they are expected to get.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use scc_protocol::escape::one_line;
use scc_protocol::policy::{self, Action, CustomRule, Policy, shipped_rules};
use scc_rules::examples::{self, WORKSPACE, in_fixture_context};
use scc_rules::{Subject, judge};
use serde::Deserialize;

use super::flags::{Failure, Flags};
use crate::entry::Guard;

/// A directory's policy, which also covers the directories below it.
const POLICY_FILE: &str = "policy.json";
const SOME_FAILED: u8 = 1;

/// One line of a `.jsonl` file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fixture {
    command: String,
    verdict: Action,
    rule: Option<String>,
    /// Judge as if an exec gate were in force.
    #[serde(default)]
    gate: bool,
    #[serde(default)]
    sandbox: bool,
    #[serde(rename = "note")]
    _note: Option<String>,
}

#[derive(Default)]
struct Tally {
    fixtures: usize,
    examples: usize,
    failures: Vec<String>,
}

pub fn run(args: &[OsString]) -> Result<u8, Failure> {
    let flags = Flags::parse(args, &[], 1)?;
    let Some(directory) = flags.operands.first().map(Path::new) else {
        return Err(Failure::Usage(
            "name the directory of fixtures: scc-guard test DIR".to_owned(),
        ));
    };
    // Nothing runs, so the policy under test need not be the one in force.
    let policy = match flags.policy {
        Some(path) => policy::read(path).map_err(Failure::Input)?,
        None => {
            let loaded = Guard::load(None)?.loaded;
            loaded
                .problem
                .map_or(Ok(loaded.policy), |problem| Err(Failure::Input(problem)))?
        }
    };

    let mut tally = Tally::default();
    tally.check_examples(&policy.custom_rules);
    tally.check_directory(directory, &policy, flags.policy.is_none())?;
    if tally.fixtures + tally.examples == 0 {
        return Err(Failure::Input(format!(
            "`{}` holds no fixtures; they go in `.jsonl` files",
            directory.display()
        )));
    }
    tally.check_examples(shipped_rules());

    let Tally {
        fixtures,
        examples,
        failures,
    } = tally;
    let mut out = io::stdout().lock();
    for failure in &failures {
        writeln!(out, "FAIL {}", one_line(failure))?;
    }
    writeln!(
        out,
        "{fixtures} fixtures and {examples} rule examples: {} failed",
        failures.len()
    )?;
    Ok(if failures.is_empty() { 0 } else { SOME_FAILED })
}

impl Tally {
    /// `is_top_free` is false when `--policy` stands in for the top directory's own policy.
    fn check_directory(
        &mut self,
        directory: &Path,
        inherited: &Policy,
        is_top_free: bool,
    ) -> Result<(), Failure> {
        let unreadable = |path: &Path, error| {
            Failure::Input(format!("cannot read `{}`: {error}", path.display()))
        };
        let own_path =
            Some(directory.join(POLICY_FILE)).filter(|path| is_top_free && path.exists());
        let own = own_path
            .map(|path| policy::read(&path))
            .transpose()
            .map_err(Failure::Input)?;
        self.check_examples(own.iter().flat_map(|own| &own.custom_rules));
        let mut policy = own.unwrap_or_else(|| inherited.clone());
        policy.set_workspace(Some(WORKSPACE.into()));

        let entries = fs::read_dir(directory)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(|error| unreadable(directory, error))?;
        paths.sort();
        for path in paths {
            if path.is_dir() && !path.is_symlink() {
                self.check_directory(&path, &policy, true)?;
            } else if path
                .extension()
                .is_some_and(|extension| extension == "jsonl")
            {
                let content =
                    fs::read_to_string(&path).map_err(|error| unreadable(&path, error))?;
                for (index, line) in content
                    .lines()
                    .enumerate()
                    .filter(|(_, line)| !line.trim().is_empty())
                {
                    self.fixtures += 1;
                    let problem = check_fixture(&policy, line).err();
                    self.failures.extend(
                        problem
                            .map(|problem| format!("{}:{}: {problem}", path.display(), index + 1)),
                    );
                }
            }
        }
        Ok(())
    }

    fn check_examples<'a>(&mut self, rules: impl IntoIterator<Item = &'a CustomRule>) {
        for rule in rules {
            self.examples += rule.examples.must_match.len() + rule.examples.must_not_match.len();
            self.failures.extend(examples::failures(rule));
        }
    }
}

fn check_fixture(policy: &Policy, line: &str) -> Result<(), String> {
    let Fixture {
        command,
        verdict: expected,
        rule,
        gate,
        sandbox,
        ..
    } = serde_json::from_str(line).map_err(|error| format!("not a fixture: {error}"))?;
    let verdict = in_fixture_context(gate, sandbox, |context| {
        judge(policy, Subject::Text(&command), context)
    });
    let finding = verdict.finding();
    if verdict.action() == expected
        && rule
            .as_ref()
            .is_none_or(|rule| finding.is_some_and(|it| it.rule == *rule))
    {
        return Ok(());
    }
    let by_expected = rule.map(|rule| format!(" by {rule}")).unwrap_or_default();
    let by_actual = finding
        .map(|finding| format!(" by {}: {}", finding.rule, finding.reason))
        .unwrap_or_default();
    Err(format!(
        "`{command}`: expected {expected}{by_expected}, got {}{by_actual}",
        verdict.action()
    ))
}
