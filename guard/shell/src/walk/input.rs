//! `read` and `mapfile`.

use std::rc::Rc;

use super::{Walked, Walker};
use crate::gap::{self, SPLITS, UNKNOWN};
use crate::limits::Budget;
use crate::options::Options;
use crate::parse::Dialect;
use crate::pattern;
use crate::state::{State, Status, Stream, Value};

impl Walker<'_> {
    pub(super) fn read_line(&mut self, args: &[String], state: &mut State) -> Walked {
        let (options, names) = Options::parse(args, "-a -d -i -n -N -p -t -u");
        let delimiter = options
            .value("-d")
            .map_or('\n', |delimiter| delimiter.chars().next().unwrap_or('\0'));
        if let Stream::File(path) = &state.stdin
            && let Some(text) = self.descriptors.get(&**path)
        {
            state.stdin = Stream::Text {
                text: Rc::clone(text),
                consumed: 0,
            };
        }

        let unread = if options.has("-n -N -u") {
            None
        } else {
            state.stdin.unread()
        };
        let line = unread
            .and_then(|unread| unread.split(delimiter).next())
            .filter(|line| !gap::has_gap(line));
        let Some(line) = line
            .filter(|line| options.has("-r") || !line.ends_with('\\'))
            .map(str::to_owned)
        else {
            return self.read_unknown(&options, names, state);
        };
        self.budget
            .spend(line.len() * (1 + self.separators(state).len()))?;
        if let Stream::Text { text, consumed } = &mut state.stdin {
            let is_whole = *consumed + line.len() < text.len();
            *consumed = if is_whole {
                *consumed + line.len() + delimiter.len_utf8()
            } else {
                text.len()
            };
            state.status = if is_whole {
                Status::Success
            } else {
                Status::Failure
            };
        }

        let line = if options.has("-r") {
            line
        } else {
            pattern::unescape(&line)
        };
        let separators = self.separators(state).to_owned();
        if let Some(array) = options.value("-a") {
            return self.store(
                array,
                Value::list(split_line(&line, &separators, usize::MAX)),
                state,
            );
        }
        if names.is_empty() {
            return self.set("REPLY", line, state);
        }
        let mut values = split_line(&line, &separators, names.len()).into_iter();
        names.iter().try_for_each(|name| {
            self.set_named(name, values.next().unwrap_or_default(), false, state)
        })
    }

    fn read_unknown(
        &mut self,
        options: &Options<'_>,
        names: &[String],
        state: &mut State,
    ) -> Walked {
        let input = if options.has("-u") {
            UNKNOWN.to_string()
        } else {
            self.stdin_or_gap(state)
        };
        let line = if names.len() > 1 {
            self.origins.derived_from(&input)
        } else {
            self.item_of(&input).to_string()
        };
        if let Some(array) = options.value("-a") {
            return self.store(array, Value::list([format!("{line}{SPLITS}")]), state);
        }
        let reply = names.is_empty().then_some("REPLY");
        names
            .iter()
            .map(String::as_str)
            .chain(reply)
            .try_for_each(|name| self.set_named(name, line.clone(), false, state))
    }

    pub(super) fn read_lines(&mut self, args: &[String], state: &mut State) -> Walked {
        let (options, names) = Options::parse(args, "-d -n -O -s -u -C -c");
        let input = if options.has("-u") {
            UNKNOWN.to_string()
        } else {
            self.stdin_or_gap(state)
        };
        self.budget
            .spend(input.matches('\n').count() * Budget::ITEM)?;
        let lines = if gap::has_gap(&input) || !options.has("-t") || options.has("-d -n -O -s") {
            Value::list([format!("{}{SPLITS}", self.item_of(&input))])
        } else {
            Value::list(input.split_terminator('\n').map(str::to_owned))
        };
        if let Some(callback) = options.value("-C") {
            self.run_code(args, callback, Dialect::Bash, state.clone())?;
        }
        self.store(
            names.first().map_or("MAPFILE", String::as_str),
            lines,
            state,
        )
    }
}

/// Splits as `read` does: into at most `most` fields, of which the last takes the rest.
fn split_line(line: &str, separators: &str, most: usize) -> Vec<String> {
    let is_separator = |character: char| separators.contains(character);
    let is_blank = |character: char| character.is_ascii_whitespace() && is_separator(character);
    let mut fields = Vec::new();
    let mut rest = line.trim_matches(is_blank);
    while !rest.is_empty() {
        let end = if fields.len() + 1 < most {
            rest.find(is_separator).unwrap_or(rest.len())
        } else {
            rest.len()
        };
        fields.push(rest[..end].to_owned());
        rest = rest[end..].trim_start_matches(is_blank);
        rest = rest
            .strip_prefix(is_separator)
            .unwrap_or(rest)
            .trim_start_matches(is_blank);
    }
    fields
}
