//! Text that becomes code: `eval`, `source`, traps, and shells.

use std::rc::Rc;

use super::{States, Walked, Walker};
use crate::shell::gap::{self, NUMBER, SPLITS};
use crate::shell::limits::{Budget, Unreadable};
use crate::shell::parse::{self, Dialect};
use crate::shell::state::{Flow, Options, State, Stream, Table, Trigger};
use crate::shell::step::Step;

/// What a shell's arguments ask it to do.
#[derive(Default)]
struct ShellArguments<'a> {
    runs_string: bool,
    reads_stdin: bool,
    runs_nothing: bool,
    options: Options,
    operands: &'a [String],
}

impl Walker<'_> {
    /// Runs `code` in the current shell. Code with a gap or a syntax error is reported as hidden,
    /// and whatever can be seen of it is followed as well.
    pub(super) fn run_code(&mut self, runner: &[String], code: &str, dialect: Dialect, state: State) -> Walked<States> {
        let code = code.replace(['\0', SPLITS], "");
        let is_code = |gap: char| gap != NUMBER && !self.placeholders.contains(&gap);
        let is_opaque = gap::only_gap(code.trim()).is_some();
        let has_gap = is_opaque || gap::gaps(&code).any(is_code);
        if has_gap {
            self.record_hidden(runner, &code, &state)?;
        }
        match parse::script(if is_opaque { "" } else { &code }, dialect, self.budget) {
            Ok(script) => self.one_level_in(|walker| walker.run(&script, vec![state])),
            // The second reading of an `sh` script adds nothing if only bash can parse it.
            Err(Unreadable::Syntax { .. }) if has_gap || dialect == Dialect::Posix => Ok(vec![state]),
            Err(Unreadable::Syntax { .. }) => self.record_hidden(runner, &code, &state).map(|()| vec![state]),
            Err(limit) => Err(limit),
        }
    }

    /// Runs the script at `path`, if it is a pipe or a file that the text has just written.
    /// Any other script is left to the exec gate.
    fn run_file(&mut self, runner: &[String], path: &str, state: State) -> Walked<States> {
        if let Some(code) = self.piped_text(path, &state).map(str::to_owned) {
            let stdin = if self.descriptors.contains_key(path) { state.stdin.clone() } else { Stream::Inherited };
            return self.run_code(runner, &code, Dialect::Bash, State { stdin, ..state });
        }
        let Some((path, code)) = self.resolve(path, &state).and_then(|path| self.written.remove_entry(&path)) else {
            return Ok(vec![state]);
        };
        let first_step = self.steps.len();
        let states = self.run_code(runner, &code, Dialect::Bash, state)?;
        self.written.entry(path).or_insert(code);
        // A script need not show its code, and having been written just now should not change that.
        self.steps.extract_if(first_step.., |step| matches!(step, Step::Hidden(_))).for_each(drop);
        Ok(states)
    }

    pub(super) fn source(&mut self, runner: &[String], args: &[String], mut state: State) -> Walked<States> {
        let Some((path, args)) = args.split_first() else { return Ok(vec![state]) };
        let outer = Rc::clone(&state.arguments);
        if !args.is_empty() {
            state.arguments = outer.iter().take(1).chain(args).cloned().collect();
        }
        let mut states = self.run_file(runner, path, state)?;
        for state in &mut states {
            if !args.is_empty() {
                state.arguments = Rc::clone(&outer);
            }
            if state.flow == Flow::Return {
                state.flow = Flow::Running;
            }
        }
        Ok(states)
    }

    /// Whether `program` is a shell script that the text has written.
    pub(super) fn is_written_script(&self, program: &str, state: &State) -> bool {
        let is_shell_script = |code: &String| {
            let first_line = code.lines().next().unwrap_or_default();
            !first_line.starts_with("#!") || first_line.split(' ').any(|word| word.ends_with("sh"))
        };
        let path = (!self.written.is_empty() && program.contains('/')).then(|| self.resolve(program, state)).flatten();
        path.and_then(|path| self.written.get(&path)).is_some_and(is_shell_script)
    }

    /// Follows a shell program. `runner` is the command to blame for hidden code.
    pub(super) fn shell(
        &mut self,
        runner: &[String],
        args: &[String],
        may_be_posix: bool,
        state: &mut State,
    ) -> Walked {
        let ShellArguments { runs_string, reads_stdin, runs_nothing, options, operands } = ShellArguments::parse(args);
        let name = runner.get(..1).unwrap_or_default();
        let (code, arguments) = match operands.split_first() {
            _ if runs_nothing => return Ok(()),
            Some((code, [])) if runs_string => (code.clone(), name.to_vec()),
            Some((code, arguments)) if runs_string => (code.clone(), arguments.to_vec()),
            Some((path, _)) if !reads_stdin => {
                let run = |walker: &mut Self, child| {
                    walker.run_file(runner, path, walker.new_shell(child, operands, options))
                };
                return self.in_subshell(state, run).and_then(|()| self.print_unknown(runner, state));
            }
            _ => match (self.stdin_text(state), state.stdin.clone()) {
                (Some(code), _) => (code.to_owned(), [name, operands].concat()),
                (None, Stream::File(path)) => {
                    let arguments = [name, operands].concat();
                    let run = |walker: &mut Self, child| {
                        walker.run_file(runner, &path, walker.new_shell(child, &arguments, options))
                    };
                    return self.in_subshell(state, run).and_then(|()| self.print_unknown(runner, state));
                }
                _ => return self.print_unknown(runner, state),
            },
        };

        let run_as = |dialect| {
            let (code, arguments) = (&code, &arguments);
            move |walker: &mut Self, child| {
                let mut child = walker.new_shell(child, arguments, options);
                if !runs_string {
                    child.stdin = Stream::Inherited;
                }
                walker.run_code(runner, code, dialect, child)
            }
        };
        if may_be_posix && Dialect::may_differ_on(&code) {
            self.output_of(state, run_as(Dialect::Posix))?;
        }
        self.in_subshell(state, run_as(Dialect::Bash))
    }

    /// The state that a shell started from `parent` begins in.
    fn new_shell(&self, parent: State, arguments: &[String], options: Options) -> State {
        let (mut variables, mut functions) = (Table::default(), Table::default());
        for name in parent.exported.keys().filter(|name| &***name != "IFS") {
            variables.put(name, parent.variables.get(name).cloned(), self.budget);
        }
        // A function may or may not have been exported.
        for (name, bodies) in parent.functions.iter() {
            self.budget.note(bodies.len() * Budget::ITEM);
            functions.put(name, Some(bodies.iter().flatten().cloned().map(Some).chain([None]).collect()), self.budget);
        }
        State { variables, functions, shadowed: Table::default(), arguments: arguments.into(), options, ..parent }
    }

    /// A trap is kept even when the text resets it, because it may have fired by then.
    pub(super) fn trap(&mut self, args: &[String], state: &mut State) {
        if let [code, signals @ ..] = args
            && !signals.is_empty()
            && !code.starts_with('-')
        {
            let has = |name: &str| signals.iter().any(|signal| signal.eq_ignore_ascii_case(name));
            let trigger = match (has("DEBUG") || has("RETURN"), has("ERR")) {
                (true, _) => Trigger::AnyCommand,
                (false, true) => Trigger::Failure,
                (false, false) => Trigger::Leaving,
            };
            state.traps.put(code, Some(trigger), self.budget);
        }
    }

    /// Follows the traps that `fires` picks, each from `state`, and returns what they print.
    pub(super) fn run_traps(&mut self, state: &State, fires: impl Fn(Trigger) -> bool) -> Walked<String> {
        let mut output = String::new();
        self.budget.spend(state.traps.len())?;
        for (code, _) in state.traps.iter().filter(|(_, trigger)| fires(**trigger)) {
            let run = |walker: &mut Self, child: State| {
                walker.run_code(&["trap".to_owned()], code, Dialect::Bash, State { flow: Flow::Running, ..child })
            };
            output += &self.output_of(state, run)?;
        }
        Ok(output)
    }

    pub(super) fn exit(&mut self, state: State) -> Walked<States> {
        self.end_shell(vec![State { flow: Flow::Exit, ..state }])
    }

    pub(super) fn end_shell(&mut self, mut states: States) -> Walked<States> {
        for state in states.iter_mut().filter(|state| !state.traps.is_empty()) {
            let output = self.run_traps(state, |_| true)?;
            state.print(&output, self.budget);
            state.traps = Table::default();
        }
        Ok(states)
    }
}

