//! The builtins that change the shell itself.

use std::rc::Rc;

use super::{States, Walked, Walker};
use crate::gap::{self, SPLITS, UNKNOWN};
use crate::limits::Budget;
use crate::options::{Options, after_dashes};
use crate::parse::Dialect;
use crate::printf;
use crate::state::{Flow, Kind, State, Trigger, Value, Variable};
use crate::syntax::is_name;

impl Walker<'_> {
    /// Runs a builtin or a program.
    pub(super) fn command(&mut self, argv: &[String], mut state: State) -> Walked<States> {
        let Some((name, args)) = argv.split_first() else {
            return Ok(vec![state]);
        };
        self.record_program(argv, &state)?;
        let count = || {
            args.first()
                .map_or(Some(1), |count| count.parse::<usize>().ok())
        };
        match name.as_str() {
            "cd" | "pushd" | "popd" => return self.change_directory(name, args, state),
            "eval" => {
                return self.run_code(argv, &after_dashes(args).join(" "), Dialect::Bash, state);
            }
            "source" | "." => return self.source(argv, after_dashes(args), state),
            "command" | "builtin" if !Options::parse(args, "").0.has("-v -V") => {
                return self
                    .one_level_in(|walker| walker.command(Options::parse(args, "").1, state));
            }
            "exit" => return self.exit(state),
            "return" => state.flow = Flow::Return,
            "break" => state.flow = Flow::Break(count().unwrap_or(1)),
            "continue" => state.flow = Flow::Continue(count().unwrap_or(1)),
            "declare" | "typeset" | "local" | "export" | "readonly" => {
                self.declare(name, args, &mut state)?
            }
            "unset" => self.unset(args, &mut state)?,
            "set" => set(args, &mut state, self.budget),
            "shopt" => shopt(args, &mut state),
            "shift" => self.shift(count(), &mut state),
            "read" => self.read_line(args, &mut state)?,
            "mapfile" | "readarray" => self.read_lines(args, &mut state)?,
            "getopts" => {
                for name in args
                    .get(1)
                    .map(String::as_str)
                    .into_iter()
                    .chain(["OPTARG", "OPTIND"])
                {
                    self.set(name, UNKNOWN.to_string(), &mut state)?;
                }
            }
            "let" => args
                .iter()
                .try_for_each(|expression| self.evaluate(expression, 0, &mut state))?,
            "printf" if args.first().is_some_and(|first| first.starts_with("-v")) => {
                self.print_to_variable(args, &mut state)?
            }
            "trap" => self.trap(after_dashes(args), &mut state),
            "alias" => self.aliases.extend(
                args.iter()
                    .filter_map(|arg| arg.split_once('='))
                    .map(|(name, code)| (name.to_owned(), code.into())),
            ),
            "hash" => {
                let (options, names) = Options::parse(args, "-p");
                let alias = |name: &String| {
                    Some((
                        name.clone(),
                        shell_words::quote(options.value("-p")?).into(),
                    ))
                };
                self.budget
                    .spend(names.len() * options.value("-p").map_or(0, str::len))?;
                self.aliases.extend(names.iter().filter_map(alias));
            }
            _ => {
                self.look_inside(argv, &mut state)?;
                self.run_traps(&state, |trigger| trigger == Trigger::Failure)?;
            }
        }
        Ok(vec![state])
    }

    fn declare(&mut self, builtin: &str, args: &[String], state: &mut State) -> Walked {
        let (options, operands) = Options::parse(args, "");
        let exports = builtin == "export" && !options.has("-n") || options.has("-x");
        if options.has("-f -F -p") {
            if exports {
                self.handed_out.extend(operands.iter().cloned());
            }
            state.print(&UNKNOWN.to_string(), self.budget);
            return Ok(());
        }
        let declares = !matches!(builtin, "export" | "readonly");
        let is_local = declares && !self.calls.is_empty() && !options.has("-g");
        let kinds = [
            ("-A", Kind::Associative),
            ("-i", Kind::Integer),
            ("-l", Kind::Lowercase),
            ("-u", Kind::Uppercase),
            ("-n", Kind::Reference),
        ];
        let kind = kinds
            .into_iter()
            .find(|(option, _)| declares && options.has(option))
            .map(|(_, kind)| kind);
        let readonly = builtin == "readonly" || options.has("-r");
        let is_array = options.has("-a -A");

        for operand in operands {
            let (target, value) = operand
                .split_once('=')
                .map_or((operand.as_str(), None), |(target, value)| {
                    (target, Some(value))
                });
            let (target, appends) = target
                .strip_suffix('+')
                .map_or((target, false), |target| (target, true));
            self.has_unseen_assignments |= gap::has_gap(target);
            let Some(name) = target.split('[').next().filter(|name| is_name(name)) else {
                continue;
            };

            let mut variable = state.variables.get(name).cloned();
            if is_local && !state.shadowed.contains_key(name) {
                state
                    .shadowed
                    .put(name, Some(variable.replace(Rc::default())), self.budget);
            }
            if let Some(kind) = kind {
                let value = match variable {
                    Some(variable) if kind != Kind::Reference => variable.value.clone(),
                    _ => Value::Unset,
                };
                self.budget.spend(value.size())?;
                variable = Some(Rc::new(Variable {
                    value,
                    kind,
                    readonly: false,
                }));
            }
            state.variables.put(name, variable, self.budget);

            match value {
                Some(value) if is_array && value.starts_with('(') => {
                    let states = self.run_code(args, operand, Dialect::Bash, state.clone())?;
                    state.variables = states.first().unwrap_or(state).variables.clone();
                }
                Some(value) => self.set_named(target, value.replace(SPLITS, ""), appends, state)?,
                None => {}
            }
            if exports {
                state.exported.put(name, Some(()), self.budget);
            }
            if let Some(variable) = state.variables.get(name)
                && readonly
            {
                self.budget.spend(variable.value.size())?;
                state.variables.put(
                    name,
                    Some(Rc::new(Variable {
                        readonly,
                        ..Variable::clone(variable)
                    })),
                    self.budget,
                );
            }
        }
        Ok(())
    }

    fn unset(&mut self, args: &[String], state: &mut State) -> Walked {
        let (options, targets) = Options::parse(args, "");
        let functions = options.has("-f");
        let variables = options.has("-v");
        for target in targets {
            let (name, subscript) = self.name_and_subscript(target, state)?;
            if functions || !variables && !state.variables.contains_key(name) {
                state.functions.put(name, None, self.budget);
            }
            if !functions
                && !state
                    .variables
                    .get(name)
                    .is_some_and(|variable| variable.readonly)
            {
                let value = if subscript.is_some() {
                    Value::list([gap::unknown_words()])
                } else {
                    Value::Unset
                };
                state.variables.put(
                    name,
                    Some(Rc::new(Variable {
                        value,
                        ..Variable::default()
                    })),
                    self.budget,
                );
            }
        }
        Ok(())
    }

    fn shift(&self, count: Option<usize>, state: &mut State) {
        let arguments = Rc::clone(&state.arguments);
        let arguments = arguments.get(1..).unwrap_or_default();
        let is_countable = |&count: &usize| {
            !arguments
                .iter()
                .take(count)
                .any(|argument| argument.contains(SPLITS))
        };
        match count.filter(is_countable) {
            Some(count) => {
                state.set_arguments(arguments.get(count..).unwrap_or(arguments), self.budget)
            }
            None => state.set_arguments(&[gap::unknown_words()], self.budget),
        };
    }

    fn print_to_variable(&mut self, args: &[String], state: &mut State) -> Walked {
        let (options, operands) = Options::parse(args, "-v");
        let (Some(target), Some((format, args))) = (options.value("-v"), operands.split_first())
        else {
            return Ok(());
        };
        let text = printf::printf(format, args, self.budget)?
            .unwrap_or_else(|| self.origins.derived_from(&operands.concat()));
        self.set_named(target, text, false, state)
    }
}

