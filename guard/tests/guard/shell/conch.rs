//! `conch-parser` as an independent reading of POSIX text. The fuzz targets use this file too.

use std::collections::BTreeSet;

use conch_parser::ast::*;
use conch_parser::lexer::Lexer;
use conch_parser::parse::DefaultParser;

type Commands = BTreeSet<Vec<String>>;

/// The argv of each command that is written out in full, outside any function definition, or
/// `None` if `conch-parser` rejects the text.
pub fn literal_commands(text: &str) -> Option<Commands> {
    let script: Vec<_> = DefaultParser::new(Lexer::new(text.chars()))
        .into_iter()
        .collect::<Result<_, _>>()
        .ok()?;
    let mut found = Visitor(Commands::new());
    found.list(&script);
    Some(found.0)
}

struct Visitor(Commands);

impl Visitor {
    fn list(&mut self, commands: &[TopLevelCommand<String>]) {
        for TopLevelCommand(Command::Job(list) | Command::List(list)) in commands {
            let rest = list
                .rest
                .iter()
                .map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
            for pipeline in [&list.first].into_iter().chain(rest) {
                match pipeline {
                    ListableCommand::Single(command) => self.command(command),
                    ListableCommand::Pipe(_, stages) => {
                        stages.iter().for_each(|stage| self.command(stage))
                    }
                }
            }
        }
    }

    fn command(&mut self, command: &DefaultPipeableCommand) {
        match command {
            PipeableCommand::Simple(simple) => self.simple(simple),
            PipeableCommand::Compound(compound) => self.compound(compound),
            PipeableCommand::FunctionDef(..) => {}
        }
    }

    fn simple(&mut self, simple: &DefaultSimpleCommand) {
        for item in &simple.redirects_or_env_vars {
            match item {
                RedirectOrEnvVar::Redirect(redirect) => self.redirect(redirect),
                RedirectOrEnvVar::EnvVar(_, value) => {
                    _ = value.as_ref().map(|value| self.word(value))
                }
            }
        }
        let mut argv = Vec::new();
        for item in &simple.redirects_or_cmd_words {
            match item {
                RedirectOrCmdWord::Redirect(redirect) => self.redirect(redirect),
                RedirectOrCmdWord::CmdWord(word) => argv.push(self.word(word)),
            }
        }
        self.0.extend(
            argv.into_iter()
                .collect::<Option<Vec<_>>>()
                .filter(|argv| !argv.is_empty()),
        );
    }

    fn compound(&mut self, compound: &DefaultCompoundCommand) {
        compound
            .io
            .iter()
            .for_each(|redirect| self.redirect(redirect));
        match &compound.kind {
            CompoundCommandKind::Brace(body) | CompoundCommandKind::Subshell(body) => {
                self.list(body)
            }
            CompoundCommandKind::While(pair) | CompoundCommandKind::Until(pair) => {
                self.list(&pair.guard);
                self.list(&pair.body);
            }
            CompoundCommandKind::If {
                conditionals,
                else_branch,
            } => {
                conditionals
                    .iter()
                    .flat_map(|pair| [&pair.guard, &pair.body])
                    .chain(else_branch)
                    .for_each(|list| self.list(list));
            }
            CompoundCommandKind::For { words, body, .. } => {
                let items = words
                    .iter()
                    .flatten()
                    .filter_map(|word| self.word(word))
                    .count();
                if items > 0 {
                    self.list(body);
                }
            }
            CompoundCommandKind::Case { word, arms } => {
                for word in arms.iter().flat_map(|arm| &arm.patterns).chain([word]) {
                    self.word(word);
                }
                arms.iter().for_each(|arm| self.list(&arm.body));
            }
        }
    }

    fn redirect(&mut self, redirect: &DefaultRedirect) {
        use Redirect::*;
        let (Read(_, word)
        | Write(_, word)
        | ReadWrite(_, word)
        | Append(_, word)
        | Clobber(_, word)
        | Heredoc(_, word)
        | DupRead(_, word)
        | DupWrite(_, word)) = redirect;
        self.word(word);
    }

    /// Visits the word's substitutions, and returns its text if it has no expansions.
    fn word(&mut self, TopLevelWord(word): &TopLevelWord<String>) -> Option<String> {
        let parts = match word {
            ComplexWord::Single(part) => std::slice::from_ref(part),
            ComplexWord::Concat(parts) => parts,
        };
        let mut texts = Vec::new();
        for part in parts {
            match part {
                Word::SingleQuoted(text) => texts.push(Some(text.clone())),
                Word::Simple(part) => texts.push(self.part(part)),
                Word::DoubleQuoted(parts) => texts.extend(parts.iter().map(|part| self.part(part))),
            }
        }
        texts.into_iter().collect()
    }

    fn part(&mut self, part: &DefaultSimpleWord) -> Option<String> {
        match part {
            SimpleWord::Literal(text) | SimpleWord::Escaped(text) => return Some(text.clone()),
            SimpleWord::Colon => return Some(":".to_owned()),
            SimpleWord::Subst(substitution) => match &**substitution {
                ParameterSubstitution::Command(body) => self.list(body),
                ParameterSubstitution::Default(_, _, Some(word)) => _ = self.word(word),
                _ => {}
            },
            _ => {}
        }
        None
    }
}
