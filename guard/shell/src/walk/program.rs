//! Programs, and the commands that wrappers among them run.

use super::{Walked, Walker};
use crate::gap::{self, SPLITS};
use crate::options::Options;
use crate::state::State;
use crate::wrappers::{Operand, POSIX_SHELLS, Rest, WRAPPERS, Wrapper, is_shell};

/// A wrapper's arguments, taken apart.
struct Wrapped<'a> {
    options: Options<'a>,
    assignments: &'a [String],
    command: &'a [String],
}

impl Walker<'_> {
    pub(super) fn record_program(&mut self, argv: &[String], state: &State) -> Walked {
        match argv.first() {
            Some(program) if gap::has_gap(file_name(program)) => {
                self.record_hidden(argv, program, state)
            }
            Some(_) => self.record_run(argv, state),
            None => Ok(()),
        }
    }

    /// Runs a program as another program would, with no functions or builtins.
    pub(super) fn spawn(&mut self, argv: &[String], state: &mut State) -> Walked {
        self.record_program(argv, state)?;
        self.one_level_in(|walker| walker.look_inside(argv, state))
    }

    /// Follows whatever a program runs in its turn, and works out what it prints.
    pub(super) fn look_inside(&mut self, argv: &[String], state: &mut State) -> Walked {
        let Some((program, args)) = argv.split_first() else {
            return Ok(());
        };
        let name = file_name(program);
        match name {
            "find" | "gfind" | "bfs" => return self.find(argv, state),
            "fd" | "fdfind" => return self.fd(argv, state),
            "xargs" | "gxargs" => return self.xargs(args, state),
            "parallel" | "env_parallel" | "sem" => return self.parallel(argv, state),
            _ if is_shell(name) => {
                return self.shell(argv, args, POSIX_SHELLS.contains(&name), state);
            }
            _ if self.is_written_script(program, state) => {
                return self.shell(argv, argv, false, state);
            }
            // An unknown first word may be empty or a wrapper, as `$SUDO` is.
            _ if program.ends_with(SPLITS) && gap::only_gap(program).is_some() => {
                let visible = args
                    .iter()
                    .position(|arg| !arg.ends_with(SPLITS))
                    .unwrap_or(args.len());
                self.spawn(&args[visible..], state)?;
            }
            _ => {}
        }
        let mut wrappers = WRAPPERS
            .iter()
            .filter(|wrapper| wrapper.programs.contains(&name));
        match wrappers.find_map(|wrapper| Some((wrapper, take_apart(wrapper, args)?))) {
            Some((wrapper, wrapped)) => self.in_subshell(state, |walker, mut child| {
                walker
                    .unwrap_command(argv, wrapper, &wrapped, &mut child)
                    .map(|()| vec![child])
            }),
            None => self.print_output(name, argv, state),
        }
    }

    fn unwrap_command(
        &mut self,
        argv: &[String],
        wrapper: &Wrapper,
        wrapped: &Wrapped<'_>,
        state: &mut State,
    ) -> Walked {
        let Wrapped {
            options,
            assignments,
            command,
        } = wrapped;
        if let Some(directory) = options.value(wrapper.directory) {
            self.enter(directory, state);
        }
        if let Some(more) = options.value(wrapper.split) {
            let Ok(more) = shell_words::split(&more.replace("\\_", " ")) else {
                return self.record_hidden(argv, more, state);
            };
            return self.spawn(&[&argv[..1], &more, assignments, command].concat(), state);
        }
        for (name, value) in assignments
            .iter()
            .filter_map(|assignment| assignment.split_once('='))
        {
            state.variables.put(name, None, self.budget);
            self.set(name, value.replace(SPLITS, ""), state)?;
            state.exported.put(name, Some(()), self.budget);
        }
        if let (Some(name), Some((_, args))) =
            (options.value(wrapper.rename), command.split_first())
        {
            // Git, for one, picks its subcommand by the name that it is called.
            self.record_program(&[&[name.to_owned()], args].concat(), state)?;
        }

        let script = options.value(wrapper.script);
        if let Some(script) = script {
            self.shell_text(argv, script, state)?;
        }
        match wrapper.rest {
            Rest::Scripts => command
                .iter()
                .try_for_each(|script| self.shell_text(argv, script, state)),
            _ if script.is_some() => Ok(()),
            Rest::Script => self.shell_text(argv, &command.join(" "), state),
            Rest::Shell => self.shell(argv, &[], false, state),
            Rest::ArgvOrShell if command.is_empty() => self.shell(argv, &[], false, state),
            Rest::Argv if command.is_empty() => self.print_unknown(argv, state),
            Rest::Argv if wrapper.takes_package => self.spawn(
                &[&[without_version(&command[0]).to_owned()], &command[1..]].concat(),
                state,
            ),
            Rest::Argv | Rest::ArgvOrShell => self.spawn(command, state),
        }
    }

    /// Gives `text` to a new shell, as `system` does.
    pub(super) fn shell_text(
        &mut self,
        runner: &[String],
        text: &str,
        state: &mut State,
    ) -> Walked {
        self.shell(runner, &["-c", "--", text].map(str::to_owned), true, state)
    }
}

/// The name in `prisma@latest`, `@scope/tool@2` or `alembic[tz]>=1`. A path stays as it is.
fn without_version(package: &str) -> &str {
    let version = package
        .match_indices(['@', '=', '<', '>', '~', '!', '['])
        .find(|&(index, _)| index > 0);
    match version {
        Some((index, _)) if !package.starts_with(['.', '/']) => &package[..index],
        _ => package,
    }
}

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// `None` if these arguments do not make the program a wrapper.
fn take_apart<'a>(wrapper: &Wrapper, args: &'a [String]) -> Option<Wrapped<'a>> {
    let is_marker = |arg: &String| wrapper.markers.split(' ').any(|marker| marker == arg);
    let marker = if wrapper.markers.is_empty() {
        None
    } else {
        Some(args.iter().position(is_marker)?)
    };
    let (mut options, mut rest) = Options::parse(args, wrapper.valued);
    // A lone dash is an option to `env` and `su`.
    if rest.first().is_some_and(|first| first == "-") {
        rest = options.parse_more(&rest[1..], wrapper.valued);
    }
    if !wrapper.subcommands.is_empty() {
        let after = wrapper.subcommands.iter().find_map(|subcommand| {
            subcommand.split(' ').try_fold(rest, |rest, word| {
                rest.split_first()
                    .filter(|(first, _)| *first == word)
                    .map(|(_, rest)| rest)
            })
        })?;
        rest = options.parse_more(after, wrapper.valued);
    }
    let is_own = |operand: &str| match wrapper.operand {
        Operand::Never => false,
        Operand::Always => true,
        Operand::UnlessAfterOptions => rest.len() == args.len(),
        Operand::IfNumber => operand
            .chars()
            .all(|it| it.is_ascii_digit() || gap::is_gap(it)),
    };
    if let Some((_, after)) = rest.split_first().filter(|(first, _)| is_own(first)) {
        rest = options.parse_more(after, wrapper.valued);
    }
    if let Some(marker) = marker {
        rest = &args[marker + 1..];
    }
    let is_assignment = |arg: &&String| {
        wrapper.assigns
            && arg
                .split(gap::is_gap)
                .next()
                .is_some_and(|start| start.contains('='))
    };
    let (assignments, command) = rest.split_at(rest.iter().take_while(is_assignment).count());
    (!options.has(wrapper.inert)).then_some(Wrapped {
        options,
        assignments,
        command,
    })
}
