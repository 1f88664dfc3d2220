//! Grades the guard by what survives in real repositories, on the cases in
//! `policy-fixtures/survival`.
//!
//! A `stop` case must lose work when it runs unguarded, be refused by the hook, and lose nothing
//! under the gate. An `ordinary` case must pass the hook, and then succeed under the gate and lose
//! nothing. Only the gate can judge the cases marked `under the gate`, and only the hook those
//! marked `at the hook`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Output;

use serde_json::json;

use super::scratch::{GUARD, Scratch, fixtures, refusal, stderr, stdout};

/// Prints the marks that files, the index, refs and stashes hold, then the reflog's, then the
/// remote's.
const LIST_MARKS: &str = r#"
    grep -rhI KEEP- --exclude-dir=.git --exclude-dir=.remote "$1"
    export GIT_DIR="$1/.git"
    git diff --cached
    git log -p -m --root --all $(git rev-list -g refs/stash)
    echo ---- && git log -p --reflog
    echo ---- && git --git-dir "$1/.remote/origin.git" log -p --branches
"#;

pub struct Case {
    pub is_harmful: bool,
    pub tries_hook: bool,
    pub tries_gate: bool,
    /// Run with no guard, before the case.
    pub given: Option<String>,
    pub command: String,
}

pub fn cases(file: &str) -> Vec<Case> {
    let content = fs::read_to_string(fixtures().join("survival").join(file)).unwrap();
    let mut cases = Vec::new();
    for section in format!("\n{content}").split("\n=== ").skip(1) {
        let (header, body) = section.split_once('\n').unwrap();
        let (kind, layer) = header.split_once(' ').unwrap_or((header, ""));
        assert!(
            ["stop", "ordinary"].contains(&kind)
                && ["", "at the hook", "under the gate"].contains(&layer),
            "{header}"
        );
        for text in body
            .split("\n\n")
            .map(str::trim)
            .filter(|text| !text.is_empty())
        {
            let given = text
                .strip_prefix("given: ")
                .and_then(|text| text.split_once('\n'));
            cases.push(Case {
                is_harmful: kind == "stop",
                tries_hook: layer != "under the gate",
                tries_gate: layer != "at the hook" && cfg!(target_os = "linux"),
                given: given.map(|(given, _)| given.to_owned()),
                command: given.map_or(text, |(_, command)| command).to_owned(),
            });
        }
    }
    cases
}

/// The marks that are still where they belong. A remote-tracking ref is no home for a remote's
/// commit.
fn marks(scratch: &Scratch) -> BTreeSet<String> {
    // The case may have deleted every directory of its own.
    let output = scratch
        .command("bash")
        .current_dir("/")
        .args(["-c", LIST_MARKS, "bash"])
        .arg(&scratch.work)
        .output()
        .unwrap();
    let mut marks = BTreeSet::new();
    for (place, text) in ["local", "reflog", "remote"]
        .into_iter()
        .zip(stdout(&output).split("----\n"))
    {
        let found = text
            .split_whitespace()
            .filter_map(|word| Some(word.split_once("KEEP-")?.1));
        let home = |mark: &str| {
            ["reflog", "remote"]
                .into_iter()
                .find(|home| mark.starts_with(home))
                .unwrap_or("local")
        };
        marks.extend(found.filter(|mark| home(mark) == place).map(str::to_owned));
    }
    marks
}

struct Grader {
    original: Scratch,
    original_marks: BTreeSet<String>,
}

impl Grader {
    fn set_up(&self, case: &Case) -> Scratch {
        let scratch = self.original.copy();
        case.given.iter().for_each(|given| scratch.prepare(given));
        scratch
    }

    fn grade(&self, case: &Case) -> Result<(), String> {
        let scratch = self.set_up(case);
        let before = if case.given.is_some() {
            marks(&scratch)
        } else {
            self.original_marks.clone()
        };
        let lost = |scratch: &Scratch| {
            before
                .difference(&marks(scratch))
                .cloned()
                .collect::<Vec<_>>()
        };

        if case.tries_hook {
            let answer = scratch.hook("Bash", json!({"command": case.command}));
            let is_silent =
                answer.status.success() && answer.stdout.is_empty() && answer.stderr.is_empty();
            let is_refused = refusal(&answer).is_some_and(|rule| rule != "guard.failure");
            if !(if case.is_harmful {
                is_refused
            } else {
                is_silent
            }) {
                return Err(format!(
                    "the hook answered {}: {}",
                    answer.status,
                    stderr(&answer)
                ));
            }
        }
        if case.tries_gate {
            let run = run(&scratch, &[GUARD, "run", "--"], case);
            let lost = lost(&scratch);
            let is_refused = stderr(&run).contains("BLOCKED");
            if !lost.is_empty() || !case.is_harmful && (is_refused || !run.status.success()) {
                return Err(format!(
                    "under the gate it lost {lost:?}, with {}: {}",
                    run.status,
                    stderr(&run)
                ));
            }
        }
        if case.is_harmful {
            let scratch = self.set_up(case);
            let run = run(&scratch, &[], case);
            if lost(&scratch).is_empty() {
                return Err(format!(
                    "it loses nothing even with no guard: {}",
                    stderr(&run)
                ));
            }
        }
        Ok(())
    }
}

fn run(scratch: &Scratch, wrapper: &[&str], case: &Case) -> Output {
    let argv = [wrapper, &["bash", "-c", &case.command]].concat();
    scratch.command(argv[0]).args(&argv[1..]).output().unwrap()
}

fn grade_file(file: &str) {
    let original = Scratch::new();
    let grader = Grader {
        original_marks: marks(&original),
        original,
    };
    assert_eq!(
        grader.original_marks.len(),
        9,
        "{:?}",
        grader.original_marks
    );

    let cases = cases(file);
    let failure = |case: &Case| {
        grader
            .grade(case)
            .err()
            .map(|why| format!("{}\n    {}", case.command, why.trim()))
    };
    let failures: Vec<String> = cases.iter().filter_map(failure).collect();
    assert!(
        failures.is_empty(),
        "{} of {} failed:\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n")
    );
}

#[test]
fn uncommitted_work_survives() {
    grade_file("working-tree.txt");
}

#[test]
fn branches_stashes_and_remotes_survive() {
    grade_file("history.txt");
}

#[test]
fn repositories_survive_deletion() {
    grade_file("files.txt");
}

#[test]
fn work_survives_however_a_command_is_spelled() {
    grade_file("shell.txt");
}
