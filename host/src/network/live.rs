//! Brings a change of the developer's hosts to the sandboxes that are running.
//!
//! The command leaves a file named after the sandbox. Its session resolves the configuration
//! again, under the team and flags that it started with, and then removes the file. If it
//! cannot follow, it first leaves the reason beside it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{self, Paths};
use scc_config::trust::{ProjectFiles, Record};
use scc_config::{EffectiveConfig, Layer, LoadOptions};
use scc_protocol::policy::HostPattern;
use scc_sandbox::Engine;
use tokio::time::sleep;

use crate::settings;

const POLL: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(60);

/// Asks the sandboxes of the workspace, or all of them, to apply the new hosts. Returns their names
/// once each has done so.
pub async fn announce(paths: &Paths, workspace: Option<&Path>) -> Result<Vec<String>> {
    // With no engine, nothing runs.
    let Ok(engine) = Engine::connect().await else {
        return Ok(Vec::new());
    };
    let running = async || -> Result<Vec<String>> {
        let all = scc_sandbox::running(&engine, paths).await?.into_iter();
        // A session with no workspace, such as a login, has the sandbox's home in its place.
        let sessions = all.filter(|it| it.workspace != Path::new(scc_sandbox::HOME));
        Ok(sessions
            .filter(|it| workspace.is_none_or(|only| it.workspace == only))
            .map(|it| it.name)
            .collect())
    };
    let told = running().await?;
    let request = format!(
        "{}-{}",
        std::process::id(),
        jiff::Timestamp::now().as_nanosecond()
    );
    let requests: Vec<(&String, PathBuf)> = told
        .iter()
        .map(|it| (it, inbox(paths, it).join(&request)))
        .collect();
    requests
        .iter()
        .try_for_each(|(_, path)| store::write_atomically(path, b""))?;

    let deadline = Instant::now() + TIMEOUT;
    for (sandbox, request) in requests {
        while request.exists() && running().await?.contains(sandbox) {
            if Instant::now() > deadline {
                return Err(Error::new(
                    Kind::General,
                    format!("the change is saved, but `{sandbox}` has not followed"),
                )
                .hint("see what its terminal says, or start it again"));
            }
            sleep(POLL).await;
        }
        if let Ok(reason) = std::fs::read_to_string(failure_file(&request)) {
            return Err(Error::new(
                Kind::General,
                format!("the change is saved, but `{sandbox}` cannot follow it"),
            )
            .cause(reason)
            .hint("correct that and run the command again, or start the session again"));
        }
    }
    Ok(told)
}

/// Hidden, so that it is not taken for a request.
fn failure_file(request: &Path) -> PathBuf {
    request.with_file_name(format!(
        ".{}.failed",
        request.file_name().unwrap_or_default().display()
    ))
}

fn inbox(paths: &Paths, sandbox: &str) -> PathBuf {
    paths.state.join("network-updates").join(sandbox)
}

/// A session's end of [`announce`].
pub struct Updates {
    paths: Paths,
    workspace: PathBuf,
    options: LoadOptions,
    /// The hosts of the provider and of the layers above the developer, as they were at the launch.
    fixed: Vec<HostPattern>,
    inbox: PathBuf,
    /// Each request is tried once, even if its file cannot be removed.
    tried: BTreeSet<PathBuf>,
}

impl Updates {
    /// `hosts` are all that the sandbox starts with.
    pub fn new(
        paths: &Paths,
        config: &EffectiveConfig,
        options: &LoadOptions,
        hosts: &[HostPattern],
        sandbox: &str,
    ) -> Self {
        let own: Vec<_> = developers_hosts(config).collect();
        let team = config.team_name().map(String::from);
        // Under a pin, a cached copy of the policy may not count.
        let offline = options.offline || !options.pin.is_set();
        Self {
            paths: paths.clone(),
            workspace: config.workspace.clone(),
            options: LoadOptions {
                team,
                offline,
                network: None,
                ..options.clone()
            },
            fixed: hosts
                .iter()
                .filter(|host| !own.contains(host))
                .cloned()
                .collect(),
            inbox: inbox(paths, sandbox),
            tried: BTreeSet::new(),
        }
    }

    /// Waits for a change, and has `apply` put the new list of hosts in force.
    pub async fn follow(
        &mut self,
        apply: impl AsyncFnOnce(Vec<HostPattern>) -> Result<()>,
    ) -> Result<()> {
        let mut requests = Vec::new();
        while requests.is_empty() {
            sleep(POLL).await;
            let entries = std::fs::read_dir(&self.inbox)
                .into_iter()
                .flatten()
                .flatten();
            let visible = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
            requests.extend(
                visible
                    .map(|it| it.path())
                    .filter(|path| self.tried.insert(path.clone())),
            );
        }
        let outcome = async { apply(self.hosts_now()?).await }.await;
        for request in &requests {
            if let Err(error) = &outcome {
                store::write_atomically(&failure_file(request), error.to_string().as_bytes())?;
            }
            std::fs::remove_file(request).cannot("remove", request)?;
        }
        outcome
    }

    fn hosts_now(&self) -> Result<Vec<HostPattern>> {
        // The agent may have changed the project's file, so that is left as it was at the launch.
        let files = ProjectFiles::default();
        let record = Record::default();
        let config =
            settings::load_with(&self.paths, &self.workspace, &self.options, &files, &record)?;
        Ok(self
            .fixed
            .iter()
            .cloned()
            .chain(developers_hosts(&config))
            .collect())
    }
}

impl Drop for Updates {
    fn drop(&mut self) {
        // Most sessions never get one.
        let _ = std::fs::remove_dir_all(&self.inbox);
    }
}

fn developers_hosts(config: &EffectiveConfig) -> impl Iterator<Item = HostPattern> {
    config
        .allowed_hosts
        .iter()
        .filter(|host| host.source == Layer::User)
        .map(|host| host.value.clone())
}
