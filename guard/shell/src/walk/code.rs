//! Text that becomes code: `eval`, `source`, script files and traps.

use std::rc::Rc;

use super::output::prints_plain_words;
use super::{States, Walked, Walker};
use crate::gap::{self, NUMBER, SPLITS};
use crate::limits::Unreadable;
use crate::parse::{self, Dialect};
use crate::state::{Flow, State, Stream, Table, Trigger};
use crate::step::Step;

impl Walker<'_> {
    /// Runs `code` in the current shell. Code with a gap or a syntax error is reported as hidden,
    /// and whatever can be seen of it is followed as well.
    pub(super) fn run_code(
        &mut self,
        runner: &[String],
        code: &str,
        dialect: Dialect,
        state: State,
    ) -> Walked<States> {
        let code = code.replace(['\0', SPLITS], "");
        let is_plain_words = |gap: char| {
            self.origins
                .source(gap)
                .is_some_and(|source| prints_plain_words(source))
        };
        let is_code =
            |gap: char| gap != NUMBER && !self.placeholders.contains(&gap) && !is_plain_words(gap);
        let is_opaque = gap::only_gap(code.trim()).is_some();
        let has_gap = is_opaque || gap::gaps(&code).any(is_code);
        if has_gap {
            self.record_hidden(runner, &code, &state)?;
        }
        match parse::script(if is_opaque { "" } else { &code }, dialect, self.budget) {
            Ok(script) => self.one_level_in(|walker| walker.run(&script, vec![state])),
            // The second reading of an `sh` script adds nothing if only bash can parse it.
            Err(Unreadable::Syntax { .. }) if has_gap || dialect == Dialect::Posix => {
                Ok(vec![state])
            }
            Err(Unreadable::Syntax { .. }) => self
                .record_hidden(runner, &code, &state)
                .map(|()| vec![state]),
            Err(limit) => Err(limit),
        }
    }

    /// Runs the script at `path`, if it is a pipe or a file that the text has just written.
    /// Any other script is left to the exec gate.
    pub(super) fn run_file(
        &mut self,
        runner: &[String],
        path: &str,
        state: State,
    ) -> Walked<States> {
        if let Some(code) = self.piped_text(path, &state).map(str::to_owned) {
            let stdin = if self.descriptors.contains_key(path) {
                state.stdin.clone()
            } else {
                Stream::Inherited
            };
            return self.run_code(runner, &code, Dialect::Bash, State { stdin, ..state });
        }
        let Some((path, code)) = self
            .resolve(path, &state)
            .and_then(|path| self.written.remove_entry(&path))
        else {
            return Ok(vec![state]);
        };
        let first_step = self.steps.len();
        let states = self.run_code(runner, &code, Dialect::Bash, state)?;
        self.written.entry(path).or_insert(code);
        // A script need not show its code, and having been written just now should not change that.
        self.steps
            .extract_if(first_step.., |step| matches!(step, Step::Hidden(_)))
            .for_each(drop);
        Ok(states)
    }

    pub(super) fn source(
        &mut self,
        runner: &[String],
        args: &[String],
        mut state: State,
    ) -> Walked<States> {
        let Some((path, args)) = args.split_first() else {
            return Ok(vec![state]);
        };
        let outer = (!args.is_empty()).then(|| state.set_arguments(args, self.budget));
        self.has_unseen_assignments = true;
        let mut states = self.run_file(runner, path, state)?;
        for state in &mut states {
            if let Some(outer) = &outer {
                state.arguments = Rc::clone(outer);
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
        let path = (!self.written.is_empty() && program.contains('/'))
            .then(|| self.resolve(program, state))
            .flatten();
        path.and_then(|path| self.written.get(&path))
            .is_some_and(is_shell_script)
    }

    /// A trap is kept even when the text resets it, because it may have fired by then.
    pub(super) fn trap(&mut self, args: &[String], state: &mut State) {
        if let [code, signals @ ..] = args
            && !signals.is_empty()
            && !code.starts_with('-')
        {
            let has = |name: &str| {
                signals
                    .iter()
                    .any(|signal| signal.eq_ignore_ascii_case(name))
            };
            let trigger = match (has("DEBUG") || has("RETURN"), has("ERR")) {
                (true, _) => Trigger::AnyCommand,
                (false, true) => Trigger::Failure,
                (false, false) => Trigger::Leaving,
            };
            state.traps.put(code, Some(trigger), self.budget);
        }
    }

    /// Follows the traps that `fires` picks, each from `state`, and returns what they print.
    pub(super) fn run_traps(
        &mut self,
        state: &State,
        fires: impl Fn(Trigger) -> bool,
    ) -> Walked<String> {
        let mut output = String::new();
        self.budget.spend(state.traps.len())?;
        for (code, _) in state.traps.iter().filter(|(_, trigger)| fires(**trigger)) {
            let run = |walker: &mut Self, child: State| {
                walker.run_code(
                    &["trap".to_owned()],
                    code,
                    Dialect::Bash,
                    State {
                        flow: Flow::Running,
                        ..child
                    },
                )
            };
            output += &self.output_of(state, run)?;
        }
        Ok(output)
    }

    pub(super) fn exit(&mut self, state: State) -> Walked<States> {
        self.end_shell(vec![State {
            flow: Flow::Exit,
            ..state
        }])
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
