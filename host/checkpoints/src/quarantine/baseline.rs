//! What was in git's metadata before any agent could write it.
//!
//! There is one baseline for the user. Sessions that overlap therefore share one idea of what is
//! trusted, and a later one never adopts what an earlier one's agent planted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use scc_base::checkout::resolve;
use scc_base::error::Result;
use scc_base::folder::is_under;
use scc_base::git_config::{ConfigFile, split_key};
use scc_base::store::{RawBytes, Stored};
use serde::{Deserialize, Serialize};

use super::sites::{Content, Role, Site, Survey};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub enrolments: Vec<Enrolment>,
    pub trusted: TrustedFiles,
}

impl Stored for Baseline {
    const VERSION: u32 = 1;
}

/// A session, or an undo, from its start until its last check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enrolment {
    pub token: String,
    /// The workspace first.
    pub roots: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrustedFiles {
    pub files: BTreeMap<RawBytes, Content>,
    /// Files, present or not, that trusted configuration includes or links to.
    pub included: BTreeSet<RawBytes>,
    /// Hooks, and directories of hooks, that trusted metadata keeps among the project's files.
    pub hooks_elsewhere: BTreeSet<RawBytes>,
}

/// The part of the baseline that a checkpoint carries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trusted {
    pub roots: Vec<PathBuf>,
    pub(super) files: TrustedFiles,
}

impl Trusted {
    pub fn translated(self, translate: impl Fn(&Path) -> PathBuf) -> Self {
        let raw = |path: RawBytes| RawBytes::from(translate(path.path()).as_path());
        let TrustedFiles {
            files,
            included,
            hooks_elsewhere,
        } = self.files;
        let files = TrustedFiles {
            files: files
                .into_iter()
                .map(|(path, content)| (raw(path), content))
                .collect(),
            included: included.into_iter().map(raw).collect(),
            hooks_elsewhere: hooks_elsewhere.into_iter().map(raw).collect(),
        };
        Self {
            roots: self.roots.iter().map(|root| translate(root)).collect(),
            files,
        }
    }
}

impl Baseline {
    /// The roots of every enrolment that can write the path. Empty if none can.
    pub fn reach_of(&self, path: &Path) -> Vec<PathBuf> {
        let covering = self
            .enrolments
            .iter()
            .filter(|enrolment| is_under(path, &enrolment.roots));
        covering
            .flat_map(|enrolment| enrolment.roots.clone())
            .collect()
    }

    pub fn trusted_under(&self, roots: &[PathBuf]) -> Option<Trusted> {
        let enrolled: Vec<PathBuf> = self
            .enrolments
            .iter()
            .flat_map(|enrolment| enrolment.roots.clone())
            .collect();
        let shared = roots.iter().filter(|root| is_under(root, &enrolled));
        let shared: BTreeSet<_> = shared
            .chain(enrolled.iter().filter(|root| is_under(root, roots)))
            .cloned()
            .collect();
        let roots = Vec::from_iter(shared);
        let mut files = self.trusted.clone();
        files.keep_under(&roots);
        (!roots.is_empty()).then_some(Trusted { roots, files })
    }

    /// Trusts whatever is at the sites, except where an agent has already had the chance to write.
    pub fn enrol(&mut self, enrolment: Enrolment, sites: &BTreeSet<Site>) -> Result<()> {
        let mut survey = Survey::new(&enrolment.roots);
        sites.iter().try_for_each(|site| survey.add_site(site))?;
        while let Some((path, (role, content))) = survey.found.pop_first() {
            let key = RawBytes::from(path.as_path());
            if !self.reach_of(&path).is_empty() || self.trusted.files.contains_key(&key) {
                continue;
            }
            let (included, hooks) = references(&path, role, &content);
            self.trusted.files.insert(key, content);
            self.trusted
                .hooks_elsewhere
                .extend(hooks.iter().map(|path| RawBytes::from(path.as_path())));
            for file in included
                .iter()
                .filter(|file| is_under(file, &enrolment.roots))
            {
                self.trusted.included.insert(file.as_path().into());
                survey.add_file(file, Role::Config)?;
            }
        }
        self.enrolments.push(enrolment);
        Ok(())
    }

    pub fn retire(&mut self, token: &str) {
        self.enrolments.retain(|enrolment| enrolment.token != token);
        let roots: Vec<PathBuf> = self
            .enrolments
            .iter()
            .flat_map(|enrolment| enrolment.roots.clone())
            .collect();
        self.trusted.keep_under(&roots);
    }
}

impl TrustedFiles {
    pub fn keep_under(&mut self, roots: &[PathBuf]) {
        self.files.retain(|path, _| is_under(path.path(), roots));
        self.included.retain(|path| is_under(path.path(), roots));
        self.hooks_elsewhere
            .retain(|path| is_under(path.path(), roots));
    }

    pub fn merge(&mut self, other: Self) {
        self.files.extend(other.files);
        self.included.extend(other.included);
        self.hooks_elsewhere.extend(other.hooks_elsewhere);
    }
}

/// The configuration files, and the hooks, to which a guarded file sends git.
fn references(path: &Path, role: Role, content: &Content) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let directory = path.parent().unwrap_or(path);
    let mut included = Vec::new();
    let mut hooks = Vec::new();
    match (role, content) {
        (Role::Config, Content::Symlink(target)) => included.push(resolve(directory, &target.0)),
        (Role::Fixed, Content::Symlink(target)) => hooks.push(resolve(directory, &target.0)),
        (Role::Config, Content::File { bytes, .. }) => {
            // Most files have neither key, and then a launch need not wait for git.
            let text = String::from_utf8_lossy(&bytes.0).to_lowercase();
            let config = ["path", "fsmonitor"]
                .iter()
                .any(|key| text.contains(key))
                .then(|| ConfigFile::parse(bytes.0.clone()));
            for setting in config.and_then(Result::ok).unwrap_or_default().settings {
                let value = setting.value.unwrap_or_default();
                match split_key(&setting.key) {
                    (b"include" | b"includeif", _, b"path") => {
                        included.push(resolve(directory, &expand_home(value)))
                    }
                    (b"core", None, b"hookspath" | b"fsmonitor") => {
                        hooks.push(resolve(
                            directory.parent().unwrap_or(directory),
                            &expand_home(value),
                        ));
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
    (included, hooks)
}

fn expand_home(path: Vec<u8>) -> Vec<u8> {
    match (path.strip_prefix(b"~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => [&RawBytes::from(home.as_path()).0[..], b"/", rest].concat(),
        _ => path,
    }
}
