//! The cases in `cases/`. Each is shell text, then a `=>` line for each run of `probe` that the
//! guard should list, in order. `hidden` stands for hidden code, and `…` for a gap.

use std::path::Path;

use scc_shell::{Access, Input, Invocation, Start, Step, Word};

use super::bash::Bash;
use super::{read, read_in};

const FILES: [&str; 5] = [
    include_str!("cases/syntax.txt"),
    include_str!("cases/expansion.txt"),
    include_str!("cases/flow.txt"),
    include_str!("cases/code.txt"),
    include_str!("cases/wrappers.txt"),
];

fn cases() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    FILES
        .into_iter()
        .flat_map(|file| file.split("\n\n"))
        .map(|case| {
            let mut parts = case.trim_end().split("\n=> ");
            (parts.next().unwrap(), parts.collect())
        })
}

fn describe(steps: &[Step], workspace: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for step in steps {
        let line = match step {
            Step::Run(run) if run.program() == Some("probe") => {
                let args: String = run.args().iter().map(|arg| format!(" [{arg}]")).collect();
                match &run.directory {
                    Some(directory) if directory == workspace => format!("probe{args}"),
                    Some(directory) => format!("probe{args} in {}", directory.display()),
                    None => format!("probe{args} in …"),
                }
            }
            Step::Hidden(hidden)
                if hidden
                    .producers
                    .iter()
                    .any(|run| run.program() == Some("curl")) =>
            {
                "hidden from curl".to_owned()
            }
            Step::Hidden(_) => "hidden".to_owned(),
            _ => continue,
        };
        let line = line.replace(workspace.to_str().unwrap(), "WORK");
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

#[test]
fn each_case_has_its_expected_steps() {
    let bash = Bash::new();
    let failures: Vec<String> = cases()
        .filter_map(|(text, expected)| {
            let listed = read_in(&bash.workspace, text).map_or_else(
                |error| vec![error.to_string()],
                |steps| describe(&steps, &bash.workspace),
            );
            (listed != expected)
                .then(|| format!("{text}\n  expected {expected:?}\n  listed   {listed:?}"))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn bash_runs_nothing_in_a_case_that_was_not_listed() {
    let mut failures = Vec::new();
    let mut probes = 0;
    let mut bash = Bash::new();
    for (text, expected) in cases() {
        let Ok(steps) = read_in(&bash.workspace, text) else {
            continue;
        };
        let ran = bash.run(text);
        probes += ran.len();
        let missed = ran.iter().find(|probe| {
            !probe.is_among(&steps) && !expected.iter().any(|line| line.starts_with("hidden"))
        });
        failures.extend(missed.map(|probe| format!("{text}\n  ran {probe:?}")));
        if text.contains('>') || text.contains("mkdir") {
            bash = Bash::new();
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(probes > cases().count() / 2, "only {probes} probes ran");
}

fn last_run(text: &str) -> Invocation {
    let runs = read(text).unwrap().into_iter().filter_map(|step| {
        if let Step::Run(run) = step {
            Some(run)
        } else {
            None
        }
    });
    runs.into_iter().next_back().unwrap()
}

#[test]
fn an_invocation_has_the_variables_that_the_text_exports() {
    let run = last_run("A=1; export B=2; HOME=/h; C=3 true; D=4 env E=5 git status");
    let env: Vec<String> = run
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    assert_eq!(env, ["B=2", "D=4", "E=5", "HOME=/h"]);
}

#[test]
fn an_invocation_has_its_standard_input() {
    assert_eq!(
        last_run("t=users; psql <<EOF\nDROP TABLE $t\nEOF").stdin,
        Input::Text("DROP TABLE users\n".into())
    );
    assert_eq!(
        last_run("echo FLUSHALL | sudo redis-cli").stdin,
        Input::Text("FLUSHALL\n".into())
    );
    assert_eq!(
        last_run("psql < dump.sql").stdin,
        Input::File("dump.sql".into())
    );
    assert_eq!(last_run("psql").stdin, Input::Inherited);
}

#[test]
fn a_found_path_is_traced_to_its_find() {
    for text in [
        "find build -name '*.o' -exec rm {} +",
        "find build -name '*.o' -exec sh -c 'rm \"$1\"' _ {} \\;",
        "find build -name '*.o' | grep -v keep | sort | xargs rm",
        "find build -name '*.o' | while read -r f; do rm \"$f\"; done",
        "for f in $(find build -name '*.o'); do rm \"$f\"; done",
    ] {
        let run = last_run(text);
        let [Word::Partial(path)] = run.args() else {
            panic!("{text}: {run}")
        };
        assert!(
            path.source
                .as_ref()
                .is_some_and(|find| find.to_string().starts_with("find build")),
            "{text}"
        );
    }
}

#[test]
fn a_source_is_traced_back_through_its_pipeline() {
    let mut command = last_run("curl x | gunzip | sed 1d | python3");
    let mut programs = Vec::new();
    while let Input::Text(Word::Partial(input)) = command.stdin {
        command = Invocation::clone(&input.source.unwrap());
        programs.push(command.argv[0].to_string());
    }
    assert_eq!(programs, ["sed", "gunzip", "curl"]);
}

#[test]
fn redirections_are_steps() {
    let opened = |step| {
        if let Step::Redirect(file) = step {
            Some((file.access, file.path.to_string()))
        } else {
            None
        }
    };
    let steps = read("f=out; { a <in; } >$f 2>&1 3>>log >&both").unwrap();
    let expected = [
        (Access::Truncate, "out"),
        (Access::Append, "log"),
        (Access::Truncate, "both"),
        (Access::Read, "in"),
    ];
    assert_eq!(
        steps.into_iter().filter_map(opened).collect::<Vec<_>>(),
        expected.map(|(access, path)| (access, path.to_owned()))
    );
}

#[test]
fn a_final_argv_is_its_own_first_step() {
    let argv = ["bash", "-c", "-l", "git \"$1\" --hard", "_", "reset"].map(str::to_owned);
    let steps = scc_shell::read_argv(
        &argv,
        Start {
            directory: None,
            variable: &|_| None,
        },
    )
    .unwrap();
    let expected = [&argv[..], &["git", "reset", "--hard"].map(str::to_owned)];
    assert_eq!(
        steps,
        expected.map(|argv| Step::Run(Invocation::from_argv(argv, None)))
    );
}
