//! One workspace's hand-off documents, numbered from 1.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{self, Lock, Paths, Stored};
use scc_config::Provider;
use serde::{Deserialize, Serialize};

/// An agent can ask for documents to be stored, so it must not be able to fill the disk with them.
const MAX_KEPT: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handoff {
    pub id: u64,
    pub time: Timestamp,
    pub provider: Provider,
    /// The agent's id for the conversation that it sums up.
    pub conversation: String,
    pub tokens: u64,
    pub window: u64,
    pub branch: Option<String>,
    pub checkpoint: Option<u64>,
    /// Markdown.
    pub document: String,
}

impl Stored for Handoff {
    const VERSION: u32 = 1;
}

impl Handoff {
    /// The first line of prose that the model wrote.
    pub fn headline(&self) -> &str {
        let after_facts = self
            .document
            .lines()
            .skip_while(|line| !line.starts_with("## "))
            .skip(1);
        let is_fact =
            |line: &&str| line.is_empty() || line.starts_with("- ") || line.starts_with("    ");
        after_facts
            .skip_while(is_fact)
            .find(|line| !line.is_empty() && !line.starts_with('#'))
            .unwrap_or_default()
    }
}

pub struct Archive {
    directory: PathBuf,
}

impl Archive {
    pub fn of(paths: &Paths, workspace: &Path) -> Self {
        Self {
            directory: paths.workspace_state(workspace).join("handoffs"),
        }
    }

    /// Stores what `make` builds around the next id. It is on the disk when this returns.
    pub(super) fn add(&self, make: impl FnOnce(u64) -> Handoff) -> Result<Handoff> {
        let _lock = Lock::exclusive(&self.directory.join("lock"))?;
        let ids = self.ids()?;
        let handoff = make(ids.last().map_or(1, |last| last + 1));
        store::save(&self.file(handoff.id), &handoff)?;
        ids.iter()
            .rev()
            .skip(MAX_KEPT - 1)
            .try_for_each(|&old| store::remove_if_present(&self.file(old)))?;
        Ok(handoff)
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Handoff>> {
        self.ids()?
            .into_iter()
            .rev()
            .filter_map(|id| store::load(&self.file(id)).transpose())
            .collect()
    }

    /// With no id, the newest.
    pub fn find(&self, id: Option<u64>) -> Result<Handoff> {
        let found = id
            .or(self.ids()?.pop())
            .map(|id| store::load(&self.file(id)))
            .transpose()?
            .flatten();
        found.ok_or_else(|| {
            let which = id.map(|id| format!(" {id}")).unwrap_or_default();
            Error::new(
                Kind::Usage,
                format!("this workspace has no hand-off{which}"),
            )
            .hint("see `scc handoff list`")
        })
    }

    fn ids(&self) -> Result<Vec<u64>> {
        let entries = match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.cannot("list", &self.directory)?,
        };
        let id_of = |entry: fs::DirEntry| {
            entry
                .file_name()
                .to_str()?
                .strip_suffix(".json")?
                .parse()
                .ok()
        };
        let mut ids: Vec<u64> = entries.flatten().filter_map(id_of).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    fn file(&self, id: u64) -> PathBuf {
        self.directory.join(format!("{id}.json"))
    }
}
