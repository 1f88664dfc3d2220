//! `for` and `while` loops.

use std::mem;

use super::{Outcomes, States, Walked, Walker};
use crate::gap::{self, SPLITS, UNKNOWN};
use crate::state::{Flow, State, Status};
use crate::syntax::{Command, Word};

/// How many rounds of a loop that may end at any time are followed before its states are merged.
const EXACT_ROUNDS: usize = 2;

impl Walker<'_> {
    /// Takes the items one by one while it can, and the rest as one unknown item, any number of
    /// times.
    pub(super) fn for_loop(
        &mut self,
        name: &str,
        items: &[Word],
        body: &Command,
        mut state: State,
    ) -> Walked<States> {
        let items = self.fields(items, &mut state)?;
        let mut states = vec![state];
        let mut after = States::new();
        for (index, item) in items.iter().enumerate() {
            let is_exact = self.budget.is_ample() || index + 1 == items.len();
            let value = if is_exact {
                item.replace(SPLITS, "")
            } else {
                any_of(&items[index..])
            };
            for state in &mut states {
                self.set(name, value.clone(), state)?;
            }
            if is_exact && !gap::has_gap(item) {
                let done = self.run(body, states)?;
                states = self.end_round(done, &mut after);
            } else {
                states = self.repeat(None, body, states)?;
                after.extend(states.extract_if(.., |state| state.flow != Flow::Running));
            }
            if !is_exact || states.is_empty() {
                break;
            }
        }
        Ok(after
            .into_iter()
            .chain(states)
            .map(|state| state.with_status(Status::Unknown))
            .collect())
    }

    /// Repeats `body` until another round would start in no new state.
    pub(super) fn repeat(
        &mut self,
        condition: Option<&Command>,
        body: &Command,
        states: States,
    ) -> Walked<States> {
        let outer = mem::replace(&mut self.in_loop, true);
        let states = self.rounds(condition, body, states);
        self.in_loop = outer;
        states
    }

    fn rounds(
        &mut self,
        condition: Option<&Command>,
        body: &Command,
        mut states: States,
    ) -> Walked<States> {
        let mut after = States::new();
        let mut uncertain_rounds = 0;
        let mut is_first = true;
        loop {
            let entered = states.clone();
            let Outcomes {
                succeeded,
                failed,
                halted,
            } = match condition {
                Some(condition) => self.as_condition(|walker| walker.run(condition, states))?,
                None => Outcomes {
                    succeeded: states.clone(),
                    failed: states,
                    halted: States::new(),
                },
            };
            // A loop that is sure to go on, such as `while read` over known lines, is followed
            // exactly.
            uncertain_rounds += usize::from(!failed.is_empty());
            let nearest = if is_first {
                failed.last().or(halted.last())
            } else {
                None
            };
            let mut done = self.branch(body, succeeded, nearest)?;
            is_first = false;
            after.extend(failed);
            done.extend(halted);
            states = self.end_round(done, &mut after);

            let budget = self.budget;
            let is_new = |state: &State| !entered.iter().any(|old| old.is_like(state, budget));
            states.retain(is_new);
            if (uncertain_rounds >= EXACT_ROUNDS || !budget.is_ample()) && !states.is_empty() {
                states =
                    self.merge_where(entered.iter().cloned().chain(states).collect(), |_, _| true);
                states.retain(is_new);
            }
            if states.is_empty() {
                // What follows a loop that cannot end is listed all the same.
                let after = if after.is_empty() { entered } else { after };
                return Ok(after
                    .into_iter()
                    .map(|state| state.with_status(Status::Unknown))
                    .collect());
            }
        }
    }

    /// Moves the states that leave the loop to `after`, and returns those that go round again.
    fn end_round(&mut self, states: States, after: &mut States) -> States {
        let mut again = States::new();
        for state in states {
            let (flow, leaves) = match state.flow {
                Flow::Running | Flow::Continue(..=1) => (Flow::Running, false),
                Flow::Break(..=1) => (Flow::Running, true),
                Flow::Break(loops) => (Flow::Break(loops - 1), true),
                Flow::Continue(loops) => (Flow::Continue(loops - 1), true),
                flow => (flow, true),
            };
            if leaves { &mut *after } else { &mut again }.push(State { flow, ..state });
        }
        *after = self.settle(mem::take(after));
        again
    }
}

/// Text that stands for any of `items`, and keeps the directory that they share.
fn any_of(items: &[String]) -> String {
    let first = items.first().map_or("", String::as_str);
    let directory = first.rfind('/').map_or("", |slash| &first[..=slash]);
    let shared = if items.iter().all(|item| item.starts_with(directory)) {
        directory
    } else {
        ""
    };
    format!("{}{UNKNOWN}", shared.replace(SPLITS, ""))
}
