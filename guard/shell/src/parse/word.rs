//! Words and quoting.

use super::{Context, Parsed, Parser, is_metacharacter};
use crate::escape::{self, Octal};
use crate::limits::{MAX_DEPTH, Unreadable};
use crate::syntax::{Part, Word};

impl Context {
    /// Whether text here is read as it is between double quotes.
    pub(super) fn is_quoted(self) -> bool {
        matches!(
            self,
            Self::DoubleQuotes
                | Self::Document
                | Self::Arithmetic
                | Self::Operand { quoted: true, .. }
        )
    }

    /// Whether a backslash before `next` is removed.
    fn escapes(self, next: char) -> bool {
        match next {
            '$' | '`' | '\\' => true,
            '"' => self != Self::Document,
            '}' if matches!(self, Self::Operand { .. }) => true,
            _ => !self.is_quoted(),
        }
    }

    /// Whether `byte` ends the word, given that no bracket is open.
    fn ends_at(self, byte: u8) -> bool {
        match self {
            Self::Command => is_metacharacter(byte),
            Self::Regex => is_metacharacter(byte) && byte != b'|',
            Self::DoubleQuotes => byte == b'"',
            Self::Document => false,
            Self::Arithmetic => byte == b')',
            Self::Subscript => byte == b']',
            Self::Operand { stop, .. } => byte == b'}' || byte == stop,
        }
    }
}

