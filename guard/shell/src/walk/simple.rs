//! Simple commands: what the first word names, and calls of functions and aliases.

use std::mem;
use std::rc::Rc;

use super::{States, Walked, Walker};
use crate::gap;
use crate::parse::Dialect;
use crate::state::{Flow, State, Status, Table, Trigger};
use crate::syntax::{Assigned, Command, Part, Simple, bare};

impl Walker<'_> {
    pub(super) fn simple(&mut self, simple: &Simple, mut state: State) -> Walked<States> {
        self.run_traps(&state, |trigger| trigger == Trigger::AnyCommand)?;
        let argv = self.fields(&simple.words, &mut state)?;
        if argv == ["exec"] {
            self.redirect_for_good(&simple.redirects, &mut state)?;
            return Ok(vec![state]);
        }
        if argv.is_empty() {
            simple
                .assignments
                .iter()
                .try_for_each(|assignment| self.assign(assignment, &mut state))?;
            return self.redirected(&simple.redirects, state, |_, state| Ok(vec![state]));
        }

        let mut arrays = Vec::new();
        for word in &simple.words {
            if let [Part::Assignment(assignment)] = word.as_slice()
                && let Assigned::Array(elements) = &assignment.value
            {
                arrays.push((assignment, self.array_elements(elements, &mut state)?));
            }
        }
        let states = self.redirected(&simple.redirects, state, |walker, state| {
            walker.with_assignments(simple, &argv, state)
        })?;
        self.each(states, |walker, mut state| {
            // `local a=(…)` has by now declared the variable that the elements go to.
            for (assignment, elements) in &arrays {
                walker.set_array(
                    &assignment.name,
                    elements.clone(),
                    assignment.appends,
                    &mut state,
                )?;
            }
            let is_fatal =
                state.options.errexit && !walker.in_condition && state.status == Status::Failure;
            if is_fatal && state.flow == Flow::Running {
                walker.exit(state)
            } else {
                Ok(vec![state])
            }
        })
    }

    /// Runs the command with the assignments before it, which last only as long as it does.
    fn with_assignments(
        &mut self,
        simple: &Simple,
        argv: &[String],
        mut state: State,
    ) -> Walked<States> {
        let mut outer = Vec::new();
        for assignment in &simple.assignments {
            let name = assignment.name.as_str();
            outer.push((
                name,
                state.variables.get(name).cloned(),
                state.exported.get(name).copied(),
            ));
            self.assign(assignment, &mut state)?;
            state.exported.put(name, Some(()), self.budget);
        }

        // Whether aliases are in force is hard to tell, so a command is read both with and without.
        let alias = simple
            .words
            .first()
            .and_then(|word| self.aliases.remove_entry(bare(word)?));
        let mut states = States::new();
        if let Some((name, replacement)) = alias {
            let code = self.aliased(&replacement, argv.get(1..).unwrap_or_default())?;
            states = self.run_code(argv, &code, Dialect::Bash, state.clone())?;
            self.aliases.entry(name).or_insert(replacement);
        }
        states.extend(self.function_or_command(argv, state)?);

        for state in &mut states {
            for (name, variable, exported) in outer.iter().rev() {
                state.variables.put(name, variable.clone(), self.budget);
                state.exported.put(name, *exported, self.budget);
            }
        }
        Ok(states)
    }

    /// The code for an alias and its arguments. One that ends in a blank lets the next be an alias
    /// too.
    fn aliased(&self, replacement: &str, args: &[String]) -> Walked<String> {
        let mut code = replacement.to_owned();
        for arg in args {
            let alias = if code.ends_with(' ') {
                self.aliases.get(arg)
            } else {
                None
            };
            match alias {
                Some(next) => self
                    .budget
                    .spend(next.len())
                    .map(|()| code.push_str(next))?,
                None => code.extend([" ", &shell_words::quote(arg)]),
            }
        }
        Ok(code)
    }

    fn function_or_command(&mut self, argv: &[String], state: State) -> Walked<States> {
        let Some(bodies) = argv
            .first()
            .and_then(|name| state.functions.get(name.as_str()))
        else {
            return self.command(argv, state);
        };
        let mut states = States::new();
        for body in bodies {
            states.extend(match body {
                Some(body) => self.call(body, argv, state.clone())?,
                None => self.command(argv, state.clone())?,
            });
        }
        Ok(states)
    }

    pub(super) fn define(&mut self, name: &str, body: &Rc<Command>, state: &mut State) {
        if name == "command_not_found_handle" {
            self.handed_out.insert(name.to_owned());
        }
        state
            .functions
            .put(name, Some(vec![Some(Rc::clone(body))]), self.budget);
    }

    /// A function that calls itself is followed exactly once, then once more with a gap for
    /// whatever changed between the calls. That stands for all deeper calls.
    fn call(&mut self, body: &Command, argv: &[String], mut state: State) -> Walked<States> {
        let Some((name, args)) = argv.split_first() else {
            return Ok(vec![state]);
        };
        self.handed_out.remove(name);
        let outer_arguments = state.set_arguments(args, self.budget);
        let outer_shadowed = mem::take(&mut state.shadowed);

        let earlier: Vec<_> = self
            .calls
            .iter()
            .filter(|(running, _)| running == name)
            .collect();
        let mut states = if earlier.len() > 2 {
            vec![state]
        } else {
            if let [_, (_, Some(previous))] = earlier.as_slice() {
                state.merge(previous, &mut self.origins, self.budget);
            }
            self.calls
                .push((name.clone(), (!earlier.is_empty()).then(|| state.clone())));
            let states = self.one_level_in(|walker| walker.run(body, vec![state]));
            self.calls.pop();
            states?
        };

        for state in &mut states {
            let shadowed: Table<_> = mem::replace(&mut state.shadowed, outer_shadowed.clone());
            for (name, variable) in shadowed.iter() {
                state.variables.put(name, variable.clone(), self.budget);
            }
            state.arguments = Rc::clone(&outer_arguments);
            if state.flow != Flow::Exit {
                state.flow = Flow::Running;
            }
        }
        Ok(states)
    }

    /// Calls the functions that were exported for some script to call, with unknown arguments.
    pub(super) fn call_handed_out(&mut self, states: &[State]) -> Walked {
        for name in mem::take(&mut self.handed_out) {
            if let Some(state) = states
                .iter()
                .find(|state| state.functions.contains_key(name.as_str()))
            {
                self.function_or_command(
                    &[name, gap::unknown_words()],
                    State {
                        flow: Flow::Running,
                        ..state.clone()
                    },
                )?;
            }
        }
        Ok(())
    }
}
