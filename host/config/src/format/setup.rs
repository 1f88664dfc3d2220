//! The commands that prepare a sandbox, such as a project's install.

use std::fmt;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Text for bash, which starts in the workspace's root.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct SetupCommand(String);

impl SetupCommand {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SetupCommand {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() || text.contains('\0') {
            return Err("not a shell command, such as `npm ci`");
        }
        Ok(Self(text.trim().to_owned()))
    }
}

impl fmt::Display for SetupCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One command, or a list of them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(from = "WrittenSetup")]
#[schemars(with = "WrittenSetup")]
pub struct SetupCommands(pub Vec<SetupCommand>);

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a shell command such as `npm ci`, or a list of them; quote one that holds `: `"
)]
enum WrittenSetup {
    One(SetupCommand),
    List(Vec<SetupCommand>),
}

impl From<WrittenSetup> for SetupCommands {
    fn from(written: WrittenSetup) -> Self {
        match written {
            WrittenSetup::One(command) => Self(vec![command]),
            WrittenSetup::List(commands) => Self(commands),
        }
    }
}

impl Deref for SetupCommands {
    type Target = [SetupCommand];

    fn deref(&self) -> &[SetupCommand] {
        &self.0
    }
}
