//! What a dev container adds to the variables of a sandbox.

use std::fmt;

use serde::{Serialize, Serializer};

use super::environment::VariableName;

/// A variable with its value. It names the host's variables that go into that, and never holds
/// them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: VariableName,
    pub parts: Vec<ValuePart>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValuePart {
    Text(String),
    Host {
        name: VariableName,
        default: Option<String>,
    },
}

impl Assignment {
    pub fn host_variables(&self) -> impl Iterator<Item = &VariableName> {
        self.parts.iter().filter_map(|part| {
            if let ValuePart::Host { name, .. } = part {
                Some(name)
            } else {
                None
            }
        })
    }

    pub fn takes_from_host(&self) -> bool {
        self.host_variables().next().is_some()
    }

    /// The value with this process's variables in it, so it is a secret if it takes any.
    pub fn value(&self) -> String {
        let texts = self.parts.iter().map(|part| match part {
            ValuePart::Text(text) => text.clone(),
            ValuePart::Host { name, default } => std::env::var(name.as_str())
                .ok()
                .or(default.clone())
                .unwrap_or_default(),
        });
        texts.collect()
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=", self.name)?;
        self.parts.iter().try_for_each(|part| match part {
            ValuePart::Text(text) => f.write_str(text),
            ValuePart::Host {
                name,
                default: None,
            } => write!(f, "${{localEnv:{name}}}"),
            ValuePart::Host {
                name,
                default: Some(default),
            } => write!(f, "${{localEnv:{name}:{default}}}"),
        })
    }
}

impl Serialize for Assignment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PathAddition {
    pub directory: String,
    /// Whether it comes before the image's directories.
    pub is_first: bool,
}

impl fmt::Display for PathAddition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_first {
            write!(f, "{}:$PATH", self.directory)
        } else {
            write!(f, "$PATH:{}", self.directory)
        }
    }
}
