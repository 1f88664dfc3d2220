//! The host's list of conversations. Their transcripts stay in each workspace's state volume.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Error, Kind, Result};
use scc_base::store::{self, Lock, Paths, Stored};
use scc_config::Provider;
use serde::{Deserialize, Serialize};

/// An agent reports its own conversations, so it must not be able to fill the disk with them.
const SESSIONS_PER_WORKSPACE: usize = 500;
const TITLE_CHARACTERS: usize = 80;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    /// The agent's own id for the conversation.
    pub id: String,
    /// The start of the first prompt.
    pub title: String,
    pub started: Timestamp,
    pub last_used: Timestamp,
    #[serde(flatten)]
    pub launched: Launched,
}

/// What is known of a conversation before it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launched {
    pub workspace: PathBuf,
    pub provider: Provider,
    pub name: Option<String>,
    pub team: Option<String>,
    pub branch: Option<String>,
    /// Its transcript is in the developer's own home, and not in the workspace's state volume.
    #[serde(default)]
    pub no_container: bool,
}

impl Session {
    /// The name that the user gave it, or else its title.
    pub fn label(&self) -> &str {
        self.launched.name.as_deref().unwrap_or(&self.title)
    }

    /// The end of the id, since Codex's ids start with the time.
    pub fn short_id(&self) -> &str {
        self.id
            .get(self.id.len().saturating_sub(8)..)
            .unwrap_or(&self.id)
    }

    pub fn answers_to(&self, name: &str) -> bool {
        [
            self.launched.name.as_deref(),
            Some(self.short_id()),
            Some(&self.id),
        ]
        .contains(&Some(name))
    }

    /// Such as `5m ago`.
    pub fn age(&self) -> String {
        match Timestamp::now().duration_since(self.last_used).as_mins() {
            ..1 => "just now".to_owned(),
            minutes @ ..60 => format!("{minutes}m ago"),
            minutes @ ..2880 => format!("{}h ago", minutes / 60),
            minutes => format!("{}d ago", minutes / 1440),
        }
    }

