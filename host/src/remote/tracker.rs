//! The record of which remotes are the developer's.
//!
//! An agent can write a repository's `config`, so the file cannot say. The tracker compares it with
//! what it saw last: a change counts as the developer's only if no agent could have made it.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use scc_base::error::Result;
use scc_base::store::{self, Lock, Paths, Stored};
use serde::{Deserialize, Serialize};

use super::config_file::{self, RepositoryConfig};
use super::exposure::{Exposures, History};
use super::secrets::{self, INCLUDE, Secret, SecretsFile};
use super::settings::{self, Settings, contains, entries};

const DIRECTORY: &str = "remotes";
const REPOSITORIES: &str = "repositories";

/// What is known of one repository's remotes. If the record is missing and an agent has worked in
/// the repository, no remote is approved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// What the developer configured. Only this is ever used.
    pub approved: Settings,
    /// What `config` held at the last look, secrets included.
    pub seen: Settings,
    /// The sessions that were over by then.
    session_ends: Vec<Timestamp>,
    secrets: Vec<Secret>,
    secrets_are_out: bool,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

impl Record {
    /// The keys that `config` sets to something else than the developer did.
    pub fn unapproved(&self) -> impl Iterator<Item = (&String, &Vec<String>)> {
        self.seen
            .iter()
            .filter(|(key, values)| self.approved.get(*key) != Some(values))
    }
}

/// Digests of the entries that agents wrote, so that they stay untrusted when the repository is
/// copied or moved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Disowned(BTreeSet<String>);

impl Stored for Disowned {
    const VERSION: u32 = 1;
}

fn fingerprint(key: &str, value: &str) -> String {
    store::short_digest(format!("{key}\n{value}"))
}

/// Only one process has the tracker open at a time.
#[derive(Debug)]
pub struct RemoteTracker {
    directory: PathBuf,
    exposures: Exposures,
    _lock: Lock,
}

impl RemoteTracker {
    pub fn open(paths: &Paths) -> Result<Self> {
        let directory = paths.state.join(DIRECTORY);
        let lock = Lock::exclusive(&directory.join("lock"))?;
        Ok(Self {
            exposures: Exposures(directory.join("exposures")),
            directory,
            _lock: lock,
        })
    }

    /// From now until the lock is released, no change under `directory` counts.
    pub fn expose(&self, directory: &Path) -> Result<Lock> {
        self.exposures.begin(directory)
    }

    /// Whether any agent has ever been able to write `path`, or a link on the way to it.
    pub fn was_ever_agent_writable(&self, path: &Path) -> Result<bool> {
        self.is_exposed(path, |history| history.is_live || !history.ends.is_empty())
    }

    /// Whether an agent that is running now can write `path`.
    pub fn is_agent_writable_now(&self, path: &Path) -> Result<bool> {
        self.is_exposed(path, |history| history.is_live)
    }

