//! A recursive-descent parser for bash.
//!
//! It is written here because no published one meets the guard's bounds: each rejects valid bash,
//! or overflows the stack on nested or long input. This one counts depth and size as it goes.
//!
//! This file holds the cursor. The grammar is in the files beside it.

mod command;
mod compound;
mod expansion;
mod redirect;
mod word;

use std::cell::OnceCell;
use std::rc::Rc;

use super::limits::{Budget, MAX_DEPTH, Unreadable};
use super::syntax::{Command, Word, is_name_byte};

type Parsed<T> = Result<T, Unreadable>;

/// Which shell reads the text. `echo &>log git gc` is one command to bash, and two to dash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Posix,
}

impl Dialect {
    /// Whether `text` may hold syntax that both dialects accept and read differently.
    pub fn may_differ_on(text: &str) -> bool {
        ["&>", "((", "[[", "]=", "$[", "$'", "$\"", "&\\\n"]
            .iter()
            .any(|syntax| text.contains(syntax))
    }
}

/// Parses a whole script.
pub fn script(text: &str, dialect: Dialect, budget: &Budget) -> Parsed<Command> {
    let mut parser = Parser::new(text, dialect, budget);
    let script = parser.list()?;
    if parser.peek().is_some() {
        Err(parser.unexpected())
    } else {
        Ok(script)
    }
}

/// Parses text in which only expansions count, such as the body of a here-document.
pub fn document(text: &str, budget: &Budget) -> Parsed<Word> {
    Parser::new(text, Dialect::Bash, budget).parts(Context::Document)
}

/// What ends a word, and which quotes count inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Command,
    /// After `=~`, where parentheses and `|` belong to the word.
    Regex,
    DoubleQuotes,
    Document,
    Arithmetic,
    Subscript,
    /// Inside `${…}`, up to `}` or `stop`.
    Operand {
        quoted: bool,
        stop: u8,
    },
}

/// A here-document whose body starts after the next newline.
#[derive(Clone)]
struct PendingDocument {
    delimiter: String,
    strips_tabs: bool,
    expands: bool,
    body: Rc<OnceCell<String>>,
}

struct Parser<'a> {
    text: &'a str,
    position: usize,
    dialect: Dialect,
    depth: usize,
    budget: &'a Budget,
    in_substitution: bool,
    pending: Vec<PendingDocument>,
}

const CONTINUATION: &[u8] = b"\\\n";

fn is_metacharacter(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>'
    )
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, dialect: Dialect, budget: &'a Budget) -> Self {
        budget.note(text.len());
        Self {
            text,
            position: 0,
            dialect,
            depth: 0,
            budget,
            in_substitution: false,
            pending: Vec::new(),
        }
    }

    fn is_bash(&self) -> bool {
        self.dialect == Dialect::Bash
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn byte_at(&self, position: usize) -> Option<u8> {
        self.text.as_bytes().get(position).copied()
    }

    /// A backslash and newline vanish anywhere outside single quotes, even in the middle of `&&`.
    fn past_continuations(&self, mut position: usize) -> usize {
        while self.text.as_bytes()[position..].starts_with(CONTINUATION) {
            position += CONTINUATION.len();
        }
        position
    }

    fn peek(&mut self) -> Option<u8> {
        self.position = self.past_continuations(self.position);
        self.byte_at(self.position)
    }

    fn next_char(&mut self) -> Option<char> {
        let next = self.rest().chars().next()?;
        self.position += next.len_utf8();
        Some(next)
    }

    /// Where `token` ends, if it comes next.
    fn end_of(&self, token: &str) -> Option<usize> {
        token.bytes().try_fold(self.position, |position, byte| {
            let position = self.past_continuations(position);
            (self.byte_at(position) == Some(byte)).then_some(position + 1)
        })
    }

    fn at(&self, token: &str) -> bool {
        self.end_of(token).is_some()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.end_of(token).map(|end| self.position = end).is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.missing(token))
        }
    }

    #[inline]
    fn at_keyword(&self, keyword: &str) -> bool {
        self.end_of(keyword).is_some_and(|end| {
            self.byte_at(self.past_continuations(end))
                .is_none_or(is_metacharacter)
        })
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.eat_keyword(keyword) {
            Ok(())
        } else {
            Err(self.missing(keyword))
        }
    }

    /// Takes ASCII bytes for as long as `accepts` does.
    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> String {
        let mut taken = String::new();
        while let Some(byte) = self.peek().filter(|&byte| accepts(byte)) {
            taken.push(char::from(byte));
            self.position += 1;
        }
        taken
    }

    /// The byte after the letters, digits and underscores that come next.
    fn after_name(&self) -> Option<u8> {
        self.rest().bytes().find(|&byte| !is_name_byte(byte))
    }

    fn name(&mut self) -> Option<String> {
        self.peek()
            .filter(|&first| is_name_byte(first) && !first.is_ascii_digit())?;
        Some(self.take_while(is_name_byte))
    }

    /// Skips blanks and a comment, up to the end of the line.
    fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t')) {
            self.position += 1;
        }
        if self.peek() == Some(b'#') {
            self.position += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// Skips blanks, comments and newlines, and with them the bodies of here-documents.
    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents();
            self.skip_blanks();
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn count_nodes(&self, nodes: usize) -> Parsed<()> {
        self.budget.spend_on_nodes(nodes)
    }

    /// Tries one reading of ambiguous text, and steps back if it does not fit. Text that is read
    /// twice is paid for twice, which keeps nested attempts from going exponential.
    fn attempt<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Parsed<Option<T>>,
    ) -> Parsed<Option<T>> {
        let start = self.position;
        let pending = self.pending.len();
        let cost = match parse(self) {
            Ok(None) => self.position - start,
            // An error has counted the lines from the start of the text.
            Err(Unreadable::Syntax { .. }) => self.position,
            fits_or_limit => return fits_or_limit,
        };
        self.position = start;
        self.pending.truncate(pending);
        self.budget.spend(cost).map(|()| None)
    }

    fn error(&self, problem: String) -> Unreadable {
        let line = 1 + self.text[..self.position].matches('\n').count();
        Unreadable::Syntax { line, problem }
    }

    fn missing(&self, token: &str) -> Unreadable {
        self.error(format!("expected `{token}`, found {}", self.found()))
    }

    fn unexpected(&self) -> Unreadable {
        self.error(format!("did not expect {}", self.found()))
    }

    /// Names what comes next without quoting it, since the text may hold a secret.
    fn found(&self) -> String {
        match self.byte_at(self.position) {
            None => "the end of the text".to_owned(),
            Some(b'\n') => "the end of the line".to_owned(),
            Some(byte) if is_metacharacter(byte) => format!("`{}`", char::from(byte)),
            Some(_) => self
                .closing_keyword()
                .map_or("a word".to_owned(), |keyword| format!("`{keyword}`")),
        }
    }

    fn closing_keyword(&self) -> Option<&'static str> {
        let candidates: &[&str] = match self.byte_at(self.past_continuations(self.position))? {
            b'}' => &["}"],
            b'd' => &["do", "done"],
            b'e' => &["elif", "else", "esac"],
            b'f' => &["fi"],
            b't' => &["then"],
            _ => &[],
        };
        candidates
            .iter()
            .copied()
            .find(|keyword| self.at_keyword(keyword))
    }
}