    fn is(&self, id: &str, launched: &Launched) -> bool {
        self.id == id
            && self.launched.workspace == launched.workspace
            && self.launched.provider == launched.provider
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Records {
    /// The most recently used comes first.
    sessions: Vec<Session>,
    /// Every workspace that has had an agent.
    last_provider: BTreeMap<PathBuf, Option<Provider>>,
}

impl Stored for Records {
    const VERSION: u32 = 1;
}

#[derive(Clone)]
pub struct History {
    paths: Paths,
}

impl History {
    pub fn new(paths: &Paths) -> Self {
        Self {
            paths: paths.clone(),
        }
    }

    /// The most recently used comes first.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        Ok(self.read()?.sessions)
    }

    /// Notes that a conversation got a prompt. The id and the prompt come from the sandbox.
    pub fn record(&self, launched: &Launched, id: &str, prompt: &str) -> Result<()> {
        require_id(id)?;
        let now = Timestamp::now();
        let dropped = store::update(&self.file(), |records: &mut Records| {
            let sessions = &mut records.sessions;
            let earlier = sessions
                .iter()
                .position(|session| session.is(id, launched))
                .map(|at| sessions.remove(at));
            let mut launched = launched.clone();
            let (title, started) = match earlier {
                Some(earlier) => {
                    launched.name = launched.name.or(earlier.launched.name);
                    (earlier.title, earlier.started)
                }
                None => (title_of(prompt), now),
            };
            let oldest = (0..sessions.len())
                .filter(|&at| sessions[at].launched.workspace == launched.workspace)
                .nth(SESSIONS_PER_WORKSPACE - 1);
            let dropped = oldest.map(|at| sessions.remove(at));
            sessions.insert(
                0,
                Session {
                    id: id.to_owned(),
                    title,
                    started,
                    last_used: now,
                    launched,
                },
            );
            Ok(dropped)
        })?;
        self.remove_lock_files(dropped.as_slice())
    }

    /// The sessions unused for `age`, apart from each workspace's latest `keep` and running ones.
    pub fn stale(&self, age: SignedDuration, keep: usize) -> Result<Vec<Session>> {
        let mut seen = BTreeMap::<PathBuf, usize>::new();
        let mut sessions = self.sessions()?;
        sessions.retain(|session| {
            let newer = seen.entry(session.launched.workspace.clone()).or_default();
            *newer += 1;
            let is_spared = *newer <= keep && session.launched.workspace.exists();
            !is_spared
                && Timestamp::now().duration_since(session.last_used) >= age
                && !self.is_running(session)
        });
        Ok(sessions)
    }

    pub fn forget(&self, sessions: &[Session], workspaces: &BTreeSet<PathBuf>) -> Result<()> {
        store::update(&self.file(), |records: &mut Records| {
            records
                .sessions
                .retain(|session| !sessions.contains(session));
            records
                .last_provider
                .retain(|workspace, _| !workspaces.contains(workspace));
            Ok(())
        })?;
        self.remove_lock_files(sessions)
    }

    /// Marks the conversation as running for as long as the lock is held. `None` if it already is.
    pub fn claim(&self, launched: &Launched, id: &str) -> Result<Option<Lock>> {
        require_id(id)?;
        Lock::try_exclusive(&self.lock_file(launched, id))
    }

    pub fn is_running(&self, session: &Session) -> bool {
        matches!(self.claim(&session.launched, &session.id), Ok(None))
    }

    pub fn last_provider(&self, workspace: &Path) -> Result<Option<Provider>> {
        Ok(self.read()?.last_provider.get(workspace).copied().flatten())
    }

    pub fn remember_provider(&self, workspace: &Path, provider: Provider) -> Result<()> {
        if self.last_provider(workspace)? == Some(provider) {
            return Ok(());
        }
        store::update(&self.file(), |records: &mut Records| {
            records
                .last_provider
                .insert(workspace.to_owned(), Some(provider));
            Ok(())
        })
    }

    /// Lets a new preference apply in every workspace.
    pub fn forget_providers(&self) -> Result<()> {
        store::update(&self.file(), |records: &mut Records| {
            records
                .last_provider
                .values_mut()
                .for_each(|provider| *provider = None);
            Ok(())
        })
    }

    /// The workspaces that have had an agent, with the most recently used first.
    pub fn workspaces(&self) -> Result<Vec<PathBuf>> {
        let Records {
            sessions,
            last_provider,
        } = self.read()?;
        Ok(sessions
            .into_iter()
            .map(|session| session.launched.workspace)
            .chain(last_provider.into_keys())
            .collect())
    }

    fn read(&self) -> Result<Records> {
        Ok(store::load(&self.file())?.unwrap_or_default())
    }

    fn file(&self) -> PathBuf {
        self.paths.state.join("sessions.json")
    }

    fn remove_lock_files(&self, sessions: &[Session]) -> Result<()> {
        sessions.iter().try_for_each(|session| {
            store::remove_if_present(&self.lock_file(&session.launched, &session.id))
        })
    }

    fn lock_file(&self, launched: &Launched, id: &str) -> PathBuf {
        self.paths
            .workspace_state(&launched.workspace)
            .join("conversations")
            .join(format!("{id}.lock"))
    }
}

/// An id becomes a file name and an argument, so it must be a UUID, as both agents' are.
fn require_id(id: &str) -> Result<()> {
    let is_uuid = id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
    if is_uuid {
        Ok(())
    } else {
        Err(Error::new(
            Kind::Validation,
            "a conversation's id must be a UUID",
        ))
    }
}

fn title_of(prompt: &str) -> String {
    let redacted = scc_protocol::event::redact(prompt);
    redacted
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(TITLE_CHARACTERS)
        .collect()
}
