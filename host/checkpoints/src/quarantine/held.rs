//! A change that was taken out of a repository, kept so that its author can have it back.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::PathBuf;

use jiff::Timestamp;
use scc_base::error::Result;
use scc_base::git_config::{ConfigFile, Key};
use scc_base::output::one_line;
use scc_base::store::{RawBytes, Stored};
use serde::{Deserialize, Serialize};

use super::sites::{Content, Role, Survey};

const KEYS_SHOWN: usize = 8;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Held {
    pub time: Timestamp,
    pub roots: Vec<PathBuf>,
    pub path: RawBytes,
    /// Empty if the whole file was taken.
    pub keys: Vec<RawBytes>,
    pub content: Content,
}

impl Stored for Held {
    const VERSION: u32 = 1;
}

impl Held {
    fn keys(&self) -> BTreeSet<Key> {
        self.keys.iter().map(|key| key.0.clone()).collect()
    }

    /// Whether the file still holds what was judged.
    pub fn is_on_disk(&self) -> bool {
        let mut survey = Survey::new(&self.roots);
        let path = self.path.path();
        survey.add_file(path, Role::Config).is_ok()
            && survey
                .found
                .get(path)
                .is_some_and(|(_, content)| *content == self.content)
    }

    pub fn describe(&self, whereabouts: Whereabouts) -> Quarantined {
        let keys = self
            .keys
            .iter()
            .map(|key| String::from_utf8_lossy(&key.0).into_owned())
            .collect();
        Quarantined {
            path: self.path.path().to_string_lossy().into_owned(),
            keys,
            time: self.time,
            whereabouts,
        }
    }

    /// What the file would hold with the change put back.
    pub fn applied_to(&self, current: Option<&Content>) -> Result<Content> {
        let (Content::File { mode, bytes }, false) = (&self.content, self.keys.is_empty()) else {
            return Ok(self.content.clone());
        };
        let current = ConfigFile::parse(
            current
                .and_then(Content::bytes)
                .unwrap_or_default()
                .to_vec(),
        )?;
        let bytes =
            RawBytes(current.with_keys_from(&ConfigFile::parse(bytes.0.clone())?, &self.keys()));
        Ok(Content::File { mode: *mode, bytes })
    }

    /// The change alone, for a person to judge.
    pub fn preview(&self) -> Result<String> {
        Ok(match self.applied_to(None)? {
            Content::File { bytes, .. } if bytes.0.is_empty() && !self.keys.is_empty() => {
                "(unset)".into()
            }
            Content::File { bytes, .. } => String::from_utf8_lossy(&bytes.0).into_owned(),
            Content::Symlink(target) => format!("a symlink to {}", target.path().display()),
            Content::Opaque { .. } => String::new(),
        })
    }
}

/// What the user is told about a change that was taken out.
#[derive(Clone, Debug, Serialize)]
pub struct Quarantined {
    pub path: String,
    pub keys: Vec<String>,
    pub time: Timestamp,
    #[serde(flatten)]
    pub whereabouts: Whereabouts,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    Id(String),
    /// It could not be copied out, so it has this name beside the original.
    RenamedTo(String),
}

impl Quarantined {
    pub fn subject(&self) -> String {
        let mut keys: Vec<_> = self
            .keys
            .iter()
            .take(KEYS_SHOWN)
            .map(|key| format!("`{}`", one_line(key)))
            .collect();
        keys.extend((self.keys.len() > KEYS_SHOWN).then(|| "others".into()));
        let within = if keys.is_empty() { "" } else { " in " };
        format!("{}{within}`{}`", keys.join(", "), one_line(&self.path))
    }
}

impl Display for Quarantined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "quarantined a change to {}, which could make git run code on this machine; ",
            self.subject()
        )?;
        match &self.whereabouts {
            Whereabouts::Id(id) => write!(
                f,
                "if it was yours, run `scc checkpoint quarantine --restore {id}`"
            ),
            Whereabouts::RenamedTo(name) => {
                write!(f, "it is kept beside it as `{}`", one_line(name))
            }
        }
    }
}