    fn is_exposed(&self, path: &Path, counts: impl Fn(&History) -> bool) -> Result<bool> {
        let holders = path
            .ancestors()
            .filter(|step| step.file_name().is_some())
            .filter_map(Path::parent);
        for real in holders
            .chain([path])
            .filter_map(|step| step.canonicalize().ok())
        {
            if counts(&self.exposures.history(&real)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Notes the end of the sessions in `directory`, if the last one is over.
    pub fn settle(&self, directory: &Path) -> Result<()> {
        self.exposures.history(directory).map(drop)
    }

    /// Brings a repository's record up to date, and names the keys that it newly disowned.
    pub fn reconcile(&self, git_dir: &Path) -> Result<(Record, Vec<String>)> {
        let history = self.exposures.history(git_dir)?;
        let stored: Option<Record> = store::load(&self.file(git_dir, "json"))?;
        let by_developer = match &stored {
            Some(record) => !history.is_live && history.ends == record.session_ends,
            None => made_after(git_dir, &history),
        };
        let mut record = stored.clone().unwrap_or_default();
        let current = self.read(git_dir, &mut record)?;

        let keys: indexmap::IndexSet<_> =
            current.keys().chain(record.seen.keys()).cloned().collect();
        let changed: Vec<_> = keys
            .into_iter()
            .filter(|key| current.get(key) != record.seen.get(key))
            .collect();
        self.with_disowned(|disowned| {
            for key in &changed {
                let values = current.get(key).into_iter().flatten();
                let is_new = |value: &&String| !contains(&record.approved, key, value);
                let is_disowned =
                    |value: &&String| is_new(value) && disowned.contains(&fingerprint(key, value));
                if by_developer {
                    let approved = values
                        .filter(|value| !is_disowned(value))
                        .cloned()
                        .collect();
                    record.approved.insert(key.clone(), approved);
                } else if stored.is_some() {
                    disowned.extend(values.filter(is_new).map(|value| fingerprint(key, value)));
                }
            }
        })?;
        record.approved.retain(|_, values| !values.is_empty());
        (record.seen, record.session_ends) = (current, history.ends);

        if stored.as_ref() != Some(&record) {
            self.save(git_dir, &record)?;
        }
        let disowned = record
            .unapproved()
            .map(|(key, _)| key.clone())
            .filter(|key| changed.contains(key))
            .collect();
        Ok((record, disowned))
    }

    /// Takes exactly these values as the developer's. A key with no values is forgotten.
    pub fn approve(&self, git_dir: &Path, settings: &Settings) -> Result<()> {
        let (mut record, _) = self.reconcile(git_dir)?;
        record.approved.extend(settings.clone());
        record.approved.retain(|_, values| !values.is_empty());
        self.with_disowned(|disowned| {
            for (key, value) in entries(settings) {
                disowned.remove(&fingerprint(key, value));
            }
        })?;
        self.save(git_dir, &record)
    }

    /// Takes the secrets out of `config`. `record` has just been reconciled.
    pub fn conceal_secrets(&self, git_dir: &Path, record: &mut Record) -> Result<()> {
        // The secrets file is configuration for the host, so a whole entry of an agent's never goes
        // there.
        let secrets: Vec<_> = entries(&record.seen)
            .filter(|(key, value)| settings::holds_secret(key, value))
            .map(|(key, value)| Secret {
                key: key.to_owned(),
                value: value.to_owned(),
            })
            .filter(|secret| {
                secret.stand_in().is_some()
                    || contains(&record.approved, &secret.key, &secret.value)
            })
            .collect();
        if secrets.is_empty() {
            return Ok(());
        }
        (record.secrets, record.secrets_are_out) = (secrets, true);
        self.save(git_dir, record)?;
        self.secrets_file(git_dir)
            .conceal(&RepositoryConfig::of(git_dir)?, &record.secrets)
    }

    /// Puts the secrets back, unless a sandbox can still read `config`.
    pub fn restore_secrets(&self, git_dir: &Path, record: &mut Record) -> Result<()> {
        if !record.secrets_are_out || self.exposures.history(git_dir)?.is_live {
            return Ok(());
        }
        self.secrets_file(git_dir)
            .restore(&RepositoryConfig::of(git_dir)?, &record.secrets)?;
        record.secrets_are_out = false;
        self.save(git_dir, record)
    }

    /// What `config` says of remotes, as if its secrets were in it.
    fn read(&self, git_dir: &Path, record: &mut Record) -> Result<Settings> {
        let mut current = RepositoryConfig::of(git_dir)?.read()?;
        record.secrets_are_out |= self.secrets_file(git_dir).is_included_in(&current);
        if record.secrets_are_out {
            secrets::reveal(&mut current, &record.secrets);
        }
        current.retain(|key, values| {
            let matters = settings::remote_of(key).is_some() || settings::is_about_connecting(key);
            values
                .iter()
                .any(|value| matters || settings::holds_secret(key, value))
        });
        Ok(current)
    }

    fn with_disowned(&self, change: impl FnOnce(&mut BTreeSet<String>)) -> Result<()> {
        let path = self.directory.join("disowned.json");
        let before: Disowned = store::load(&path)?.unwrap_or_default();
        let mut after = before.clone();
        change(&mut after.0);
        if after == before {
            Ok(())
        } else {
            store::save(&path, &after)
        }
    }

    fn save(&self, git_dir: &Path, record: &Record) -> Result<()> {
        store::save(&self.file(git_dir, "json"), record)
    }

    fn secrets_file(&self, git_dir: &Path) -> SecretsFile {
        SecretsFile(self.file(git_dir, "gitconfig"))
    }

    fn file(&self, git_dir: &Path, extension: &str) -> PathBuf {
        let name = store::short_digest(git_dir.as_os_str().as_bytes());
        self.directory
            .join(REPOSITORIES)
            .join(name)
            .with_extension(extension)
    }
}

/// Whether one text of a `config` is the other with its secrets taken out.
pub fn differ_only_by_concealment(paths: &Paths, texts: [&[u8]; 2]) -> Result<bool> {
    let [Ok(first), Ok(second)] = texts.map(config_file::parse) else {
        return Ok(false);
    };
    let vaults = paths.state.join(DIRECTORY).join(REPOSITORIES);
    let revealed = |mut settings: Settings| -> Result<Settings> {
        let is_vault = |path: &mut String| Path::new(path).parent() == Some(&vaults);
        let included: Vec<_> = settings
            .entry(INCLUDE.into())
            .or_default()
            .extract_if(.., is_vault)
            .collect();
        for secrets_file in included {
            let record = store::load::<Record>(&Path::new(&secrets_file).with_extension("json"))?;
            secrets::reveal(&mut settings, &record.unwrap_or_default().secrets);
        }
        Ok(settings)
    };
    Ok(first.get(INCLUDE) != second.get(INCLUDE) && revealed(first)? == revealed(second)?)
}

/// Whether a repository that the tracker has never seen is younger than every session around it.
fn made_after(git_dir: &Path, history: &History) -> bool {
    let born = git_dir
        .metadata()
        .and_then(|metadata| metadata.created())
        .ok();
    let born = born.and_then(|time| Timestamp::try_from(time).ok());
    !history.is_live
        && history
            .ends
            .iter()
            .all(|end| born.is_some_and(|born| born > *end))
}