impl<'a> ShellArguments<'a> {
    /// Options may follow `-c`: its string is the first operand, not its value.
    fn parse(mut args: &'a [String]) -> Self {
        let mut parsed = Self::default();
        while let Some((arg, rest)) = args.split_first().filter(|(arg, _)| arg.starts_with(['-', '+'])) {
            args = rest;
            let values = match arg.as_str() {
                "-" | "--" => break,
                "--rcfile" | "--init-file" | "-rcfile" | "-init-file" => 1,
                "--help" | "--version" => return Self { runs_nothing: true, ..parsed },
                "-login" | "-norc" | "-noprofile" | "-noediting" | "-posix" | "-verbose" | "-restricted" => 0,
                long if long.starts_with("--") => 0,
                letters => {
                    let enables = letters.starts_with('-');
                    parsed.runs_string |= letters.contains('c');
                    parsed.reads_stdin |= letters.contains('s');
                    parsed.options.errexit = enables && (parsed.options.errexit || letters.contains('e'));
                    // Only a final `-n` is trusted to mean a syntax check, since other options can undo it.
                    parsed.runs_nothing =
                        matches!(letters, "-n" | "-nc" | "-cn") || parsed.runs_nothing && letters == "-c";
                    letters.matches(['o', 'O']).count()
                }
            };
            let (values, rest) = args.split_at(values.min(args.len()));
            parsed.options.glob.dotglob |= values.iter().any(|value| value == "dotglob");
            args = rest;
        }
        Self { operands: args, ..parsed }
    }
}
