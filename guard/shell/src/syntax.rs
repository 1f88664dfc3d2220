//! The syntax tree of bash text. It keeps what decides which commands run, and drops the rest.

use std::cell::OnceCell;
use std::rc::Rc;

#[derive(Debug, PartialEq, Eq)]
pub enum Command {
    Simple(Simple),
    Sequence(Vec<Command>),
    AndOr(Box<Command>, Vec<(Connector, Command)>),
    Pipeline(Vec<Command>),
    Not(Box<Command>),
    /// `( … )`, and also `… &` and `coproc`, which keep their changes to themselves in the same
    /// way.
    Subshell(Box<Command>),
    If {
        branches: Vec<(Command, Command)>,
        otherwise: Box<Command>,
    },
    /// `while`. The parser writes `until` and `for ((…))` in this form too.
    While {
        condition: Box<Command>,
        body: Box<Command>,
    },
    /// `for` and `select`.
    For {
        name: String,
        items: Vec<Word>,
        body: Box<Command>,
    },
    Case {
        subject: Word,
        arms: Vec<CaseArm>,
    },
    /// The operands and operators of `[[ … ]]`.
    Test(Vec<Word>),
    Arithmetic(Word),
    Function {
        name: String,
        body: Rc<Command>,
    },
    Redirected(Box<Command>, Vec<Redirect>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

#[derive(Debug, PartialEq, Eq)]
pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: Command,
    /// Ends in `;&` or `;;&`, so that a later arm may run too.
    pub falls_through: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    pub subscript: Option<Word>,
    pub appends: bool,
    pub value: Assigned,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Assigned {
    Scalar(Word),
    /// The elements, each with its `[key]=` if it has one.
    Array(Vec<(Option<Word>, Word)>),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Redirect {
    /// `None` for `{name}>file`, where the shell picks the number.
    pub descriptor: Option<u32>,
    pub target: Target,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Target {
    Read(Word),
    Truncate(Word),
    Append(Word),
    /// `<&` and `>&`.
    Duplicate(Word),
    HereString(Word),
    /// The body follows the end of the line, so the parser fills it in later.
    HereDocument {
        body: Rc<OnceCell<String>>,
        expands: bool,
    },
}

pub type Word = Vec<Part>;

#[derive(Debug, PartialEq, Eq)]
pub enum Part {
    /// Unquoted text, in which braces, tildes and glob characters count.
    Bare(String),
    Quoted(String),
    DoubleQuoted(Word),
    Parameter(Box<Parameter>),
    Substitution(Box<Command>),
    /// The code between backquotes, which bash parses only when it gets there.
    Backquoted(String),
    /// `<( … )`
    ProcessOutput(Box<Command>),
    /// `>( … )`
    ProcessInput(Box<Command>),
    Arithmetic(Word),
    /// An argument of `declare` or its kin that is written as an assignment.
    Assignment(Box<Assignment>),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    /// Written `${name}`, so that nothing after it can join the name.
    pub braced: bool,
    /// `${!name}`
    pub indirect: bool,
    pub subscript: Option<Word>,
    pub operator: Option<Operator>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Operator {
    Length,
    /// `-`, `=`, `+` and `?`. With a colon, an empty value counts as unset.
    Fallback {
        kind: Fallback,
        colon: bool,
        word: Word,
    },
    Trim {
        side: Side,
        longest: bool,
        pattern: Word,
    },
    Replace {
        anchor: Option<Side>,
        all: bool,
        pattern: Word,
        with: Word,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    Case {
        upper: bool,
        all: bool,
    },
    /// `@P`, `@Q`, and whatever bash reports as a bad substitution only when it gets there.
    Other(Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    Default,
    Assign,
    Alternative,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Start,
    End,
}

/// The text of a word that is written with no quotes or expansions.
pub fn bare(word: &[Part]) -> Option<&str> {
    match word {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}

/// Whether `text` can name a variable.
pub fn is_name(text: &str) -> bool {
    text.bytes()
        .next()
        .is_some_and(|first| !first.is_ascii_digit())
        && text.bytes().all(is_name_byte)
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
