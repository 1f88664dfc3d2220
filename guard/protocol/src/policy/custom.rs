//! Rules as data: the format of an organisation's own rules and of the shipped sets.

use serde::{Deserialize, Serialize};

use super::actions::Action;
use super::catalog::Rule;
use super::glob::Glob;

/// Fires when the program matches and every condition that is present holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct CustomRule {
    /// `family.name`, such as `acme.deploy`.
    pub id: String,
    /// The programs that the rule is about.
    pub program: Programs,
    /// Subcommands, one of which must lead the arguments, as in `volume {rm,prune}`. Options
    /// before and between its words are skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subcommands: Vec<String>,
    /// Each of these must match some argument.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Glob>,
    /// None of these may match any argument.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless: Vec<Glob>,
    /// One of these must match a database statement in the arguments or on standard input. Statements
    /// are compared in lower case, with single spaces, and without comments or quoted strings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<Glob>,
    /// Statements that do not count, though they match `statements`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless_statements: Vec<Glob>,
    /// Defaults to the policy's `action`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
    /// What would be lost.
    pub reason: String,
    /// What to do instead, with commands in backticks.
    pub alternative: String,
    /// Commands that `scc-guard test` checks the rule against.
    #[serde(default)]
    pub examples: Examples,
}

/// The file name of a program, or several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "`program` takes a name or a list of names")]
pub enum Programs {
    One(String),
    Several(Vec<String>),
}

impl Programs {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

/// Shell text that shows what the rule means. `scc-guard test` checks it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Examples {
    /// Commands that the rule fires on.
    pub must_match: Vec<String>,
    /// Commands that it leaves alone.
    pub must_not_match: Vec<String>,
}

impl CustomRule {
    pub(super) fn validate(&self) -> Result<(), String> {
        let id = &self.id;
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        if !id.split('.').all(is_name) {
            return Err(format!(
                "rule id `{id}` must be names joined by dots, such as `acme.deploy`"
            ));
        }
        if Rule::ALL.iter().any(|rule| rule.id() == id) {
            return Err(format!(
                "rule id `{id}` belongs to a built-in rule; choose another"
            ));
        }
        let programs = self.program.names();
        if programs.is_empty()
            || programs
                .iter()
                .any(|name| name.is_empty() || name.contains(['/', ' ', '*']))
        {
            return Err(format!(
                "`program` of rule `{id}` must be a file name, with no directory, arguments or glob"
            ));
        }
        let globs = [
            &self.args,
            &self.unless,
            &self.statements,
            &self.unless_statements,
        ]
        .into_iter()
        .flatten();
        let words = self
            .subcommands
            .iter()
            .flat_map(|subcommand| subcommand.split_whitespace());
        if let Some(glob) = globs
            .map(Glob::as_str)
            .chain(words)
            .find(|glob| Glob::is_too_complex(glob))
        {
            return Err(format!(
                "`{glob}` in rule `{id}` has too many alternatives; split it into several"
            ));
        }
        if self.reason.trim().is_empty() || self.alternative.trim().is_empty() {
            return Err(format!("rule `{id}` needs a `reason` and an `alternative`"));
        }
        Ok(())
    }
}
