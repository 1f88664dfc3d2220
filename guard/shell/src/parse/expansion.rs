//! Everything that starts with `$`, and process substitution.

use std::mem;

use super::{Context, Parsed, Parser};
use crate::syntax::{Command, Fallback, Operator, Parameter, Part, Side, Word};

const SPECIAL_PARAMETERS: &[u8] = b"@*#?-$!";

impl Parser<'_> {
    /// Takes a `$` and what it introduces. `None` means that it stands for itself.
    pub(super) fn dollar(&mut self, context: Context) -> Parsed<Option<Part>> {
        self.expect("$")?;
        let takes_quotes =
            self.is_bash() && !matches!(context, Context::DoubleQuotes | Context::Document);
        let part = match self.peek() {
            Some(b'(') => self.nested(|parser| match parser.arithmetic()? {
                Some(expression) => Ok(Part::Arithmetic(expression)),
                None => parser.substituted().map(Part::Substitution),
            })?,
            Some(b'{') => self.nested(|parser| parser.braced(context.is_quoted()))?,
            Some(b'[') if self.is_bash() => {
                Part::Arithmetic(self.nested(Self::subscript)?.unwrap_or_default())
            }
            Some(b'\'') if takes_quotes => self.ansi_c_quoted()?,
            Some(b'"') if takes_quotes => self.double_quoted()?,
            _ => match self.name().or_else(|| self.one_character_name()) {
                Some(name) => Part::Parameter(Box::new(Parameter {
                    name,
                    ..Parameter::default()
                })),
                None => return Ok(None),
            },
        };
        Ok(Some(part))
    }

    fn one_character_name(&mut self) -> Option<String> {
        self.peek()
            .filter(|byte| byte.is_ascii_digit() || SPECIAL_PARAMETERS.contains(byte))?;
        self.next_char().map(String::from)
    }

    /// `((…))`, unless it turns out to be one subshell that starts with another.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        self.attempt(|parser| {
            if !parser.eat("((") {
                return Ok(None);
            }
            let expression = parser.parts(Context::Arithmetic)?;
            Ok(parser.eat("))").then_some(expression))
        })
    }

    pub(super) fn process_substitution(&mut self) -> Parsed<Part> {
        let part = if self.next_char() == Some('<') {
            Part::ProcessOutput
        } else {
            Part::ProcessInput
        };
        self.nested(Self::substituted).map(part)
    }

    /// The `(…)` of a substitution. Its newlines do not start the here-documents of the line
    /// outside.
    fn substituted(&mut self) -> Parsed<Box<Command>> {
        self.expect("(")?;
        let outer_documents = mem::take(&mut self.pending);
        let was_inside = mem::replace(&mut self.in_substitution, true);
        let body = self.list();
        self.in_substitution = was_inside;
        let unread = mem::replace(&mut self.pending, outer_documents);
        self.pending.extend(unread);
        let body = body?;
        self.expect(")")?;
        Ok(Box::new(body))
    }

    fn braced(&mut self, quoted: bool) -> Parsed<Part> {
        self.expect("{")?;
        // Bash 5.3 and ksh run `${ commands; }`.
        if self.eat("|") || matches!(self.peek(), Some(b' ' | b'\t' | b'\n')) {
            let start = self.position;
            self.operand(false, b'}')?;
            let code = self.text[start..self.position].to_owned();
            return self.expect("}").map(|()| Part::Backquoted(code));
        }

        let is_length = !self.at("#}") && self.eat("#");
        let indirect = !self.at("!}") && self.eat("!");
        let name = match self.peek() {
            Some(b'0'..=b'9') => self.take_while(|byte| byte.is_ascii_digit()),
            Some(b'$') if !self.at("$}") => String::new(),
            _ => self
                .name()
                .or_else(|| self.one_character_name())
                .unwrap_or_default(),
        };
        let subscript = self.attempt(Self::subscript)?;
        let operator = match (self.at("}"), is_length) {
            (true, _) => is_length.then_some(Operator::Length),
            (false, true) => Some(Operator::Other(self.operand(quoted, b'}')?)),
            (false, false) => Some(self.operator(quoted)?),
        };
        self.expect("}")?;
        Ok(Part::Parameter(Box::new(Parameter {
            name,
            braced: true,
            indirect,
            subscript,
            operator,
        })))
    }

    fn operator(&mut self, quoted: bool) -> Parsed<Operator> {
        let colon = self.eat(":");
        let fallbacks = [
            ("-", Fallback::Default),
            ("=", Fallback::Assign),
            ("+", Fallback::Alternative),
            ("?", Fallback::Error),
        ];
        if let Some((_, kind)) = fallbacks.into_iter().find(|(sign, _)| self.eat(sign)) {
            return Ok(Operator::Fallback {
                kind,
                colon,
                word: self.operand(quoted, b'}')?,
            });
        }
        if colon {
            let offset = self.operand(true, b':')?;
            let length = if self.eat(":") {
                Some(self.operand(true, b'}')?)
            } else {
                None
            };
            return Ok(Operator::Slice { offset, length });
        }

        let sides = [("#", Side::Start), ("%", Side::End)];
        if let Some((sign, side)) = sides.into_iter().find(|(sign, _)| self.eat(sign)) {
            return Ok(Operator::Trim {
                side,
                longest: self.eat(sign),
                pattern: self.operand(false, b'}')?,
            });
        }
        if self.eat("/") {
            let all = self.eat("/");
            let anchor = sides
                .into_iter()
                .find(|(sign, _)| !all && self.eat(sign))
                .map(|(_, side)| side);
            let pattern = self.operand(false, b'/')?;
            self.eat("/");
            return Ok(Operator::Replace {
                anchor,
                all,
                pattern,
                with: self.operand(false, b'}')?,
            });
        }

        let cases = [
            ("^^}", true, true),
            ("^}", true, false),
            (",,}", false, true),
            (",}", false, false),
        ];
        let case = cases.into_iter().find(|(written, ..)| self.at(written));
        let rest = self.operand(false, b'}')?;
        Ok(
            case.map_or(Operator::Other(rest), |(_, upper, all)| Operator::Case {
                upper,
                all,
            }),
        )
    }

    fn operand(&mut self, quoted: bool, stop: u8) -> Parsed<Word> {
        self.parts(Context::Operand { quoted, stop })
    }
}