fn set(args: &[String], state: &mut State, budget: &Budget) {
    let mut args = args.iter().peekable();
    let mut replaces_arguments = false;
    while let Some(arg) = args.next_if(|arg| !replaces_arguments && arg.starts_with(['-', '+'])) {
        replaces_arguments = arg == "--";
        let name = if arg.ends_with('o') {
            args.next().map(String::as_str)
        } else {
            None
        };
        if arg.contains('e') || name == Some("errexit") {
            state.options.errexit = arg.starts_with('-');
        }
        if arg.contains('a') || name == Some("allexport") {
            state.options.allexport = arg.starts_with('-');
        }
    }
    if replaces_arguments || args.peek().is_some() {
        state.set_arguments(&args.cloned().collect::<Vec<_>>(), budget);
    }
}

fn shopt(args: &[String], state: &mut State) {
    let (options, names) = Options::parse(args, "");
    let changes = options.has("-s -u");
    let enables = options.has("-s");
    let glob = &mut state.options.glob;
    if changes {
        for name in names {
            match name.as_str() {
                "dotglob" => glob.dotglob = enables,
                "globstar" => glob.globstar = enables,
                "lastpipe" => state.options.lastpipe = enables,
                "nocaseglob" => glob.nocaseglob = enables,
                "nullglob" => glob.nullglob = enables,
                _ => {}
            }
        }
    }
}
