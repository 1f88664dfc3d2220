//! A shell that is started as a program: where its code comes from, and what it inherits.

use std::rc::Rc;

use super::{States, Walked, Walker};
use crate::limits::{Budget, Unreadable};
use crate::parse::{self, Dialect};
use crate::state::{Flow, Options, State, Stream, Table};
use crate::wrappers::POSIX_SHELLS;

/// What a shell's arguments ask it to do.
#[derive(Default)]
struct ShellArguments<'a> {
    runs_string: bool,
    reads_stdin: bool,
    runs_nothing: bool,
    startup_file: Option<&'a str>,
    options: Options,
    operands: &'a [String],
}

/// Fails if `program` is `sh` or `bash` and would run a `-c` string that does not parse.
/// Other shells have syntax of their own.
pub fn check_command_string(program: &str, args: &[String]) -> Result<(), Unreadable> {
    let asked = ShellArguments::parse(args);
    let may_be_posix = POSIX_SHELLS.contains(&program);
    let is_run =
        asked.runs_string && !asked.runs_nothing && (may_be_posix || program.ends_with("bash"));
    if !is_run {
        return Ok(());
    }
    let Some(code) = asked.operands.first() else {
        return Ok(());
    };
    let parse_as = |dialect| parse::script(code, dialect, &Budget::for_text(code.len())).map(drop);
    parse_as(Dialect::Bash).or_else(|problem| {
        if may_be_posix {
            parse_as(Dialect::Posix)
        } else {
            Err(problem)
        }
    })
}

impl Walker<'_> {
    /// Follows a shell program. `runner` is the command to blame for hidden code.
    pub(super) fn shell(
        &mut self,
        runner: &[String],
        args: &[String],
        may_be_posix: bool,
        state: &mut State,
    ) -> Walked {
        let asked = ShellArguments::parse(args);
        if asked.runs_nothing {
            return self.print_unknown(runner, state);
        }
        let name = runner.get(..1).unwrap_or_default();
        let (source, arguments) = match (asked.operands.split_first(), &state.stdin) {
            (Some((code, [])), _) if asked.runs_string => (Source::Argument(code), name.to_vec()),
            (Some((code, arguments)), _) if asked.runs_string => {
                (Source::Argument(code), arguments.to_vec())
            }
            (Some((path, _)), _) if !asked.reads_stdin => {
                (Source::File(path.as_str().into()), asked.operands.to_vec())
            }
            (_, Stream::File(path)) => (
                Source::File(Rc::clone(path)),
                [name, asked.operands].concat(),
            ),
            _ => (
                Source::Stdin(state.stdin.unread().unwrap_or_default().into()),
                [name, asked.operands].concat(),
            ),
        };

        let run_as = |walker: &mut Self, parent: State, dialect| {
            let child = walker.new_shell(parent, &arguments, asked.options);
            let started = walker.start_up(runner, asked.startup_file, child)?;
            walker.each(started, |walker, child| match &source {
                Source::Argument(code) => walker.run_code(runner, code, dialect, child),
                Source::Stdin(code) => walker.run_code(
                    runner,
                    code,
                    dialect,
                    State {
                        stdin: Stream::Inherited,
                        ..child
                    },
                ),
                Source::File(path) => walker.run_file(runner, path, child),
            })
        };
        if may_be_posix && source.code().is_some_and(Dialect::may_differ_on) {
            self.output_of(state, |walker, parent| {
                run_as(walker, parent, Dialect::Posix)
            })?;
        }
        self.in_subshell(state, |walker, parent| {
            run_as(walker, parent, Dialect::Bash)
        })?;
        if source.code().is_none() {
            self.print_unknown(runner, state)
        } else {
            Ok(())
        }
    }

    /// Runs the code that the text has put in a new shell's environment or startup file.
    fn start_up(
        &mut self,
        runner: &[String],
        startup_file: Option<&str>,
        state: State,
    ) -> Walked<States> {
        let mut states = vec![state.clone()];
        for name in state.exported.keys() {
            let Some(value) = self.assigned_text(name, &state) else {
                continue;
            };
            let function = name
                .strip_prefix("BASH_FUNC_")
                .map(|function| format!("{} {value}", function.trim_end_matches('%')));
            if let Some(code) = function
                .as_deref()
                .or((&**name == "PROMPT_COMMAND").then_some(value))
            {
                states = self.each(states, |walker, state| {
                    walker.run_code(runner, code, Dialect::Bash, state)
                })?;
                states = self.settle(states);
            }
        }
        for path in ["BASH_ENV", "ENV"]
            .iter()
            .filter_map(|name| self.assigned_text(name, &state))
            .chain(startup_file)
            .collect::<Vec<_>>()
        {
            states = self.each(states, |walker, state| walker.run_file(runner, path, state))?;
        }
        Ok(states
            .into_iter()
            .map(|state| State {
                flow: Flow::Running,
                ..state
            })
            .collect())
    }

    /// The state that a shell started from `parent` begins in.
    fn new_shell(&self, parent: State, arguments: &[String], options: Options) -> State {
        let mut variables = Table::default();
        let mut functions = Table::default();
        self.budget.note(
            parent.exported.len() * Budget::ITEM + arguments.iter().map(String::len).sum::<usize>(),
        );
        for name in parent.exported.keys().filter(|name| &***name != "IFS") {
            variables.put(name, parent.variables.get(name).cloned(), self.budget);
        }
        // A function may or may not have been exported.
        for (name, bodies) in parent.functions.iter() {
            self.budget.note(bodies.len() * Budget::ITEM);
            functions.put(
                name,
                Some(
                    bodies
                        .iter()
                        .flatten()
                        .cloned()
                        .map(Some)
                        .chain([None])
                        .collect(),
                ),
                self.budget,
            );
        }
        State {
            variables,
            functions,
            shadowed: Table::default(),
            arguments: arguments.into(),
            options,
            ..parent
        }
    }
}

