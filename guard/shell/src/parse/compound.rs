//! Compound commands.

use super::{Context, Parsed, Parser};
use crate::syntax::{CaseArm, Command, Parameter, Part, bare};

impl Parser<'_> {
    /// Parses a compound command with its redirections, if one comes next.
    pub(super) fn compound(&mut self) -> Parsed<Option<Command>> {
        let parse: fn(&mut Self) -> Parsed<Command> = match self.peek() {
            Some(b'(') => Self::parenthesised,
            Some(b'{') if self.eat_keyword("{") => |parser| parser.block("}"),
            Some(b'i') if self.eat_keyword("if") => Self::if_clause,
            Some(b'w') if self.eat_keyword("while") => |parser| parser.while_clause(false),
            Some(b'u') if self.eat_keyword("until") => |parser| parser.while_clause(true),
            Some(b'f') if self.eat_keyword("for") => Self::for_clause,
            Some(b'c') if self.eat_keyword("case") => Self::case_clause,
            _ if !self.is_bash() => return Ok(None),
            Some(b's') if self.eat_keyword("select") => Self::for_clause,
            Some(b'[') if self.eat_keyword("[[") => Self::test,
            Some(b'f') if self.eat_keyword("function") => Self::function,
            Some(b'c') if self.eat_keyword("coproc") => Self::coprocess,
            _ => return Ok(None),
        };
        let command = self.nested(parse)?;

        let mut redirects = Vec::new();
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
            self.skip_blanks();
        }
        Ok(Some(if redirects.is_empty() {
            command
        } else {
            Command::Redirected(Box::new(command), redirects)
        }))
    }

    /// A list of at least one command.
    fn body(&mut self) -> Parsed<Command> {
        self.skip_lines();
        let start = self.position;
        let body = self.list()?;
        if self.position == start {
            Err(self.unexpected())
        } else {
            Ok(body)
        }
    }

    fn block(&mut self, closing: &str) -> Parsed<Command> {
        let body = self.body()?;
        self.expect_keyword(closing)?;
        Ok(body)
    }

    fn parenthesised(&mut self) -> Parsed<Command> {
        if self.is_bash()
            && let Some(expression) = self.arithmetic()?
        {
            return Ok(Command::Arithmetic(expression));
        }
        self.expect("(")?;
        let body = self.body()?;
        self.expect(")")?;
        Ok(Command::Subshell(Box::new(body)))
    }

    fn if_clause(&mut self) -> Parsed<Command> {
        let mut branches = vec![(self.block("then")?, self.body()?)];
        while self.eat_keyword("elif") {
            branches.push((self.block("then")?, self.body()?));
        }
        let otherwise = if self.eat_keyword("else") {
            self.body()?
        } else {
            Command::Sequence(Vec::new())
        };
        self.expect_keyword("fi")?;
        Ok(Command::If {
            branches,
            otherwise: Box::new(otherwise),
        })
    }

    fn while_clause(&mut self, until: bool) -> Parsed<Command> {
        let condition = Box::new(self.block("do")?);
        let condition = if until {
            Box::new(Command::Not(condition))
        } else {
            condition
        };
        Ok(Command::While {
            condition,
            body: Box::new(self.block("done")?),
        })
    }

    fn for_clause(&mut self) -> Parsed<Command> {
        self.skip_blanks();
        if let Some(expressions) = self.arithmetic()? {
            return Ok(Command::While {
                condition: Box::new(Command::Arithmetic(expressions)),
                body: self.for_body()?,
            });
        }

        let name = bare(&self.word()?).unwrap_or_default().to_owned();
        let mut items = Vec::new();
        self.skip_lines();
        if self.eat_keyword("in") {
            self.skip_blanks();
            while self.at_word() {
                items.push(self.word()?);
                self.skip_blanks();
            }
        } else {
            let arguments = Part::Parameter(Box::new(Parameter {
                name: "@".to_owned(),
                ..Parameter::default()
            }));
            items.push(vec![Part::DoubleQuoted(vec![arguments])]);
        }
        Ok(Command::For {
            name,
            items,
            body: self.for_body()?,
        })
    }

    fn for_body(&mut self) -> Parsed<Box<Command>> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines();
        if self.eat_keyword("{") {
            return self.block("}").map(Box::new);
        }
        self.expect_keyword("do")?;
        self.block("done").map(Box::new)
    }

    fn case_clause(&mut self) -> Parsed<Command> {
        self.skip_blanks();
        let subject = self.word()?;
        self.skip_lines();
        self.expect_keyword("in")?;
        self.skip_lines();

        let mut arms = Vec::new();
        while !self.at_keyword("esac") {
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                self.skip_blanks();
                patterns.push(self.word()?);
                self.skip_blanks();
            }
            self.expect(")")?;
            let body = self.list()?;
            let falls_through = self.eat(";;&") || self.eat(";&");
            arms.push(CaseArm {
                patterns,
                body,
                falls_through,
            });
            if !falls_through && !self.eat(";;") {
                break;
            }
            self.skip_lines();
        }
        self.expect_keyword("esac")?;
        Ok(Command::Case { subject, arms })
    }

    /// `[[ … ]]`. Only its words can run anything, so its own grammar goes unchecked.
    fn test(&mut self) -> Parsed<Command> {
        let mut words = Vec::new();
        loop {
            self.skip_lines();
            if self.eat_keyword("]]") {
                return Ok(Command::Test(words));
            }
            if self.eat_keyword("=~") {
                self.skip_blanks();
                words.push(self.parts(Context::Regex)?);
            } else if self.eat_keyword("!") {
                continue;
            } else if self.at_word() {
                words.push(self.word()?);
            } else if !["&&", "||", "(", ")", "<", ">"]
                .iter()
                .any(|operator| self.eat(operator))
            {
                return Err(self.missing("]]"));
            }
        }
    }

    fn function(&mut self) -> Parsed<Command> {
        self.skip_blanks();
        let name = self.word()?;
        self.skip_blanks();
        self.attempt(|parser| {
            let opened = parser.eat("(");
            parser.skip_blanks();
            Ok((opened && parser.eat(")")).then_some(()))
        })?;
        self.function_body(&name)
    }

    fn coprocess(&mut self) -> Parsed<Command> {
        self.skip_blanks();
        let mut body = self.compound()?;
        if body.is_none() {
            body = self.attempt(|parser| {
                parser.name();
                parser.skip_blanks();
                parser.compound()
            })?;
        }
        Ok(Command::Subshell(Box::new(
            body.map_or_else(|| self.command(), Ok)?,
        )))
    }
}
