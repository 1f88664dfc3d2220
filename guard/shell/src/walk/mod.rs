//! Follows a syntax tree as bash would, down every branch, and lists the steps on the way.
//!
//! This file holds the walker and how it records steps. Each file beside it adds one part of the
//! shell.

mod builtin;
mod child_shell;
mod code;
mod directory;
mod env_file;
mod expand;
mod feeder;
mod flow;
mod input;
mod loops;
mod output;
mod parameter;
mod program;
mod redirect;
mod simple;
mod variable;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use child_shell::check_command_string;

use super::gap::{self, Origins, UNKNOWN};
use super::limits::{Budget, MAX_DEPTH, MAX_TEXT, Unreadable};
use super::parse::{self, Dialect};
use super::state::{Flow, State, Status, Stream};
use super::step::{HiddenCode, Input, Invocation, Step, Word};

/// Where the text starts to run.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub directory: Option<&'a Path>,
    /// Looks up an inherited environment variable.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

/// Lists every step that `text` can take, in order, whichever way its branches go.
pub fn read(text: &str, start: Start<'_>) -> Result<Vec<Step>, Unreadable> {
    if text.len() > MAX_TEXT {
        return Err(Unreadable::TooLong);
    }
    // One shell drops a NUL and another stops at it.
    if let Some((before, _)) = text.split_once('\0') {
        return Err(Unreadable::Syntax {
            line: before.split('\n').count(),
            problem: "there is a NUL byte".to_owned(),
        });
    }
    let text = &gap::from_outside(text);
    let budget = Budget::for_text(text.len());
    let script = parse::script(text, Dialect::Bash, &budget)?;
    Walker::new(text, start, &budget).walk(|walker, state| walker.run(&script, vec![state]))
}

/// Lists the steps of a final argv: the program itself, then whatever it runs as a wrapper or a
/// shell.
pub fn read_argv(argv: &[String], start: Start<'_>) -> Result<Vec<Step>, Unreadable> {
    let itself = Step::Run(Invocation::from_argv(
        argv,
        start.directory.map(Path::to_owned),
    ));
    let budget = Budget::for_text(argv.iter().map(|arg| arg.len() + 1).sum());
    let argv: Vec<String> = argv
        .iter()
        .map(|arg| gap::from_outside(arg).into_owned())
        .collect();
    let mut walker = Walker::new("", start, &budget);
    walker.steps.push(itself);
    walker.walk(|walker, mut state| walker.look_inside(&argv, &mut state).map(|()| vec![state]))
}

type Walked<T = ()> = Result<T, Unreadable>;

/// The ways that the text may have gone so far.
type States = Vec<State>;

/// Bounds the walker's own stack. A level of nesting in the text takes several frames.
const MAX_FRAMES: usize = 5 * MAX_DEPTH + 16;

struct Walker<'a> {
    text: &'a str,
    /// The names that the text assigns anywhere, found when first needed.
    own_names: OnceCell<BTreeSet<&'a str>>,
    /// Whether something, such as a sourced file, may have set any variable.
    has_unseen_assignments: bool,
    start: Start<'a>,
    budget: &'a Budget,
    steps: Vec<Step>,
    origins: Origins,
    frames: usize,
    /// How many functions, wrappers and `eval`s enclose the current command.
    levels: usize,
    /// Whether the current command is a condition, where `set -e` has no effect.
    in_condition: bool,
    /// Whether the current command may run more often than it is followed.
    in_loop: bool,
    /// The running functions, and for a recursive call the state that it started in.
    calls: Vec<(String, Option<State>)>,
    /// Functions that something outside the text may call, until the text is seen to call them.
    handed_out: BTreeSet<String>,
    aliases: BTreeMap<String, Rc<str>>,
    /// What each `/dev/fd/N` of a process substitution or here-document holds.
    descriptors: BTreeMap<String, Rc<str>>,
    /// The files that the text has written in full, in case it runs one.
    written: BTreeMap<PathBuf, String>,
    /// The gaps that stand for the `{}` of an enclosing `find` or `xargs`.
    placeholders: Vec<char>,
}

impl<'a> Walker<'a> {
    fn new(text: &'a str, start: Start<'a>, budget: &'a Budget) -> Self {
        Self {
            text,
            own_names: OnceCell::new(),
            has_unseen_assignments: false,
            start,
            budget,
            steps: Vec::new(),
            origins: Origins::default(),
            frames: 0,
            levels: 0,
            in_condition: false,
            in_loop: false,
            calls: Vec::new(),
            handed_out: BTreeSet::new(),
            aliases: BTreeMap::new(),
            descriptors: BTreeMap::new(),
            written: BTreeMap::new(),
            placeholders: Vec::new(),
        }
    }

