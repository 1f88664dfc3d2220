//! Decides whether a change to a guarded file may stay.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use scc_base::checkout::{gitfile_target, resolve};
use scc_base::folder::is_under;
use scc_base::git_config::{ConfigFile, Key};
use scc_base::store::RawBytes;

use super::harmless::is_harmless;
use super::sites::{Content, Role};

pub struct Review<'a> {
    pub path: &'a Path,
    pub role: Role,
    pub found: &'a Content,
    pub trusted: Option<&'a Content>,
    /// The roots of the sandboxes that can write this file. The quarantine searches all of them.
    pub reach: &'a [PathBuf],
}

pub struct Correction {
    /// What to put in the file's place.
    pub replacement: Option<Content>,
    /// The settings at fault, if the rest of the file stays.
    pub keys: BTreeSet<Key>,
}

impl Review<'_> {
    /// `None` if the change is harmless.
    pub fn correction(&self) -> Option<Correction> {
        let revert = Correction {
            replacement: self.trusted.cloned(),
            keys: BTreeSet::new(),
        };
        let (Content::File { mode, bytes }, Some(directory)) = (self.found, self.path.parent())
        else {
            return Some(revert);
        };
        let is_harmless = match self.role {
            Role::Config => {
                return self
                    .config(*mode, &bytes.0, directory)
                    .unwrap_or(Some(revert));
            }
            // Git has created it and is about to fill it.
            Role::CommonDir | Role::Gitfile if bytes.0.is_empty() => self.trusted.is_none(),
            // What `git worktree add` writes.
            Role::CommonDir => {
                bytes.0 == b"../..\n"
                    && directory
                        .parent()
                        .is_some_and(|parent| parent.ends_with("worktrees"))
            }
            Role::Gitfile => {
                let is_nested = !self.reach.iter().any(|root| root == directory);
                let target = gitfile_target(directory, &bytes.0);
                is_nested
                    && self.trusted.is_none()
                    && target.is_some_and(|target| self.is_subordinate(&target))
            }
            Role::Alternates => {
                let objects = directory.parent().unwrap_or(directory);
                let is_inside = |line: &[u8]| {
                    !line.starts_with(b"\"") && is_under(&resolve(objects, line), self.reach)
                };
                bytes.0.split(|&byte| byte == b'\n').all(is_inside)
            }
            Role::Fixed => false,
        };
        (!is_harmless).then_some(revert)
    }

    /// Whether this is where git keeps a submodule or a linked worktree.
    fn is_subordinate(&self, git_dir: &Path) -> bool {
        let mut inside = self
            .reach
            .iter()
            .filter_map(|root| git_dir.strip_prefix(root).ok())
            .flatten();
        inside.any(|name| name == "modules" || name == "worktrees")
    }

    /// Fails on a file that git cannot parse.
    fn config(
        &self,
        mode: u32,
        text: &[u8],
        git_dir: &Path,
    ) -> scc_base::error::Result<Option<Correction>> {
        let found = ConfigFile::parse(text.to_vec())?;
        let trusted = match self.trusted.and_then(Content::bytes) {
            Some(text) => ConfigFile::parse(text.to_vec())?,
            None => ConfigFile::default(),
        };
        let mut at_fault = found.differences(&trusted);
        at_fault.retain(|key, settings| {
            let mut places = settings
                .iter()
                .map(|setting| resolve(git_dir, setting.value.as_deref().unwrap_or_default()));
            let places_submodule = key == b"core.worktree"
                && self.is_subordinate(git_dir)
                && places.all(|to| is_under(&to, self.reach));
            !places_submodule && !is_harmless(key, settings)
        });
        let keys: BTreeSet<Key> = at_fault.into_keys().collect();
        Ok((!keys.is_empty()).then(|| {
            let bytes = RawBytes(found.with_keys_from(&trusted, &keys));
            Correction {
                replacement: Some(Content::File { mode, bytes }),
                keys,
            }
        }))
    }
}
