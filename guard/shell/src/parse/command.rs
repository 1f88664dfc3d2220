//! Lists, pipelines and simple commands.

use std::mem;
use std::rc::Rc;

use super::{Context, Parsed, Parser};
use crate::syntax::{Assigned, Assignment, Command, Connector, Part, Simple, Word, bare};

/// Builtins whose arguments may be written as assignments, arrays included.
const TAKE_ASSIGNMENTS: &[&str] = &[
    "declare", "typeset", "local", "export", "readonly", "alias", "eval", "let",
];

impl Parser<'_> {
    /// Parses commands up to whatever closes the enclosing construct. There may be none.
    pub(super) fn list(&mut self) -> Parsed<Command> {
        let mut commands = Vec::new();
        loop {
            self.skip_lines();
            if matches!(self.peek(), None | Some(b')'))
                || self.at_arm_end()
                || self.closing_keyword().is_some()
            {
                break;
            }
            let command = self.and_or()?;
            let background = self.eat("&");
            commands.push(if background {
                Command::Subshell(Box::new(command))
            } else {
                command
            });
            if !(background || self.at("\n") || !self.at_arm_end() && self.eat(";")) {
                break;
            }
        }
        Ok(if commands.len() == 1 {
            commands.swap_remove(0)
        } else {
            Command::Sequence(commands)
        })
    }

    fn at_arm_end(&self) -> bool {
        self.at(";;") || self.at(";&")
    }

    fn and_or(&mut self) -> Parsed<Command> {
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        loop {
            let connector = if self.eat("&&") {
                Connector::And
            } else if self.eat("||") {
                Connector::Or
            } else {
                return Ok(if rest.is_empty() {
                    first
                } else {
                    Command::AndOr(Box::new(first), rest)
                });
            };
            self.skip_lines();
            rest.push((connector, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Parsed<Command> {
        let mut negated = false;
        let mut prefixed = false;
        loop {
            if self.eat_keyword("!") {
                negated = !negated;
            } else if !self.eat_time() {
                break;
            }
            prefixed = true;
            self.skip_blanks();
        }
        if prefixed && matches!(self.peek(), None | Some(b'\n' | b';' | b')')) {
            return Ok(Command::Sequence(Vec::new()));
        }

        let mut earlier = Vec::new();
        let mut last = self.command()?;
        while !self.at("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines();
            earlier.push(mem::replace(&mut last, self.command()?));
        }
        let pipeline = if earlier.is_empty() {
            last
        } else {
            Command::Pipeline(earlier.into_iter().chain([last]).collect())
        };
        Ok(if negated {
            Command::Not(Box::new(pipeline))
        } else {
            pipeline
        })
    }

    /// Takes the `time` keyword. With other options than its own, `time` is left to be a program.
    fn eat_time(&mut self) -> bool {
        let start = self.position;
        if !self.eat_keyword("time") {
            return false;
        }
        for option in ["-p", "--"] {
            self.skip_blanks();
            self.eat_keyword(option);
        }
        self.skip_blanks();
        if self.at("-") {
            self.position = start;
        }
        self.position != start
    }

    /// Parses one command, and the blanks after it.
    pub(super) fn command(&mut self) -> Parsed<Command> {
        self.count_nodes(1)?;
        if self.closing_keyword().is_some() {
            return Err(self.unexpected());
        }
        match self.compound()? {
            Some(compound) => Ok(compound),
            None => self.simple(),
        }
    }

    fn simple(&mut self) -> Parsed<Command> {
        let mut simple = Simple::default();
        let mut declares = false;
        loop {
            self.skip_blanks();
            if let Some(redirect) = self.redirect()? {
                push_tight(&mut simple.redirects, redirect);
            } else if !self.at_word() {
                break;
            } else if !simple.words.is_empty() {
                let assignment = if declares {
                    self.assignment(false)?
                } else {
                    None
                };
                simple.words.push(match assignment {
                    Some(assignment) => as_argument(assignment),
                    None => self.word()?,
                });
            } else if let Some(assignment) = self.assignment(simple.redirects.is_empty())? {
                push_tight(&mut simple.assignments, assignment);
            } else {
                let program = self.word()?;
                declares = bare(&program).is_some_and(|name| TAKE_ASSIGNMENTS.contains(&name));
                push_tight(&mut simple.words, program);
            }
        }

        match (
            simple.words.as_slice(),
            simple.assignments.is_empty() && simple.redirects.is_empty(),
        ) {
            ([], true) => Err(self.unexpected()),
            ([name], true) if self.eat("(") => {
                self.skip_blanks();
                self.expect(")")?;
                self.function_body(name)
            }
            _ => Ok(Command::Simple(simple)),
        }
    }

    pub(super) fn function_body(&mut self, name: &Word) -> Parsed<Command> {
        self.skip_lines();
        // A body need not be a compound command in dash, so `f() f() f() …` nests as well.
        let body = match self.compound()? {
            Some(compound) => compound,
            None => self.nested(Self::command)?,
        };
        Ok(Command::Function {
            name: bare(name).unwrap_or_default().to_owned(),
            body: Rc::new(body),
        })
    }

    fn assignment(&mut self, allows_subscript: bool) -> Parsed<Option<Assignment>> {
        if !matches!(self.after_name(), Some(b'=' | b'+' | b'[' | b'\\')) {
            return Ok(None);
        }
        let head = self.attempt(|parser| {
            let Some(name) = parser.name() else {
                return Ok(None);
            };
            let subscript = if allows_subscript && parser.is_bash() {
                parser.subscript()?
            } else {
                None
            };
            let appends = parser.eat("+");
            Ok(parser.eat("=").then_some((name, subscript, appends)))
        })?;
        let Some((name, subscript, appends)) = head else {
            return Ok(None);
        };
        self.count_nodes(1)?;
        let value = if self.eat("(") {
            self.array()?
        } else {
            Assigned::Scalar(self.parts(Context::Command)?)
        };
        Ok(Some(Assignment {
            name,
            subscript,
            appends,
            value,
        }))
    }

    fn array(&mut self) -> Parsed<Assigned> {
        let mut elements = Vec::new();
        loop {
            self.skip_lines();
            if self.eat(")") {
                // In `a=(x)y` the parentheses are plain text to bash, and `y` is not a command.
                if self.at_word() {
                    elements.push((None, self.word()?));
                }
                return Ok(Assigned::Array(elements));
            }
            self.count_nodes(1)?;
            let key = self.attempt(|parser| match parser.subscript()? {
                Some(key) if parser.eat("=") || parser.eat("+=") => Ok(Some(key)),
                _ => Ok(None),
            })?;
            let value = if key.is_some() {
                self.parts(Context::Command)?
            } else {
                self.word()?
            };
            elements.push((key, value));
        }
    }
}

/// Brace expansion turns `export a={x,y}` into ordinary words.
fn as_argument(assignment: Assignment) -> Word {
    let has = |word: &Word, mark| {
        word.iter()
            .any(|part| matches!(part, Part::Bare(text) if text.contains(mark)))
    };
    match assignment {
        Assignment {
            name,
            appends,
            value: Assigned::Scalar(value),
            ..
        } if has(&value, "{") && (has(&value, ",") || has(&value, "..")) => {
            [Part::Bare(name + if appends { "+=" } else { "=" })]
                .into_iter()
                .chain(value)
                .collect()
        }
        assignment => vec![Part::Assignment(Box::new(assignment))],
    }
}

/// A first push would make room for four. On text of many short commands, memory is most of the
/// time.
fn push_tight<T>(items: &mut Vec<T>, item: T) {
    items.reserve_exact(usize::from(items.is_empty()));
    items.push(item);
}
