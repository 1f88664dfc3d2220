//! Which content of a project's files the developer has approved.
//!
//! The agent can write these files. So what they add counts only while their content is exactly
//! what was approved, and what they once restricted stays restricted until the change is approved.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use scc_base::checkout::Checkout;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::folder;
use scc_base::store::{self, IfCorrupt, Paths, Stored};
use serde::{Deserialize, Serialize};

use super::devcontainer::Snapshot;
use super::format::{EnvironmentSettings, PROJECT_FILE, ProjectFile, decode};
use super::overlooked;

pub const EXCEPTIONS_FILE: &str = ".scc/exceptions.json";

const RECORD_FILE: &str = "trust.json";
const MAX_PROJECT_FILE_BYTES: u64 = 1 << 20;

/// The text of each file that needs approval; `None` where there is no such file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectFiles {
    pub config: Option<String>,
    pub exceptions: Option<String>,
    /// The Dockerfile that the config names and the files that it may copy, by plain path.
    #[serde(default)]
    pub build: BTreeMap<String, String>,
    /// The dev container that the config names, with all that it is made from.
    #[serde(default)]
    pub devcontainer: Snapshot,
}

impl ProjectFiles {
    pub fn read(workspace: &Path) -> Result<Self> {
        overlooked::require_none(workspace, workspace)?;
        let config = read_untrusted(workspace, PROJECT_FILE)?
            .map_or_else(|| uncommitted_config(workspace), |it| Ok(Some(it)))?;
        Self::with_config(workspace, config)
    }

    /// The files on disk, with this text in place of `.scc.yaml`.
    pub(super) fn with_config(workspace: &Path, config: Option<String>) -> Result<Self> {
        let environment = config.as_deref().and_then(naming_files).unwrap_or_default();
        Ok(Self {
            build: read_build(workspace, &environment),
            devcontainer: environment
                .devcontainer
                .map(|path| Snapshot::take(workspace, &path))
                .unwrap_or_default(),
            config,
            exceptions: read_untrusted(workspace, EXCEPTIONS_FILE)?,
        })
    }
}

/// A linked worktree gets no file that is not committed yet, so it uses that of its main checkout.
fn uncommitted_config(workspace: &Path) -> Result<Option<String>> {
    let linked = Checkout::at(workspace).filter(Checkout::is_linked);
    let Some(main) = linked.and_then(|checkout| Checkout::at(checkout.common_dir.parent()?)) else {
        return Ok(None);
    };
    let Some(config) = read_untrusted(&main.path, PROJECT_FILE)? else {
        return Ok(None);
    };
    let is_committed = main
        .git()?
        .ask(&[
            "rev-parse",
            "--quiet",
            "--verify",
            &format!("HEAD:{PROJECT_FILE}"),
        ])?
        .is_some();
    Ok((!is_committed).then_some(config))
}

/// The settings that can name other files. Most configurations name none, and are not parsed a
/// second time.
fn naming_files(config: &str) -> Option<EnvironmentSettings> {
    let names_any = ["dockerfile", "devcontainer"]
        .iter()
        .any(|key| config.contains(key));
    Some(
        names_any
            .then(|| ProjectFile::parse(PROJECT_FILE, config.as_bytes()))?
            .ok()?
            .0
            .environment,
    )
}

/// What cannot be read is left out. It matters only once approved, and a build then misses it.
fn read_build(workspace: &Path, environment: &EnvironmentSettings) -> BTreeMap<String, String> {
    let names = environment
        .dockerfile
        .iter()
        .chain(&environment.build_files)
        .map(|path| path.plain());
    names
        .filter_map(|name| {
            read_untrusted(workspace, &name)
                .ok()?
                .map(|text| (name, text))
        })
        .collect()
}

/// Reads a file that an agent may have made a pipe, a huge file or a link to one of the host's.
pub(super) fn read_untrusted(workspace: &Path, name: &str) -> Result<Option<String>> {
    let path = workspace.join(name);
    let refuse = |why: &str| {
        Error::new(Kind::Config, format!("cannot use `{}`", path.display()))
            .cause(why)
            .hint("replace or remove it")
    };
    let target = match fs::canonicalize(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        result => result.cannot("read", &path)?,
    };
    if !target.starts_with(workspace) {
        return Err(refuse("it is a link to something outside the workspace"));
    }
    let bytes = match folder::read_file(&target, MAX_PROJECT_FILE_BYTES) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::InvalidInput | ErrorKind::FileTooLarge
            ) =>
        {
            return Err(refuse(&error.to_string()));
        }
        result => result.cannot("read", &path)?,
    };
    decode(&path.display().to_string(), &bytes).map(Some)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub approved: ProjectFiles,
    /// Each other `.scc.yaml` that a sandbox has been launched under since.
    launched: Vec<String>,
}

