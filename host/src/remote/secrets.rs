//! Keeps the tokens in a repository's `config` out of the sandbox that mounts it.
//!
//! For the length of a session they move to a file in scc's state, which `config` includes. Git on
//! the host follows the include and works as before, after a crash too. In a sandbox the file does
//! not exist, and git skips it.

use std::path::PathBuf;

use scc_base::error::Result;
use scc_base::git_config::{parts, render};
use scc_base::store;
use serde::{Deserialize, Serialize};

use super::address::{Credentials, public};
use super::config_file::RepositoryConfig;
use super::settings::{Settings, contains};

pub const INCLUDE: &str = "include.path";

/// An entry of `config` as the developer wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret {
    pub key: String,
    pub value: String,
}

impl Secret {
    /// What stays in `config`: a URL without its login. Any other entry goes whole.
    pub fn stand_in(&self) -> Option<String> {
        let is_address = matches!(
            parts(&self.key),
            ("remote" | "submodule", Some(_), "url" | "pushurl")
        );
        if !is_address {
            return None;
        }
        let credentials = Credentials::of(&self.value)?;
        Some(public(&self.value) + if credentials.has_path() { "" } else { "/" })
    }
}

/// The file that holds one repository's secrets meanwhile.
#[derive(Debug)]
pub struct SecretsFile(pub PathBuf);

impl SecretsFile {
    pub fn is_included_in(&self, settings: &Settings) -> bool {
        contains(settings, INCLUDE, &self.0.to_string_lossy())
    }

    /// Each step leaves a repository that works, and can be repeated.
    pub fn conceal(&self, config: &RepositoryConfig, secrets: &[Secret]) -> Result<()> {
        let entry = |secret: &Secret| match secret.stand_in() {
            Some(stand_in) => (format!("url.{}.insteadOf", secret.value), stand_in),
            None => (secret.key.clone(), secret.value.clone()),
        };
        store::write_atomically(&self.0, render(secrets.iter().map(entry)).as_bytes())?;
        let current = config.read()?;
        if !self.is_included_in(&current) {
            config.add(INCLUDE, &self.0.to_string_lossy())?;
        }
        for secret in secrets
            .iter()
            .filter(|secret| contains(&current, &secret.key, &secret.value))
        {
            match secret.stand_in() {
                Some(stand_in) => config.replace(&secret.key, &secret.value, &stand_in)?,
                None => config.remove(&secret.key, &secret.value)?,
            }
        }
        Ok(())
    }

    /// The file stays, for a checkpoint may bring back a `config` that includes it.
    pub fn restore(&self, config: &RepositoryConfig, secrets: &[Secret]) -> Result<()> {
        let current = config.read()?;
        for secret in secrets
            .iter()
            .filter(|secret| !contains(&current, &secret.key, &secret.value))
        {
            match secret.stand_in() {
                Some(stand_in) if contains(&current, &secret.key, &stand_in) => {
                    config.replace(&secret.key, &stand_in, &secret.value)?;
                }
                Some(_) => {}
                None => config.add(&secret.key, &secret.value)?,
            }
        }
        if self.is_included_in(&current) {
            config.remove(INCLUDE, &self.0.to_string_lossy())?;
        }
        Ok(())
    }
}

/// Makes `settings` what [`SecretsFile::restore`] would make the file.
pub fn reveal(settings: &mut Settings, secrets: &[Secret]) {
    for secret in secrets {
        if contains(settings, &secret.key, &secret.value) {
            continue;
        }
        let values = settings.entry(secret.key.clone()).or_default();
        match secret.stand_in() {
            Some(stand_in) => values
                .iter_mut()
                .filter(|value| **value == stand_in)
                .for_each(|value| {
                    value.clone_from(&secret.value);
                }),
            None => values.push(secret.value.clone()),
        }
    }
}
