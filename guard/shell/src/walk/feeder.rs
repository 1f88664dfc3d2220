//! Wrappers that feed their command arguments of their own: `find`, `fd`, `xargs` and `parallel`.

use super::{Walked, Walker};
use crate::escape::{self, Octal};
use crate::gap::{self, SPLITS, UNKNOWN};
use crate::limits::Budget;
use crate::options::Options;
use crate::state::{State, Stream};

/// The parts of a `find` expression whose value may be any text, `-exec` included.
const FIND_TAKES_TEXT: &[&str] = &[
    "-name",
    "-iname",
    "-path",
    "-ipath",
    "-wholename",
    "-iwholename",
    "-regex",
    "-iregex",
    "-lname",
    "-ilname",
    "-fstype",
    "-context",
    "-printf",
    "-fprint",
    "-fprint0",
    "-fls",
];
const XARGS_VALUED: &str = "-a --arg-file -d --delimiter -E -e? -I -J -i? --replace? -L -l? -n --max-args -P --max-procs \
                            -s --max-chars --process-slot-var";
const PARALLEL_VALUED: &str = "-a --arg-file -C --colsep -d --delimiter -I -j --jobs -P -L -n --max-args -N -S --sshlogin \
                               --halt --joblog --results --retries --timeout --delay --tagstring --workdir --env \
                               --wd --tmpdir --load --memfree --nice --block --max-procs --max-replace-args --id -E \
                               --header --sshloginfile --slf --basefile --return --termseq --recstart --recend";
/// What `fd` and `parallel` replace by a part of each item.
const PARTS_OF_ITEM: &[&str] = &[
    "{.}", "{/}", "{//}", "{/.}", "{#}", "{%}", "{1}", "{2}", "{3}",
];

