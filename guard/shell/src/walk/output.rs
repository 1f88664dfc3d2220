//! What programs print, for the few whose output scripts build paths and commands from.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Walked, Walker};
use crate::gap::{self, NUMBER, SPLITS, UNKNOWN};
use crate::limits::Budget;
use crate::options::{Options, after_dashes};
use crate::printf;
use crate::state::{State, Status};
use crate::step::{Input, Invocation, Word};

const SILENT: &[&str] = &[":", "true", "false", "test", "[", "sleep", "wait"];

impl Walker<'_> {
    pub(super) fn print_output(
        &mut self,
        name: &str,
        argv: &[String],
        state: &mut State,
    ) -> Walked {
        if state.output.is_none() {
            return Ok(());
        }
        let args = argv.get(1..).unwrap_or_default();
        let known = match name {
            "echo" => Some(printf::echo(args)),
            "printf" => match after_dashes(args).split_first() {
                Some((format, args)) => printf::printf(format, args, self.budget)?,
                None => None,
            },
            "cat" => self.concatenated(args, state)?,
            "tee" => self.stdin_text(state).map(str::to_owned),
            "sort" | "uniq" | "head" | "tail" | "grep" | "tac" => {
                self.some_lines(name, args, state)
            }
            _ if SILENT.contains(&name) => Some(String::new()),
            _ => self.one_line(name, args, state).map(|line| line + "\n"),
        };
        match known {
            Some(output) => {
                // So that `$(which a || which b)` is the first, if that is there.
                if matches!(name, "mktemp" | "which" | "command") && !gap::has_gap(&output) {
                    state.status = Status::Success;
                }
                state.print(&output, self.budget);
            }
            None => self.print_unknown(argv, state)?,
        }
        Ok(())
    }

    pub(super) fn print_unknown(&mut self, argv: &[String], state: &mut State) -> Walked {
        if state.output.is_some() {
            let output = self.output_gap(argv, state)?;
            state.print(&output.to_string(), self.budget);
        }
        Ok(())
    }

    /// A gap that stands for what `argv` prints.
    pub(super) fn output_gap(&mut self, argv: &[String], state: &State) -> Walked<char> {
        let mut inputs = BTreeSet::new();
        let piped = argv.iter().filter_map(|arg| self.piped_text(arg, state));
        for text in argv
            .iter()
            .map(String::as_str)
            .chain(piped)
            .chain(self.stdin_text(state))
        {
            self.budget
                .spend((2 + gap::gaps(text).count()) * Budget::ITEM + text.len())?;
            inputs.extend(gap::gaps(text));
        }
        let words = argv.iter().map(|arg| gap::untraced_word(arg)).collect();
        let stdin = self.stdin_text(state).map_or(Input::Inherited, |text| {
            Input::Text(self.origins.chained_word(text))
        });
        let command = Invocation {
            argv: words,
            directory: self.known_directory(state),
            stdin,
            ..Invocation::default()
        };
        self.origins.output_of(command, inputs)
    }

    fn concatenated(&self, paths: &[String], state: &State) -> Walked<Option<String>> {
        let mut output = String::new();
        for path in paths
            .iter()
            .map(String::as_str)
            .chain(paths.is_empty().then_some("-"))
        {
            let Some(text) = self.piped_text(if path == "-" { "/dev/stdin" } else { path }, state)
            else {
                return Ok(None);
            };
            self.budget.spend(text.len())?;
            output.push_str(text);
        }
        Ok(Some(output))
    }

    /// A filter that only drops or reorders the lines that `find` lists leaves them paths that it
    /// found.
    fn some_lines(&self, filter: &str, args: &[String], state: &State) -> Option<String> {
        let input = self.stdin_text(state)?;
        let (options, operands) = Options::parse(
            args,
            if matches!(filter, "head" | "tail") {
                "-n"
            } else {
                ""
            },
        );
        let reads_only_stdin =
            operands.len() == usize::from(filter == "grep") && !options.has("-e -f -R");
        let changes_lines =
            options.has("-c -o -b -l -L -H") || filter == "grep" && options.has("-n -r");
        let has_long_option = args.iter().any(|arg| arg.starts_with("--"));
        let from_find = self.origins.source(gap::only_gap(input)?)?.program() == Some("find");
        (from_find && reads_only_stdin && !changes_lines && !has_long_option)
            .then(|| input.to_owned())
    }

    fn one_line(&self, name: &str, args: &[String], state: &State) -> Option<String> {
        let (options, operands) = Options::parse(args, "");
        let is_known = !args.iter().any(|arg| gap::has_gap(arg));
        let lossy = |path: &Path| gap::from_outside(&path.to_string_lossy()).into_owned();
        match (name, operands) {
            ("mktemp", _) => Some(self.temporary_path(args, state)),
            ("nproc", _) => Some(NUMBER.to_string()),
            ("date", [format]) if format == "+%s" => Some(NUMBER.to_string()),
            _ if !is_known => None,
            ("seq", _) if args.len() == operands.len() => {
                Some(counted(operands).unwrap_or(NUMBER.to_string()))
            }
            ("pwd", []) if options.has("-P") => Some(lossy(&self.physical(".", state)?)),
            ("pwd", []) => Some(state.directory.to_string()),
            ("dirname", [path]) => Some(directory_name(path).to_owned()),
            ("basename", [path]) if args.len() == 1 => {
                Some(lossy(Path::new(Path::new(path).file_name()?)))
            }
            ("realpath", [path]) if args.len() == 1 || options.has("-e -m") => {
                Some(lossy(&self.physical(path, state)?))
            }
            ("readlink", [path]) if options.has("-f -e -m") => {
                Some(lossy(&self.physical(path, state)?))
            }
            ("which", [program]) => Some(self.located(program, state)),
            ("command" | "type", [program]) if options.has("-v -p -P") => {
                Some(self.located(program, state))
            }
            ("git", [subcommand, option])
                if args.len() == 2 && subcommand == "rev-parse" && option == "--show-toplevel" =>
            {
                let redirected = ["GIT_DIR", "GIT_WORK_TREE"]
                    .iter()
                    .any(|name| self.value(name, state).is_some());
                let directory = self.physical(".", state)?;
                if redirected {
                    return None;
                }
                directory
                    .ancestors()
                    .find(|ancestor| ancestor.join(".git").exists())
                    .map(lossy)
            }
            _ => None,
        }
    }

    fn located(&self, program: &str, state: &State) -> String {
        let search_path = self.scalar("PATH", state);
        self.budget.note(search_path.len() * Budget::ITEM);
        let mut candidates = search_path
            .split(':')
            .map(|directory| Path::new(directory).join(program));
        let found = candidates.find(|candidate| candidate.is_absolute() && candidate.is_file());
        found.map_or_else(
            || format!("{UNKNOWN}/{program}"),
            |path| path.to_string_lossy().into_owned(),
        )
    }

    /// The path that `mktemp` makes, with its template's `X`s left in, so that it names nothing
    /// yet.
    fn temporary_path(&self, args: &[String], state: &State) -> String {
        const VALUED: &str = "-p --tmpdir? --suffix";
        let (mut options, operands) = Options::parse(args, VALUED);
        options.parse_more(operands.get(1..).unwrap_or_default(), VALUED);
        let template = operands
            .first()
            .map(|template| template.replace(SPLITS, ""))
            .filter(|template| !gap::has_gap(template));
        let name = template
            .as_deref()
            .filter(|template| template.contains("XXX"))
            .unwrap_or("tmp.XXXXXXXXXX");
        if template.as_deref() == Some(name) && !options.has("-t -p --tmpdir") {
            return name.to_owned();
        }
        let given = options.value("-p --tmpdir").map(str::to_owned);
        let mut directories = given.into_iter().chain([self.scalar("TMPDIR", state)]);
        let directory =
            directories.find(|directory| !directory.is_empty() && !gap::has_gap(directory));
        format!(
            "{}/{name}",
            directory.as_deref().unwrap_or("/tmp").trim_end_matches('/')
        )
    }
}