impl Parser<'_> {
    pub(super) fn at_word(&mut self) -> bool {
        self.peek().is_some_and(|byte| !is_metacharacter(byte)) || self.at("<(") || self.at(">(")
    }

    pub(super) fn word(&mut self) -> Parsed<Word> {
        if self.at_word() {
            self.parts(Context::Command)
        } else {
            Err(self.unexpected())
        }
    }

    /// `[…]`, if it comes next.
    pub(super) fn subscript(&mut self) -> Parsed<Option<Word>> {
        if !self.eat("[") {
            return Ok(None);
        }
        let subscript = self.parts(Context::Subscript)?;
        self.expect("]")?;
        Ok(Some(subscript))
    }

    /// Parses up to the byte that ends a word in this context, and leaves that byte.
    pub(super) fn parts(&mut self, context: Context) -> Parsed<Word> {
        let quoted = context.is_quoted();
        let mut word = Word::with_capacity(1);
        let mut open_brackets = 0;
        while let Some(byte) = self.peek() {
            let parts_before = word.len();
            match byte {
                b'<' | b'>' if !quoted && (self.at("<(") || self.at(">(")) => {
                    word.push(self.process_substitution()?)
                }
                b'(' | b'[' if opens_bracket(byte, context, &word, open_brackets) => {
                    open_brackets += 1;
                    if self.depth + open_brackets > MAX_DEPTH {
                        return Err(Unreadable::TooDeep);
                    }
                    self.literal(&mut word, quoted);
                }
                b')' | b']'
                    if open_brackets > 0 && (byte == b']') == (context == Context::Subscript) =>
                {
                    open_brackets -= 1;
                    self.literal(&mut word, quoted);
                }
                _ if open_brackets == 0 && context.ends_at(byte) => break,
                b'\\' => self.backslash(&mut word, context),
                b'\'' if !quoted => push_text(&mut word, self.single_quoted()?, true),
                b'\'' if matches!(context, Context::Operand { .. }) => {
                    self.quotes_in_operand(&mut word)?
                }
                b'"' if context != Context::Document => word.push(self.double_quoted()?),
                b'`' => word.push(self.backquoted(context)?),
                b'$' => match self.dollar(context)? {
                    // An expansion takes twice the memory of any other part.
                    Some(part) => self.count_nodes(1).map(|()| word.push(part))?,
                    None => push_text(&mut word, "$", quoted),
                },
                _ => self.literal(&mut word, quoted),
            }
            self.count_nodes(word.len() - parts_before)?;
        }
        if open_brackets > 0 {
            Err(self.missing(if context == Context::Subscript {
                "]"
            } else {
                ")"
            }))
        } else {
            Ok(word)
        }
    }

    /// Takes the next character, and those after it that are special in no context.
    fn literal(&mut self, word: &mut Word, quoted: bool) {
        let is_special = |byte| is_metacharacter(byte) || b"\\'\"`$[]}/:".contains(&byte);
        let rest = self.rest();
        let length = rest
            .bytes()
            .skip(1)
            .position(is_special)
            .map_or(rest.len(), |index| index + 1);
        push_text(word, &rest[..length], quoted);
        self.position += length;
    }

    fn backslash(&mut self, word: &mut Word, context: Context) {
        self.position += 1;
        let next = self.next_char();
        if !next.is_some_and(|next| context.escapes(next)) {
            push_text(word, "\\", true);
        }
        if let Some(next) = next {
            push_text(word, next.encode_utf8(&mut [0; 4]), true);
        }
    }

    fn single_quoted(&mut self) -> Parsed<&str> {
        let Some((inside, _)) = self.rest()[1..].split_once('\'') else {
            return Err(self.error("a single quote is never closed".to_owned()));
        };
        self.position += inside.len() + 2;
        Ok(inside)
    }

    /// In `"${x:-'…'}"` the single quotes hide a `}` from bash, but stay, and what they hold
    /// expands.
    fn quotes_in_operand(&mut self, word: &mut Word) -> Parsed<()> {
        let closing = if self.is_bash() {
            self.rest()[1..].find('\'')
        } else {
            None
        };
        let Some(length) = closing else {
            self.literal(word, true);
            return Ok(());
        };
        let whole = self.text;
        self.text = &whole[..self.position + length + 2];
        let inside = self.parts(Context::Document);
        self.text = whole;
        word.extend(inside?);
        Ok(())
    }

    pub(super) fn double_quoted(&mut self) -> Parsed<Part> {
        self.expect("\"")?;
        let inside = self.parts(Context::DoubleQuotes)?;
        if self.eat("\"") {
            Ok(Part::DoubleQuoted(inside))
        } else {
            Err(self.error("a double quote is never closed".to_owned()))
        }
    }

    /// `$'…'`, from its opening quote.
    pub(super) fn ansi_c_quoted(&mut self) -> Parsed<Part> {
        self.expect("'")?;
        let mut decoded = escape::decode(self.escaped_until('\'')?, Octal::Plain);
        decoded.truncate(decoded.find('\0').unwrap_or(decoded.len()));
        Ok(Part::Quoted(decoded))
    }

    fn backquoted(&mut self, context: Context) -> Parsed<Part> {
        self.expect("`")?;
        let mut code = String::new();
        let mut chars = self.escaped_until('`')?.chars().peekable();
        while let Some(next) = chars.next() {
            let is_escaped = |&after: &char| {
                matches!(after, '$' | '`' | '\\' | '\n')
                    || after == '"' && context == Context::DoubleQuotes
            };
            match chars.next_if(|after| next == '\\' && is_escaped(after)) {
                Some('\n') => {}
                escaped => code.push(escaped.unwrap_or(next)),
            }
        }
        Ok(Part::Backquoted(code))
    }

    /// Takes the text up to the first `closing` that no backslash escapes, and drops that one.
    fn escaped_until(&mut self, closing: char) -> Parsed<&str> {
        let start = self.position;
        loop {
            match self.next_char() {
                Some('\\') => _ = self.next_char(),
                Some(next) if next == closing => return Ok(&self.text[start..self.position - 1]),
                Some(_) => {}
                None => return Err(self.missing(&closing.to_string())),
            }
        }
    }
}

/// Whether `byte` opens a bracket, inside which the word goes on whatever comes.
fn opens_bracket(byte: u8, context: Context, word: &[Part], already_open: usize) -> bool {
    let starts_extended_glob = || matches!(word.last(), Some(Part::Bare(text)) if text.ends_with(['?', '*', '+', '@', '!']));
    match context {
        Context::Subscript => byte == b'[',
        Context::Arithmetic | Context::Regex => byte == b'(',
        Context::Command => byte == b'(' && (already_open > 0 || starts_extended_glob()),
        _ => false,
    }
}

fn push_text(word: &mut Word, text: &str, quoted: bool) {
    match (word.last_mut(), quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => word.push(Part::Quoted(text.to_owned())),
        (_, false) => word.push(Part::Bare(text.to_owned())),
    }
}
