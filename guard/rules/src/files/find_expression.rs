//! Reads a `find` command, and works out which files its expression selects.

use std::borrow::Cow;
use std::fs::FileType;
use std::path::Path;

use scc_protocol::policy::Glob;
use scc_shell::{MAX_DEPTH, Word};

use super::find_predicates::{Comparison, extensions_of};
use crate::words::as_glob;

const NEUTRAL: [&str; 14] = [
    "-d",
    "-daystart",
    "-depth",
    "-follow",
    "-ignore_readdir_race",
    "-ls",
    "-mount",
    "-noleaf",
    "-nowarn",
    "-quit",
    "-true",
    "-warn",
    "-xdev",
    "-readable",
];
const TESTS_WITHOUT_VALUE: [&str; 4] = ["-executable", "-nogroup", "-nouser", "-writable"];

/// Tests on owners, permissions and the like are not evaluated, and neither are commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(value: bool) -> Self {
        if value { Self::Yes } else { Self::No }
    }
}

enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
    Constant(Truth),
    Matches {
        pattern: String,
        whole_path: bool,
        ignore_case: bool,
    },
    /// Only paths that match the glob can pass the test that it stands for.
    MayMatch(Glob),
    Compares(Comparison),
    Type(String),
    Empty,
    Prune,
    /// An action that deletes the file, or hands it on to be deleted.
    Select(Truth),
}

/// Which of find's actions lead to deletion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selecting {
    Delete,
    /// `-exec`, `-print` and their kin, for a command that takes its operands from find.
    Output,
}

pub struct Find<'a> {
    pub starts: Vec<&'a Word>,
    expression: Expression,
    depths: (usize, usize),
}

pub struct Candidate<'a> {
    pub path: &'a Path,
    /// The path as find prints it.
    pub shown: &'a str,
    pub kind: FileType,
    pub depth: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub selected: bool,
    pub descends: bool,
}

impl<'a> Find<'a> {
    pub fn parse(mut args: &'a [Word], selecting: Selecting) -> Self {
        while let Some(option) = args.first().and_then(Word::known) {
            match option {
                "-D" => args = args.get(2..).unwrap_or_default(),
                "-H" | "-L" | "-P" | "-E" | "-X" | "-s" | "-x" | "--" => args = &args[1..],
                _ if option.starts_with("-O") => args = &args[1..],
                _ => break,
            }
        }
        let starts_expression =
            |word: &Word| word.prefix().starts_with('-') || matches!(word.known(), Some("(" | "!"));
        let (starts, rest) = args.split_at(
            args.iter()
                .position(starts_expression)
                .unwrap_or(args.len()),
        );

        let is_depth_first = args
            .iter()
            .any(|word| matches!(word.known(), Some("-depth" | "-d")));
        let mut parser = Parser {
            rest,
            selecting,
            depths: (0, usize::MAX),
            has_action: false,
            is_depth_first,
        };
        let mut expression = parser.any(0);
        if !parser.has_action && selecting == Selecting::Output {
            expression = Expression::All(vec![expression, Expression::Select(Truth::Yes)]);
        }
        Self {
            starts: starts.iter().collect(),
            expression,
            depths: parser.depths,
        }
    }

    pub fn evaluate(&self, candidate: &Candidate) -> Outcome {
        let (least, most) = self.depths;
        let mut outcome = Outcome {
            selected: false,
            descends: candidate.depth < most,
        };
        if (least..=most).contains(&candidate.depth) {
            self.expression
                .evaluate(candidate, Truth::Yes, &mut outcome);
        }
        outcome
    }
}

impl Expression {
    /// `reached` says whether evaluation is sure to get this far.
    fn evaluate(&self, candidate: &Candidate, reached: Truth, outcome: &mut Outcome) -> Truth {
        let negate = |truth| {
            if truth == Truth::Maybe {
                truth
            } else {
                (truth == Truth::No).into()
            }
        };
        match self {
            _ if reached == Truth::No => Truth::No,
            Self::All(terms) => terms.iter().fold(Truth::Yes, |so_far, term| {
                so_far.min(term.evaluate(candidate, reached.min(so_far), outcome))
            }),
            Self::Any(terms) => terms.iter().fold(Truth::No, |so_far, term| {
                so_far.max(term.evaluate(candidate, reached.min(negate(so_far)), outcome))
            }),
            Self::Not(term) => negate(term.evaluate(candidate, reached, outcome)),
            Self::Constant(truth) => *truth,
            Self::Matches {
                pattern,
                whole_path,
                ignore_case,
            } => {
                let name = candidate
                    .shown
                    .trim_end_matches('/')
                    .rsplit('/')
                    .next()
                    .unwrap_or_default();
                let text = if *whole_path { candidate.shown } else { name };
                let text = if *ignore_case {
                    Cow::Owned(text.to_lowercase())
                } else {
                    Cow::Borrowed(text)
                };
                if pattern.contains(['[', '{']) {
                    scc_shell::pattern_matches(pattern, &text).map_or(Truth::Maybe, Truth::from)
                } else {
                    Glob::matches_without_classes(pattern, &text).into()
                }
            }
            Self::MayMatch(glob) => Truth::from(glob.matches(candidate.shown)).min(Truth::Maybe),
            Self::Compares(comparison) => candidate
                .path
                .symlink_metadata()
                .is_ok_and(|file| comparison.holds(&file))
                .into(),
            Self::Type(letters) => {
                let kinds = [
                    ('d', candidate.kind.is_dir()),
                    ('f', candidate.kind.is_file()),
                    ('l', candidate.kind.is_symlink()),
                ];
                kinds
                    .iter()
                    .any(|&(letter, is_kind)| is_kind && letters.contains([letter, '*']))
                    .into()
            }
            // Whatever is empty holds no work, so it may as well not be selected.
            Self::Empty => match candidate.path.symlink_metadata() {
                Ok(file)
                    if file.is_file() && file.len() == 0 && !candidate.shown.contains(".git/") =>
                {
                    Truth::Maybe
                }
                _ => Truth::No,
            },
            Self::Prune => {
                outcome.descends &= reached != Truth::Yes;
                Truth::Yes
            }
            Self::Select(result) => {
                outcome.selected = true;
                *result
            }
        }
    }
}

