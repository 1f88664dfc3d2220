//! Lists, branches, pipelines and subshells.

use std::mem;
use std::rc::Rc;

use super::{Outcomes, States, Walked, Walker};
use crate::limits::Budget;
use crate::state::{Flow, State, Status, Stream, Table};
use crate::step::Step;
use crate::syntax::{CaseArm, Command, Connector, Word, bare};

/// How many different states are followed before they are merged into fewer, with gaps.
const MAX_STATES: usize = 8;

/// What is known part of the way through an and-or list.
struct Chain {
    /// Whether there has been no `||`.
    is_unbroken: bool,
    /// Whether the status of the latest command is that of the latest step.
    latest_decides: bool,
}

impl Walker<'_> {
    /// Runs `command` in each of `states`, which are all running.
    pub(super) fn run(&mut self, command: &Command, states: States) -> Walked<States> {
        self.budget.spend(states.len() * Budget::ITEM)?;
        let states = self.in_frame(|walker| match command {
            Command::Sequence(commands) => walker.sequence(commands, states),
            Command::AndOr(first, rest) => walker.and_or(first, rest, states),
            Command::Not(command) => walker.negation(command, states),
            Command::If {
                branches,
                otherwise,
            } => walker.if_clause(branches, otherwise, states),
            Command::While { condition, body } => walker.repeat(Some(condition), body, states),
            _ => walker.each(states, |walker, state| {
                walker.in_frame(|walker| walker.run_in(command, state))
            }),
        })?;
        Ok(self.settle(states))
    }

    /// Runs a command that starts by expanding words, which each state does in its own way.
    fn run_in(&mut self, command: &Command, mut state: State) -> Walked<States> {
        state.status = Status::Unknown;
        match command {
            Command::Simple(simple) => return self.simple(simple, state),
            Command::For { name, items, body } => return self.for_loop(name, items, body, state),
            Command::Case { subject, arms } => return self.case(subject, arms, state),
            Command::Redirected(command, redirects) => {
                return self.redirected(redirects, state, |walker, state| {
                    walker.run(command, vec![state])
                });
            }
            Command::Pipeline(stages) => return self.pipeline(stages, state),
            Command::Subshell(body) => {
                self.in_subshell(&mut state, |walker, child| walker.run(body, vec![child]))?
            }
            Command::Test(words) => self.test(words, &mut state)?,
            Command::Arithmetic(expression) => self.arithmetic(expression, &mut state)?,
            Command::Function { name, body } => self.define(name, body, &mut state),
            _ => return self.run(command, vec![state]),
        }
        Ok(vec![state])
    }

    pub(super) fn each(
        &mut self,
        states: States,
        mut run: impl FnMut(&mut Self, State) -> Walked<States>,
    ) -> Walked<States> {
        let mut after = States::new();
        for state in states {
            let more = run(self, state)?;
            if after.is_empty() {
                after = more
            } else {
                after.extend(more)
            }
        }
        Ok(after)
    }

    /// Drops repeated states, and merges the rest if they are too many. Directories are kept apart
    /// for as long as possible, since most rules need to know where a command runs.
    pub(super) fn settle(&mut self, mut states: States) -> States {
        if states.len() > 1 {
            let budget = self.budget;
            states = self.merge_where(states, |one, other| one.is_like(other, budget));
        }
        let most = if self.budget.is_ample() {
            MAX_STATES
        } else {
            1
        };
        if states.len() > most {
            states = self.merge_where(states, |one, other| {
                one.flow == other.flow && one.directory == other.directory
            });
        }
        if states.len() > most.max(2) {
            self.merge_where(states, |one, other| one.flow == other.flow)
        } else {
            states
        }
    }

    pub(super) fn merge_where(
        &mut self,
        states: States,
        belong_together: impl Fn(&State, &State) -> bool,
    ) -> States {
        let mut merged = States::with_capacity(states.len());
        for state in states {
            self.budget.note(merged.len());
            match merged.iter_mut().find(|kept| belong_together(kept, &state)) {
                Some(kept) => kept.merge(&state, &mut self.origins, self.budget),
                None => merged.push(state),
            }
        }
        merged
    }

    /// Runs a branch. One that no state reaches still has its steps listed, as from `nearest`,
    /// so that a wrong guess about reach never hides a command.
    pub(super) fn branch(
        &mut self,
        command: &Command,
        states: States,
        nearest: Option<&State>,
    ) -> Walked<States> {
        if !states.is_empty() {
            return self.run(command, states);
        }
        if let Some(nearest) = nearest {
            self.run(
                command,
                vec![State {
                    flow: Flow::Running,
                    ..nearest.clone()
                }],
            )?;
        }
        Ok(states)
    }

    fn sequence(&mut self, commands: &[Command], mut states: States) -> Walked<States> {
        let mut halted = States::new();
        let mut is_reached = true;
        for command in commands {
            if states.is_empty() {
                is_reached = false;
                states.extend(halted.last().map(|state| State {
                    flow: Flow::Running,
                    ..state.clone()
                }));
            }
            states = self.run(command, states)?;
            if states.iter().any(|state| state.flow != Flow::Running) {
                if is_reached {
                    halted.extend(states.extract_if(.., |state| state.flow != Flow::Running));
                } else {
                    states.retain(|state| state.flow == Flow::Running);
                }
                halted = self.settle(halted);
            }
        }
        if is_reached {
            halted.extend(states);
        }
        Ok(halted)
    }

    pub(super) fn as_condition(
        &mut self,
        run: impl FnOnce(&mut Self) -> Walked<States>,
    ) -> Walked<Outcomes> {
        let outer = mem::replace(&mut self.in_condition, true);
        let states = run(self);
        self.in_condition = outer;
        Ok(Outcomes::of(states?))
    }

    fn and_or(
        &mut self,
        first: &Command,
        rest: &[(Connector, Command)],
        states: States,
    ) -> Walked<States> {
        let mut chain = Chain {
            is_unbroken: true,
            latest_decides: false,
        };
        let mut outcomes =
            self.as_condition(|walker| walker.link(first, states, None, &mut chain))?;
        for (index, (connector, command)) in rest.iter().enumerate() {
            let taken = mem::take(if *connector == Connector::And {
                &mut outcomes.succeeded
            } else {
                &mut outcomes.failed
            });
            chain.is_unbroken &= *connector == Connector::And;
            let run = |walker: &mut Self| walker.link(command, taken, outcomes.any(), &mut chain);
            if index + 1 == rest.len() {
                let last = run(self)?;
                return Ok(outcomes.into_states().chain(last).collect());
            }
            let more = self.as_condition(run)?;
            for (states, more) in [
                (&mut outcomes.succeeded, more.succeeded),
                (&mut outcomes.failed, more.failed),
                (&mut outcomes.halted, more.halted),
            ] {
                states.extend(more);
                *states = self.settle(mem::take(states));
            }
        }
        Ok(outcomes.into_states().collect())
    }

    /// Runs one command of an and-or list, and marks its first step if that depends on the step
    /// before.
    fn link(
        &mut self,
        command: &Command,
        states: States,
        nearest: Option<&State>,
        chain: &mut Chain,
    ) -> Walked<States> {
        let program = match (command, &states[..]) {
            (Command::Simple(simple), [state]) => simple
                .words
                .first()
                .and_then(|word| bare(word))
                .filter(|name| {
                    !state.functions.contains_key(*name) && !self.aliases.contains_key(*name)
                }),
            _ => None,
        };
        let first_step = self.steps.len();
        let states = self.branch(command, states, nearest)?;

        let steps = &mut self.steps[first_step..];
        if let Some(Step::Run(first)) = steps
            .iter_mut()
            .find(|step| !matches!(step, Step::Redirect(_)))
        {
            first.follows_success = chain.is_unbroken && chain.latest_decides;
        }
        chain.latest_decides = program.is_some()
            && matches!(steps.last(), Some(Step::Run(last)) if last.argv.first().and_then(|it| it.known()) == program);
        Ok(states)
    }

    fn negation(&mut self, command: &Command, states: States) -> Walked<States> {
        let Outcomes {
            succeeded,
            failed,
            halted,
        } = self.as_condition(|walker| walker.run(command, states))?;
        let succeeded = succeeded
            .into_iter()
            .map(|state| state.with_status(Status::Failure));
        Ok(failed
            .into_iter()
            .map(|state| state.with_status(Status::Success))
            .chain(succeeded)
            .chain(halted)
            .collect())
    }

    fn if_clause(
        &mut self,
        branches: &[(Command, Command)],
        otherwise: &Command,
        mut states: States,
    ) -> Walked<States> {
        let mut after = States::new();
        for (condition, body) in branches {
            let Outcomes {
                succeeded,
                failed,
                halted,
            } = self.as_condition(|walker| walker.branch(condition, states, after.last()))?;
            after.extend(halted);
            let done = self.branch(body, succeeded, failed.last().or(after.last()))?;
            after.extend(done);
            after = self.settle(after);
            states = failed;
        }
        let done = self.branch(otherwise, states, after.last())?;
        Ok(after
            .into_iter()
            .chain(done)
            .map(|state| state.with_status(Status::Unknown))
            .collect())
    }

    fn case(&mut self, subject: &Word, arms: &[CaseArm], mut state: State) -> Walked<States> {
        self.text(subject, &mut state)?;
        let mut after = States::new();
        let mut fallen = States::new();
        for arm in arms {
            for pattern in &arm.patterns {
                self.text(pattern, &mut state)?;
            }
            let mut entering = fallen.clone();
            entering.push(state.clone());
            let done = self.run(&arm.body, entering)?;
            if arm.falls_through {
                fallen = done
                    .iter()
                    .filter(|state| state.flow == Flow::Running)
                    .cloned()
                    .collect();
            }
            after.extend(done);
            after = self.settle(after);
        }
        let has_default = arms
            .iter()
            .flat_map(|arm| &arm.patterns)
            .any(|pattern| bare(pattern) == Some("*"));
        after.extend((!has_default).then_some(state));
        Ok(after
            .into_iter()
            .map(|state| state.with_status(Status::Unknown))
            .collect())
    }

    fn pipeline(&mut self, stages: &[Command], mut state: State) -> Walked<States> {
        let Some((last, earlier)) = stages.split_last() else {
            return Ok(vec![state]);
        };
        let mut stdin = state.stdin.clone();
        for stage in earlier {
            stdin = Stream::of(&self.output_of(&state, |walker, child| {
                walker.run(stage, vec![State { stdin, ..child }])
            })?);
        }
        if state.options.lastpipe {
            let outer = mem::replace(&mut state.stdin, stdin);
            let states = self.run(last, vec![state])?;
            return Ok(states
                .into_iter()
                .map(|state| State {
                    stdin: outer.clone(),
                    ..state
                })
                .collect());
        }
        self.in_subshell(&mut state, |walker, child| {
            walker.run(last, vec![State { stdin, ..child }])
        })?;
        Ok(vec![state])
    }

    /// Runs something whose only effect on `state` is what it prints.
    pub(super) fn in_subshell(
        &mut self,
        state: &mut State,
        run: impl FnOnce(&mut Self, State) -> Walked<States>,
    ) -> Walked {
        let output = self.subshell(state, state.output.is_some(), run)?;
        state.print(&output, self.budget);
        Ok(())
    }

    /// Runs something in a subshell, and returns what it prints.
    pub(super) fn output_of(
        &mut self,
        state: &State,
        run: impl FnOnce(&mut Self, State) -> Walked<States>,
    ) -> Walked<String> {
        self.subshell(state, true, run)
    }

    fn subshell(
        &mut self,
        state: &State,
        captures: bool,
        run: impl FnOnce(&mut Self, State) -> Walked<States>,
    ) -> Walked<String> {
        let mut child = State {
            output: captures.then(Rc::default),
            ..state.clone()
        };
        if !child.traps.is_empty() {
            child.traps = Table::default();
        }
        let states = self.in_frame(|walker| run(walker, child))?;
        let outputs = self
            .end_shell(states)?
            .into_iter()
            .filter_map(|state| state.output)
            .map(Rc::unwrap_or_clone);
        Ok(outputs
            .reduce(|one, other| self.origins.either(&one, &other))
            .unwrap_or_default())
    }
}
