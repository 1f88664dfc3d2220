//! The bounds on what the guard reads. All of them count work, never time, so load changes no
//! verdict.

use std::cell::Cell;
use std::fmt;

/// The longest text, in bytes.
pub const MAX_TEXT: usize = 4 << 20;
/// The deepest nesting of compound commands, substitutions, wrappers and `eval`.
pub const MAX_DEPTH: usize = 64;

/// The most commands and parts of words. A megabyte of `echo a;` fits, and text that is too deep
/// only at its very end is still refused quickly.
const MAX_NODES: usize = 460_000;

/// Why text has no list of steps. Each is a reason to refuse it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Syntax { line: usize, problem: String },
    TooLong,
    TooDeep,
    TooComplex,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax { line, problem } => write!(out, "line {line}: {problem}"),
            Self::TooLong => write!(out, "the text is longer than {} MiB", MAX_TEXT >> 20),
            Self::TooDeep => write!(out, "the text is nested more than {MAX_DEPTH} levels deep"),
            Self::TooComplex => write!(
                out,
                "the text expands to more commands and words than the guard reads"
            ),
        }
    }
}

impl std::error::Error for Unreadable {}

/// The work that reading one text may take. A unit is about one byte of memory.
pub struct Budget {
    spent: Cell<usize>,
    limit: usize,
    nodes: Cell<usize>,
}

impl Budget {
    /// The cost of a word, a directory entry or any other small allocation.
    pub const ITEM: usize = 48;
    /// The cost of a command or of a part of a word in the syntax tree.
    const NODE: usize = 128;

    pub fn for_text(length: usize) -> Self {
        Self {
            spent: Cell::new(0),
            limit: (16 << 20) + length.min(1 << 20) * 96,
            nodes: Cell::new(0),
        }
    }

    /// Records work that is bounded by work already paid for. The next `spend` enforces the limit.
    pub fn note(&self, units: usize) {
        self.spent.set(self.spent.get().saturating_add(units));
    }

    pub fn spend(&self, units: usize) -> Result<(), Unreadable> {
        self.note(units);
        if self.spent.get() > self.limit {
            Err(Unreadable::TooComplex)
        } else {
            Ok(())
        }
    }

    pub fn spend_on_nodes(&self, nodes: usize) -> Result<(), Unreadable> {
        self.nodes.update(|earlier| earlier + nodes);
        if self.nodes.get() > MAX_NODES {
            Err(Unreadable::TooComplex)
        } else {
            self.spend(nodes * Self::NODE)
        }
    }

    /// Whether there is room for precision. After that, loops and globs give unknown values, so
    /// that a large but ordinary command is still read to its end.
    pub fn is_ample(&self) -> bool {
        self.spent.get() < self.limit / 4
    }
}
