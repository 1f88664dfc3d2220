//! Takes shell text or an argv step by step, and hands each step to the rules for it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use scc_protocol::policy::Rule;
use scc_shell::{HiddenCode, Invocation, Start, Step, Unreadable, Word};

use super::case::{Case, Nested, Stage};
use super::{custom, files, git, network, processes, writes};

/// How many aliases and other scripts that git runs one command may lead to.
const MAX_NESTED_SCRIPTS: usize = scc_shell::MAX_DEPTH;

/// After these, a repository is still as it is now. Any other program may have changed it.
const CHANGE_NOTHING: [&str; 16] = [
    "[", "cat", "cd", "echo", "export", "false", "grep", "head", "ls", "printf", "pwd", "set",
    "tail", "test", "true", "wc",
];

pub fn check_text(case: &mut Case, text: &str) {
    let steps = read(case, Some(case.context.directory), |start| {
        scc_shell::read(text, start)
    });
    check_steps(case, steps, &BTreeMap::new(), &mut { MAX_NESTED_SCRIPTS });
}

pub fn check_exec(case: &mut Case, argv: &[OsString]) {
    let invocation = Invocation::from_argv(argv, Some(case.context.directory.to_owned()));
    case.begin_step(|| invocation.to_string());
    check_invocation(case, &invocation, &mut { MAX_NESTED_SCRIPTS });

    // Each program of a `-c` string is judged at its own exec, but no exec shows a pipe.
    if let Some(program) = invocation
        .program()
        .filter(|program| scc_shell::is_shell(program))
    {
        let argv: Vec<String> = invocation.argv.iter().map(Word::to_string).collect();
        let parses = scc_shell::check_command_string(program, &argv[1..]);
        for step in read(case, Some(case.context.directory), |start| {
            parses.and_then(|()| scc_shell::read_argv(&argv, start))
        }) {
            match step {
                Step::Hidden(code) => {
                    network::check_code_producers(case, code.producers.iter().map(AsRef::as_ref))
                }
                Step::Run(run) => {
                    network::check_interpreter(case, &run, run.program().unwrap_or_default())
                }
                Step::Redirect(_) => {}
            }
        }
    }
}

/// Reports text that cannot be read, which then has no steps.
fn read(
    case: &mut Case,
    directory: Option<&Path>,
    read: impl FnOnce(Start) -> Result<Vec<Step>, Unreadable>,
) -> Vec<Step> {
    let context = case.context;
    let variable = |name: &str| match name {
        "PPID" => processes::agent(case).map(|agent| agent.to_string()),
        _ => context
            .variable(name)
            .map(|value| value.to_string_lossy().into_owned()),
    };
    read(Start {
        directory,
        variable: &variable,
    })
    .unwrap_or_else(|problem| {
        case.begin_step(|| "(the text as a whole)".to_owned());
        let (rule, alternative) = match problem {
            Unreadable::Syntax { .. } => (
                Rule::Unparseable,
                "mend the syntax; `bash -n FILE` checks a script",
            ),
            _ => (
                Rule::ShellLimit,
                "split it into smaller commands, and write large files with an edit tool",
            ),
        };
        case.report(
            rule,
            format!("the guard cannot read the command: {problem}"),
            alternative,
        );
        Vec::new()
    })
}

fn check_steps(
    case: &mut Case,
    steps: Vec<Step>,
    inherited: &BTreeMap<String, Word>,
    scripts_left: &mut usize,
) {
    for step in steps {
        if case.is_settled() {
            return;
        }
        match step {
            Step::Run(mut invocation) => {
                for (name, value) in inherited {
                    invocation
                        .env
                        .entry(name.clone())
                        .or_insert_with(|| value.clone());
                }
                case.begin_step(|| invocation.to_string());
                check_invocation(case, &invocation, scripts_left);
            }
            Step::Hidden(code) => {
                case.begin_step(|| format!("(code that {} runs)", code.runner));
                check_hidden_code(case, &code);
            }
            Step::Redirect(redirection) => {
                case.begin_step(|| format!("(opens {})", redirection.path));
                writes::check_redirection(case, &redirection);
            }
        }
    }
}

fn check_hidden_code(case: &mut Case, code: &HiddenCode) {
    network::check_code_producers(case, code.producers.iter().map(AsRef::as_ref));
    let reason = format!(
        "the text does not show the code that `{}` would run",
        code.runner
    );
    let alternative =
        "write the command out as plain text; to load variables, use `set -a; . ./FILE; set +a`";
    case.report_unseen(Rule::HiddenCode, reason, alternative);
    case.prior.note_any_change();
}

fn check_invocation(case: &mut Case, invocation: &Invocation, scripts_left: &mut usize) {
    if !invocation.follows_success {
        case.prior.saved = None;
        case.prior
            .new_repositories
            .values_mut()
            .for_each(|is_certain| *is_certain = false);
    }
    let Some(program) = invocation.program() else {
        return;
    };
    custom::check(case, invocation, program);
    if git::is_git(program) {
        git::check(case, invocation);
        for nested in std::mem::take(&mut case.nested) {
            check_nested(case, invocation, nested, scripts_left);
        }
        return;
    }
    if let Some(rule) = network::rule_for(program) {
        network::check(case, invocation, program, rule);
    }
    // No exec of a plain file tool is judged, so the hook alone sees what it writes.
    if case.stage == Stage::Text {
        writes::check_program(case, invocation, program);
    }
    match program {
        "rsync" => network::emptied_by_rsync(invocation.args())
            .iter()
            .for_each(|it| files::check_emptied(case, invocation, it)),
        "ln" => files::note_links(case, invocation),
        "apply_patch" | "applypatch" => writes::check_patch_command(case, invocation),
        _ if processes::PROGRAMS.contains(&program) => processes::check(case, invocation, program),
        _ if files::PROGRAMS.contains(&program) => files::check(case, invocation, program),
        _ => network::check_interpreter(case, invocation, program),
    }
    if !CHANGE_NOTHING.contains(&program) {
        case.prior.note_any_change();
    }
}

fn check_nested(case: &mut Case, parent: &Invocation, nested: Nested, scripts_left: &mut usize) {
    let Nested {
        text,
        directory,
        settings,
    } = nested;
    let steps = read(case, directory.as_deref(), |start| {
        *scripts_left = scripts_left.checked_sub(1).ok_or(Unreadable::TooComplex)?;
        scc_shell::read(&text, start)
    });
    // The script inherits the editor and pager that it is, and must not be found in them again.
    let mut inherited = parent.env.clone();
    inherited.retain(|name, _| !git::COMMAND_VARIABLES.contains(&name.as_str()));

    let inherited_settings = case.prior.settings.len()..case.prior.settings.len() + settings.len();
    case.prior.settings.extend(settings);
    let stage = std::mem::replace(&mut case.stage, Stage::Text);
    check_steps(case, steps, &inherited, scripts_left);
    case.stage = stage;
    case.prior.saved = None;
    case.prior.settings.drain(inherited_settings);
}