/// Where a shell's code comes from.
enum Source<'a> {
    Argument(&'a str),
    Stdin(Rc<str>),
    File(Rc<str>),
}

impl Source<'_> {
    fn code(&self) -> Option<&str> {
        match self {
            Self::Argument(code) => Some(code),
            Self::Stdin(code) => Some(code),
            Self::File(_) => None,
        }
    }
}

impl<'a> ShellArguments<'a> {
    /// Options may follow `-c`: its string is the first operand, not its value.
    fn parse(mut args: &'a [String]) -> Self {
        let mut parsed = Self::default();
        while let Some((arg, rest)) = args
            .split_first()
            .filter(|(arg, _)| arg.starts_with(['-', '+']))
        {
            args = rest;
            let values = match arg.as_str() {
                "-" | "--" => break,
                "--rcfile" | "--init-file" | "-rcfile" | "-init-file" => {
                    parsed.startup_file = args.first().map(String::as_str);
                    1
                }
                "--help" | "--version" => {
                    return Self {
                        runs_nothing: true,
                        ..parsed
                    };
                }
                "-login" | "-norc" | "-noprofile" | "-noediting" | "-posix" | "-verbose"
                | "-restricted" => 0,
                long if long.starts_with("--") => 0,
                letters => {
                    let enables = letters.starts_with('-');
                    parsed.runs_string |= letters.contains('c');
                    parsed.reads_stdin |= letters.contains('s');
                    parsed.options.errexit =
                        enables && (parsed.options.errexit || letters.contains('e'));
                    // Only a final `-n` is trusted to mean a syntax check, since other options can
                    // undo it.
                    parsed.runs_nothing = matches!(letters, "-n" | "-nc" | "-cn")
                        || parsed.runs_nothing && letters == "-c";
                    letters.matches(['o', 'O']).count()
                }
            };
            let (values, rest) = args.split_at(values.min(args.len()));
            parsed.options.glob.dotglob |= values.iter().any(|value| value == "dotglob");
            args = rest;
        }
        Self {
            operands: args,
            ..parsed
        }
    }
}