struct Parser<'a> {
    rest: &'a [Word],
    selecting: Selecting,
    depths: (usize, usize),
    has_action: bool,
    /// Then `-prune` comes too late to spare anything.
    is_depth_first: bool,
}

impl Parser<'_> {
    fn peek(&self) -> Option<&str> {
        self.rest.first().map(Word::prefix)
    }

    fn next(&mut self) -> String {
        self.rest.split_off_first().map(as_glob).unwrap_or_default()
    }

    fn any(&mut self, depth: usize) -> Expression {
        let mut terms = vec![self.all(depth)];
        while let Some(operator @ ("-o" | "-or" | ",")) = self.peek() {
            if operator == "," {
                // What follows a comma runs whatever came before.
                let before = Expression::Any(std::mem::take(&mut terms));
                terms.push(Expression::All(vec![
                    before,
                    Expression::Constant(Truth::No),
                ]));
                if self.rest.len() > MAX_DEPTH {
                    return self.give_up();
                }
            }
            self.next();
            terms.push(self.all(depth));
        }
        Expression::Any(terms)
    }

    fn all(&mut self, depth: usize) -> Expression {
        let mut terms = Vec::new();
        while !matches!(self.peek(), None | Some("-o" | "-or" | "," | ")")) {
            terms.push(self.term(depth));
        }
        Expression::All(terms)
    }

    /// Takes the expression to select everything.
    fn give_up(&mut self) -> Expression {
        (self.rest, self.depths) = (&[], (0, usize::MAX));
        Expression::Select(Truth::Maybe)
    }

    fn term(&mut self, depth: usize) -> Expression {
        if depth > MAX_DEPTH {
            return self.give_up();
        }
        let word = self.next();
        match word.as_str() {
            "(" => {
                let inner = self.any(depth + 1);
                self.next();
                inner
            }
            "!" | "-not" => Expression::Not(Box::new(self.term(depth + 1))),
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                Expression::Matches {
                    pattern: if word.starts_with("-i") {
                        self.next().to_lowercase()
                    } else {
                        self.next()
                    },
                    whole_path: !matches!(word.as_str(), "-name" | "-iname"),
                    ignore_case: word.starts_with("-i"),
                }
            }
            "-type" | "-xtype" => Expression::Type(self.next()),
            "-empty" => Expression::Empty,
            "-size" | "-mtime" | "-mmin" | "-inum" => Comparison::parse(&word, &self.next())
                .map_or(Expression::Constant(Truth::Maybe), Expression::Compares),
            "-regex" => extensions_of(&self.next())
                .map_or(Expression::Constant(Truth::Maybe), |glob| {
                    Expression::MayMatch(Glob::new(glob))
                }),
            "-regextype" => {
                self.next();
                Expression::Constant(Truth::Yes)
            }
            "-prune" if self.is_depth_first => Expression::Constant(Truth::Yes),
            "-prune" => Expression::Prune,
            "-mindepth" => {
                self.depths.0 = self.next().parse().unwrap_or(0);
                Expression::Constant(Truth::Yes)
            }
            "-maxdepth" => {
                self.depths.1 = self.next().parse().unwrap_or(usize::MAX);
                Expression::Constant(Truth::Yes)
            }
            "-delete" => self.action(Selecting::Delete, Truth::Yes),
            "-print" | "-print0" => self.action(Selecting::Output, Truth::Yes),
            "-printf" => {
                self.next();
                self.action(Selecting::Output, Truth::Yes)
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let is_end = |word: &Word| matches!(word.known(), Some(";" | "+"));
                self.rest = self
                    .rest
                    .iter()
                    .position(is_end)
                    .map_or(&[], |end| &self.rest[end + 1..]);
                self.action(Selecting::Output, Truth::Maybe)
            }
            "-false" => Expression::Constant(Truth::No),
            "-a" | "-and" => Expression::Constant(Truth::Yes),
            neutral if NEUTRAL.contains(&neutral) => Expression::Constant(Truth::Yes),
            other => {
                if other.starts_with('-') && !TESTS_WITHOUT_VALUE.contains(&other) {
                    self.next();
                }
                Expression::Constant(Truth::Maybe)
            }
        }
    }

    fn action(&mut self, kind: Selecting, result: Truth) -> Expression {
        self.has_action = true;
        if kind == self.selecting {
            Expression::Select(result)
        } else {
            Expression::Constant(result)
        }
    }
}