impl Stored for Record {
    const VERSION: u32 = 1;
    const IF_CORRUPT: IfCorrupt = IfCorrupt::Refuse {
        until: "no agent has loosened `.scc.yaml`",
    };
}

impl Record {
    pub fn approving(files: ProjectFiles) -> Self {
        Self {
            approved: files,
            launched: Vec::new(),
        }
    }

    /// A workspace with no record is bound by that of one around it, and a linked worktree by that
    /// of its main checkout. Otherwise an agent could shed its restrictions by making a
    /// subdirectory look like a repository, or by dropping them on a branch.
    pub fn read(paths: &Paths, workspace: &Path) -> Result<Self> {
        if let Some(own) = store::load(&record_path(paths, workspace))? {
            return Ok(own);
        }
        let repository = Checkout::at(workspace)
            .filter(Checkout::is_linked)
            .map(|checkout| checkout.common_dir);
        let mut launched = IndexSet::new();
        for directory in workspace
            .ancestors()
            .skip(1)
            .chain(repository.iter().flat_map(|git_dir| git_dir.ancestors()))
        {
            let outer: Self = store::load(&record_path(paths, directory))?.unwrap_or_default();
            launched.extend(outer.configs().map(String::from));
        }
        Ok(Self {
            launched: launched.into_iter().collect(),
            ..Self::default()
        })
    }

    /// Each `.scc.yaml` whose restrictions hold, oldest first.
    pub fn configs(&self) -> impl Iterator<Item = &str> {
        self.approved
            .config
            .iter()
            .chain(&self.launched)
            .map(String::as_str)
    }

    /// [`Self::configs`] and then `config`, or nothing if it is among them already.
    pub(super) fn configs_with_new(&self, config: &str) -> Vec<String> {
        if self.configs().any(|earlier| earlier == config) {
            return Vec::new();
        }
        self.configs().chain([config]).map(String::from).collect()
    }

    fn revoked(&self) -> Self {
        Self {
            approved: ProjectFiles::default(),
            launched: self.configs().map(String::from).collect(),
        }
    }
}

fn record_path(paths: &Paths, workspace: &Path) -> PathBuf {
    paths.workspace_state(workspace).join(RECORD_FILE)
}

/// Withdraws the approval. The restrictions that were approved stay.
pub fn revoke(paths: &Paths, workspace: &Path) -> Result<()> {
    replace(paths, workspace, Record::read(paths, workspace)?.revoked())
}

/// Like [`revoke`], in every workspace.
pub fn revoke_everywhere(paths: &Paths) -> Result<()> {
    let mut records = paths
        .workspace_states()
        .map(|state| state.join(RECORD_FILE))
        .filter(|path| path.exists());
    records.try_for_each(|path| {
        store::update(&path, |record: &mut Record| {
            *record = record.revoked();
            Ok(())
        })
    })
}

/// Gives a new worktree the approvals, and the restrictions, of the checkout that it came from.
pub fn inherit(paths: &Paths, from: &Path, to: &Path) -> Result<()> {
    replace(paths, to, Record::read(paths, from)?)
}

pub(super) fn replace(paths: &Paths, workspace: &Path, new: Record) -> Result<()> {
    store::update(&record_path(paths, workspace), |record| {
        *record = new;
        Ok(())
    })
}

/// Notes that an agent is about to get the chance to change the `.scc.yaml` that has had these
/// texts.
pub(super) fn note_launch(paths: &Paths, workspace: &Path, configs: &[String]) -> Result<()> {
    if configs.is_empty() {
        return Ok(());
    }
    store::update(&record_path(paths, workspace), |record: &mut Record| {
        for text in configs {
            if record.configs().all(|earlier| earlier != text) {
                record.launched.push(text.to_owned());
            }
        }
        Ok(())
    })
}