/// Whether the command prints one line in which a shell finds words, and no syntax.
pub(super) fn prints_plain_words(command: &Invocation) -> bool {
    let argv: Option<Vec<&str>> = command.argv.iter().map(Word::known).collect();
    // A format could print a newline with `%n`.
    let is_plain =
        |byte: u8| byte.is_ascii_alphanumeric() && byte != b'n' || b"%+-_:. ".contains(&byte);
    let is_format = |arg: &str| arg.starts_with('+') && arg.bytes().all(is_plain);
    match argv.as_deref().unwrap_or_default() {
        ["date", args @ ..] => args
            .iter()
            .all(|arg| matches!(*arg, "-u" | "-I" | "-Iseconds") || is_format(arg)),
        ["whoami" | "uname"] | ["id", "-u" | "-g" | "-un"] | ["uname", "-s" | "-m" | "-r"] => true,
        ["git", "rev-parse", "HEAD"] | ["git", "rev-parse", "--short", "HEAD"] => true,
        _ => false,
    }
}

/// The lines of a short `seq` that counts in ones.
fn counted(operands: &[String]) -> Option<String> {
    let (first, last): (u8, u8) = match operands {
        [last] => (1, last.parse().ok()?),
        [first, last] => (first.parse().ok()?, last.parse().ok()?),
        _ => return None,
    };
    (first <= last).then(|| {
        (first..=last)
            .map(|number| number.to_string())
            .collect::<Vec<_>>()
            .join("\n")
    })
}

/// As `dirname`, which unlike `Path::parent` works on the text alone.
fn directory_name(path: &str) -> &str {
    match path
        .trim_end_matches('/')
        .rsplit_once('/')
        .map(|(directory, _)| directory.trim_end_matches('/'))
    {
        Some(directory) if !directory.is_empty() => directory,
        _ if path.starts_with('/') => "/",
        _ => ".",
    }
}