impl Walker<'_> {
    pub(super) fn find(&mut self, argv: &[String], state: &mut State) -> Walked {
        let mut found = None;
        let mut rest = argv;
        while let Some((action, after)) = rest.split_first() {
            if !matches!(action.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir") {
                let values = if action == "-fprintf" {
                    2
                } else {
                    usize::from(FIND_TAKES_TEXT.contains(&action.as_str()))
                };
                rest = after.get(values..).unwrap_or_default();
                continue;
            }
            let is_end = |&index: &usize| {
                after[index] == ";" || after[index] == "+" && index > 0 && after[index - 1] == "{}"
            };
            let end = (0..after.len()).find(is_end).unwrap_or(after.len());
            rest = &after[end..];

            let path = match found {
                Some(path) => path,
                None => *found.insert(self.output_gap(argv, state)?),
            };
            let item = if rest.first().is_some_and(|end| end == "+") {
                format!("{path}{SPLITS}")
            } else {
                path.to_string()
            };
            let mut child = state.clone();
            if action.ends_with("dir") {
                child.directory = UNKNOWN.to_string().into();
            }
            self.feed(&after[..end], "{}", &item, &mut child)?;
            state.output = child.output;
        }
        self.print_unknown(argv, state)
    }

    pub(super) fn fd(&mut self, argv: &[String], state: &mut State) -> Walked {
        if let Some(start) = argv
            .iter()
            .position(|arg| matches!(arg.as_str(), "-x" | "--exec" | "-X" | "--exec-batch"))
        {
            let template = argv[start + 1..]
                .split(|arg| arg == ";")
                .next()
                .unwrap_or_default();
            let path = self.output_gap(argv, state)?;
            self.feed(&with_placeholder(template), "{}", &path.to_string(), state)?;
        }
        self.print_unknown(argv, state)
    }

    pub(super) fn xargs(&mut self, args: &[String], state: &mut State) -> Walked {
        let (options, command) = Options::parse(args, XARGS_VALUED);
        let command = if command.is_empty() {
            &["echo".to_owned()]
        } else {
            command
        };
        let replaced = options
            .value("-I -J -i --replace")
            .or(options.has("-i --replace").then_some("{}"));
        let input = self.feeder_input(&options, state);
        let delimiter = options
            .value("-d --delimiter")
            .and_then(|delimiter| escape::decode(delimiter, Octal::Plain).chars().next());

        let items = match delimiter.or(options.has("-0 --null").then_some('\0')) {
            _ if !self.can_list(&input) => None,
            Some(delimiter) => Some(
                input
                    .split_terminator(delimiter)
                    .map(str::to_owned)
                    .collect(),
            ),
            None if replaced.is_some() => input.lines().map(xargs_line).collect(),
            None => xargs_words(&input),
        };
        let items = items.unwrap_or_else(|| {
            let item = self.item_of(&input);
            vec![if replaced.is_some() {
                item.to_string()
            } else {
                format!("{item}{SPLITS}")
            }]
        });

        self.in_subshell(state, |walker, child| {
            let mut child = State {
                stdin: Stream::Inherited,
                ..child
            };
            if let Some(replaced) = replaced.filter(|replaced| !replaced.is_empty()) {
                items
                    .iter()
                    .try_for_each(|item| walker.feed(command, replaced, item, &mut child))?;
                return Ok(vec![child]);
            }
            let per_line = options
                .has("-L -l --max-lines")
                .then(|| input.lines().map(xargs_words).collect::<Option<Vec<_>>>());
            let most = options
                .value("-n --max-args")
                .and_then(|most| most.parse().ok())
                .unwrap_or(usize::MAX);
            let mut batches = match per_line.flatten() {
                Some(lines) if walker.can_list(&input) => lines,
                _ => items.chunks(most.max(1)).map(<[String]>::to_vec).collect(),
            };
            // With no input, the command still runs once.
            batches.resize(batches.len().max(1), Vec::new());
            batches
                .iter()
                .try_for_each(|batch| walker.spawn(&[command, batch].concat(), &mut child))?;
            Ok(vec![child])
        })
    }

    /// GNU `parallel` joins its command into shell text, and with no command runs the items
    /// themselves.
    pub(super) fn parallel(&mut self, argv: &[String], state: &mut State) -> Walked {
        let (options, rest) = Options::parse(&argv[1..], PARALLEL_VALUED);
        if options.has("--dry-run --help --version") {
            return self.print_unknown(argv, state);
        }
        let mut groups = rest.split(|arg| arg.starts_with(":::"));
        let template = groups.next().unwrap_or_default();
        let input = self.feeder_input(&options, state);
        let items = match groups.collect::<Vec<_>>().as_slice() {
            [items] if rest[template.len()] == ":::" => items.to_vec(),
            [] if self.can_list(&input) => input.lines().map(str::to_owned).collect(),
            [] => vec![self.item_of(&input).to_string()],
            _ => vec![gap::unknown_words()],
        };

        let replaced = options.value("-I").filter(|replaced| !replaced.is_empty());
        let words = if replaced.is_some() {
            template.to_vec()
        } else {
            with_placeholder(template)
        };
        let code = words.join(" ");
        // With `--quote`, and in the `parallel` of moreutils, each word stays one argument.
        let has_quoted_argument = template
            .iter()
            .skip(1)
            .any(|word| word.contains(char::is_whitespace));
        self.in_subshell(state, |walker, child| {
            let mut child = State {
                stdin: Stream::Inherited,
                ..child
            };
            for item in &items {
                let quoted = if template.is_empty() || gap::has_gap(item) {
                    item.into()
                } else {
                    shell_words::quote(item)
                };
                let shell = ["sh", "-c", "--", &code].map(str::to_owned);
                walker.placeholders.push(UNKNOWN);
                walker.feed(&shell, replaced.unwrap_or("{}"), &quoted, &mut child)?;
                if has_quoted_argument {
                    walker.feed(&words, replaced.unwrap_or("{}"), item, &mut child)?;
                }
                walker.placeholders.pop();
            }
            Ok(vec![child])
        })
    }

    fn feeder_input(&self, options: &Options<'_>, state: &State) -> String {
        match options.value("-a --arg-file") {
            Some(path) => self
                .piped_text(path, state)
                .map_or_else(|| UNKNOWN.to_string(), str::to_owned),
            None => self.stdin_or_gap(state),
        }
    }

    /// Whether `input` is known, and short enough to follow the command for each item of it.
    fn can_list(&self, input: &str) -> bool {
        const MAX_BYTES: usize = 16 << 10;
        !gap::has_gap(input) && input.len() <= MAX_BYTES && self.budget.is_ample()
    }

    /// A gap for one line or word of `input`. If that is one command's output, it stays traced to
    /// it.
    pub(super) fn item_of(&mut self, input: &str) -> char {
        let whole = gap::only_gap(input.trim_end_matches(['\n', '\0']));
        whole
            .or_else(|| gap::only_gap(&self.origins.derived_from(input)))
            .unwrap_or(UNKNOWN)
    }

    /// Runs `template` with `item` in place of `placeholder`. An unknown item is taken for a name,
    /// not for code, so that `sh -c 'wc {}'` is not hidden.
    fn feed(
        &mut self,
        template: &[String],
        placeholder: &str,
        item: &str,
        state: &mut State,
    ) -> Walked {
        let uses: usize = template
            .iter()
            .map(|arg| arg.matches(placeholder).count())
            .sum();
        self.budget.spend(uses * (item.len() + Budget::ITEM))?;
        let argv: Vec<String> = template
            .iter()
            .map(|arg| arg.replace(placeholder, item))
            .collect();
        let outer = self.placeholders.len();
        self.placeholders.extend(gap::only_gap(item));
        self.spawn(&argv, state)?;
        self.placeholders.truncate(outer);
        Ok(())
    }
}

/// The template with a gap for each part of an item, and with `{}` at its end if it names no item.
fn with_placeholder(template: &[String]) -> Vec<String> {
    let unknown = UNKNOWN.to_string();
    let hide_parts = |arg: &String| {
        PARTS_OF_ITEM
            .iter()
            .fold(arg.clone(), |arg, part| arg.replace(part, &unknown))
    };
    let mut command: Vec<String> = template.iter().map(hide_parts).collect();
    if command == template && !command.iter().any(|arg| arg.contains("{}")) {
        command.push("{}".to_owned());
    }
    command
}

/// With `-I`, a line is one item, and only its quotes and leading blanks go.
fn xargs_line(line: &str) -> Option<String> {
    if !line.contains(['\'', '"', '\\']) {
        return Some(line.trim_start().to_owned());
    }
    xargs_words(line).filter(|words| words.len() == 1)?.pop()
}

/// `xargs` has the shell's quotes, but no comments, and backslashes of its own.
fn xargs_words(input: &str) -> Option<Vec<String>> {
    if input.contains(['#', '\\']) {
        None
    } else {
        shell_words::split(input).ok()
    }
}