    fn walk(mut self, run: impl FnOnce(&mut Self, State) -> Walked<States>) -> Walked<Vec<Step>> {
        let state = match self.start.directory.and_then(Path::to_str) {
            Some(directory) => State::new(&gap::from_outside(directory)),
            None => State::new(&UNKNOWN.to_string()),
        };
        let states = run(&mut self, state)?;
        self.call_handed_out(&states)?;
        self.end_shell(states)?;
        Ok(self.steps)
    }

    fn in_frame<T>(&mut self, run: impl FnOnce(&mut Self) -> Walked<T>) -> Walked<T> {
        if self.frames >= MAX_FRAMES {
            return Err(Unreadable::TooDeep);
        }
        self.frames += 1;
        let result = run(self);
        self.frames -= 1;
        result
    }

    fn one_level_in<T>(&mut self, run: impl FnOnce(&mut Self) -> Walked<T>) -> Walked<T> {
        if self.levels >= MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        self.levels += 1;
        let result = self.in_frame(run);
        self.levels -= 1;
        result
    }

    fn record(&mut self, step: Step) -> Walked {
        if self.steps.last() == Some(&step) {
            return Ok(());
        }
        self.steps.push(step);
        self.budget.spend(2 * size_of::<Step>())
    }

    fn record_run(&mut self, argv: &[String], state: &State) -> Walked {
        self.record(Step::Run(self.invocation(argv, state)?))
    }

    /// Records that `runner` runs `code`, which the text does not show.
    fn record_hidden(&mut self, runner: &[String], code: &str, state: &State) -> Walked {
        self.has_unseen_assignments = true;
        let (producers, links) = self.origins.producers(code);
        self.budget.spend(links * Budget::ITEM)?;
        self.record(Step::Hidden(HiddenCode {
            runner: self.invocation(runner, state)?,
            producers,
        }))
    }

    fn invocation(&self, argv: &[String], state: &State) -> Walked<Invocation> {
        let mut env = BTreeMap::new();
        for name in state.exported.keys() {
            self.budget.spend(Budget::ITEM + name.len())?;
            if let Some(value) = self.assigned_text(name, state) {
                env.insert(name.to_string(), self.word(value)?);
            }
        }
        let stdin = match (&state.stdin, self.stdin_text(state)) {
            (_, Some(text)) => Input::Text(self.word(text)?),
            (Stream::File(path), _) => Input::File(self.word(path)?),
            _ => Input::Inherited,
        };
        let argv = argv
            .iter()
            .map(|arg| self.word(arg))
            .collect::<Walked<_>>()?;
        Ok(Invocation {
            argv,
            directory: self.known_directory(state),
            env,
            stdin,
            follows_success: false,
        })
    }

    fn word(&self, text: &str) -> Walked<Word> {
        let word = self.origins.word(text);
        self.budget
            .spend(text.len() + word.pieces().len() * Budget::ITEM)?;
        Ok(word)
    }

    fn known_directory(&self, state: &State) -> Option<PathBuf> {
        self.budget.note(state.directory.len());
        (!gap::has_gap(&state.directory)).then(|| gap::to_outside(&state.directory).into())
    }
}

/// The states after a condition.
#[derive(Default)]
struct Outcomes {
    succeeded: States,
    failed: States,
    /// The condition itself left the list, as `exit` does.
    halted: States,
}

impl Outcomes {
    fn of(states: States) -> Self {
        let mut outcomes = Self::default();
        for state in states {
            match (state.flow, state.status) {
                (Flow::Running, Status::Success) => outcomes.succeeded.push(state),
                (Flow::Running, Status::Failure) => outcomes.failed.push(state),
                (Flow::Running, Status::Unknown) => {
                    outcomes
                        .succeeded
                        .push(state.clone().with_status(Status::Success));
                    outcomes.failed.push(state.with_status(Status::Failure));
                }
                _ => outcomes.halted.push(state),
            }
        }
        outcomes
    }

    fn any(&self) -> Option<&State> {
        self.succeeded
            .last()
            .or(self.failed.last())
            .or(self.halted.last())
    }

    fn into_states(self) -> impl Iterator<Item = State> {
        self.succeeded
            .into_iter()
            .chain(self.failed)
            .chain(self.halted)
    }
}
