//! Guards a workspace's remotes for one session, from before the agent starts until it has stopped.

use std::path::{Path, PathBuf};

use scc_base::checkout::Checkout;
use scc_base::error::Result;
use scc_base::store::{Lock, Paths};
use scc_base::{git_config, output};
use scc_config::EffectiveConfig;
use scc_protocol::session::git_remote::VCS;
use scc_sandbox::{FILES_DIRECTORY, SandboxFile};

use super::known::Remote;
use super::rules::Rules;
use super::service::Service;
use super::settings::{self, git_directories};
use super::tracker::{Record, RemoteTracker};
use crate::audit::Trail;

/// Among a sandbox's files, it says which remotes go through the host.
const ROUTES: &str = "remotes.gitconfig";

/// Settings that switch signing off. The sandbox has no key, so every commit would fail in a
/// repository that asks for signatures.
const NO_SIGNING: [&str; 4] = [
    "commit.gpgSign",
    "tag.gpgSign",
    "tag.forceSignAnnotated",
    "push.gpgSign",
];

/// Settings for git in a sandbox, which must outrank the repository's.
pub fn sandbox_git_settings() -> Vec<(String, String)> {
    let no_signing = NO_SIGNING
        .iter()
        .map(|key| (key.to_string(), "false".to_owned()));
    no_signing
        .chain([(
            "include.path".to_owned(),
            format!("{FILES_DIRECTORY}/{ROUTES}"),
        )])
        .collect()
}

#[derive(Debug)]
pub struct Session {
    paths: Paths,
    /// The directories that the agent can write, and the locks that say so.
    exposed: Vec<(PathBuf, Lock)>,
    common_dir: PathBuf,
    /// The network remotes of the repository and of each submodule, by git directory.
    remotes: Vec<(PathBuf, Vec<Remote>)>,
}

impl Session {
    /// Notes the developer's remotes, and takes their secrets out of the workspace.
    pub fn begin(paths: &Paths, workspace: &Path) -> Result<Self> {
        Self::open(paths, workspace, true)
    }

    /// With no container, git reaches the remotes itself, and so their secrets stay where they are.
    pub fn begin_on_host(paths: &Paths, workspace: &Path) -> Result<Self> {
        Self::open(paths, workspace, false)
    }

    fn open(paths: &Paths, workspace: &Path, conceal_secrets: bool) -> Result<Self> {
        let checkout = Checkout::at(workspace);
        let outside = checkout
            .as_ref()
            .and_then(Checkout::outside_repository)
            .map(Path::to_owned);
        let common_dir =
            checkout.map_or_else(|| workspace.join(".git"), |checkout| checkout.common_dir);
        let tracker = RemoteTracker::open(paths)?;
        let mut remotes = Vec::new();
        for (git_dir, mut record) in reconcile_all(&tracker, &common_dir) {
            if conceal_secrets {
                tracker
                    .conceal_secrets(&git_dir, &mut record)
                    .map_err(|error| {
                        error.within("cannot keep the repository's credentials out of the sandbox")
                    })?;
            }
            let on_network = Remote::all_in(&record.approved, workspace)
                .into_iter()
                .filter(Remote::is_on_network);
            remotes.push((git_dir, on_network.collect()));
        }
        let expose = |directory: PathBuf| tracker.expose(&directory).map(|lock| (directory, lock));
        let exposed = outside
            .into_iter()
            .chain([workspace.to_owned()])
            .map(expose)
            .collect::<Result<_>>()?;
        Ok(Self {
            paths: paths.clone(),
            exposed,
            common_dir,
            remotes,
        })
    }

    /// `remote.<name>.vcs` sends a remote's transfers to our helper and leaves its URL as it is.
    /// Each repository has a file of its own, so that another one's `origin` is not affected.
    pub fn routing_files(&self) -> Vec<SandboxFile> {
        let mut files = Vec::new();
        let mut includes = Vec::new();
        for (git_dir, remotes) in self
            .remotes
            .iter()
            .filter(|(_, remotes)| !remotes.is_empty())
        {
            let name = format!("remotes-{}.gitconfig", files.len());
            let pattern = literal_pattern(git_dir);
            let patterns = [format!("{pattern}/worktrees/*"), pattern];
            includes.extend(
                patterns.map(|pattern| (format!("includeIf.gitdir:{pattern}.path"), name.clone())),
            );
            let routes = remotes
                .iter()
                .map(|remote| (format!("remote.{}.vcs", remote.name), VCS));
            files.push(SandboxFile::new(name, git_config::render(routes)));
        }
        files.push(SandboxFile::new(ROUTES, git_config::render(includes)));
        files
    }

    pub fn service(&self, config: &EffectiveConfig, session_id: &str, trail: &Trail) -> Service {
        Service {
            paths: self.paths.clone(),
            remotes: self
                .remotes
                .iter()
                .flat_map(|(_, remotes)| remotes.clone())
                .collect(),
            rules: Rules::of(config),
            trail: trail.clone(),
            labels: vec![
                ("session_id", session_id.into()),
                ("workspace_path", config.workspace.display().to_string()),
            ],
        }
    }

    /// Marks what changed during the session as untrusted, and puts the secrets back if this was
    /// the last session.
    fn end(&mut self) -> Result<()> {
        let tracker = RemoteTracker::open(&self.paths)?;
        for (directory, lock) in self.exposed.drain(..) {
            drop(lock);
            tracker.settle(&directory)?;
        }
        let mut records = reconcile_all(&tracker, &self.common_dir).into_iter();
        records.try_for_each(|(git_dir, mut record)| tracker.restore_secrets(&git_dir, &mut record))
    }
}

/// Drop it only once the sandbox has stopped. If this never runs, the next session makes up for it.
impl Drop for Session {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            output::warn(
                error
                    .within("cannot close the record of remotes")
                    .to_string(),
            );
        }
    }
}

/// A repository whose `config` cannot be read has no remotes, and does not hold up the others.
fn reconcile_all(tracker: &RemoteTracker, common_dir: &Path) -> Vec<(PathBuf, Record)> {
    let reconcile = |git_dir: PathBuf| {
        let unusable = |error| {
            output::warn(format!(
                "the remotes of `{}` are off: {error}",
                git_dir.display()
            ))
        };
        let (record, disowned) = tracker.reconcile(&git_dir).map_err(unusable).ok()?;
        for name in disowned.iter().filter_map(|key| settings::remote_of(key)) {
            if Remote::all_in(&record.seen, &git_dir)
                .iter()
                .any(|remote| remote.name == name && remote.is_on_network())
            {
                output::warn(format!(
                    "an agent may have set the URL of the remote `{name}`, so the host will not use it; \
                     review it with `scc remote trust`"
                ));
            }
        }
        Some((git_dir, record))
    };
    git_directories(common_dir)
        .into_iter()
        .filter(|git_dir| git_dir.join("config").exists())
        .filter_map(reconcile)
        .collect()
}

/// A `gitdir:` pattern that matches only this path.
fn literal_pattern(path: &Path) -> String {
    let escape = |c: char| "*?[\\".contains(c).then_some('\\').into_iter().chain([c]);
    path.to_string_lossy()
        .chars()
        .flat_map(escape)
        .map(|c| if c == '\n' { '?' } else { c })
        .collect()
}
