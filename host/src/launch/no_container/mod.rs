//! A session with no container: the host's own agent, under the hook, the exec gate and
//! checkpoints.

#[cfg(target_os = "linux")]
mod backend;
mod plan;
#[cfg(target_os = "linux")]
mod session_files;
#[cfg(target_os = "linux")]
mod write_protection;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

pub use plan::NoContainerPlan;

use scc_base::error::{Error, Kind, Result};
use scc_base::store::{Paths, short_digest};
use scc_base::workspace::Workspace;
use scc_config::{EffectiveConfig, Provider};
use scc_sandbox::Streams;

use super::agent::AgentTask;
use super::session::Outcome;
use crate::agent::{self, Place};

pub struct NoContainerLaunch {
    paths: Paths,
    workspace: Workspace,
    config: EffectiveConfig,
    task: AgentTask,
    pub plan: NoContainerPlan,
}

/// Fails if policy, or this machine, does not let the agent run with no container.
pub fn require_no_container_possible(config: &EffectiveConfig, provider: Provider) -> Result<()> {
    config.require_no_container_allowed()?;
    config.require_provider(provider)?;
    if cfg!(not(target_os = "linux")) {
        return Err(Error::new(
            Kind::Prerequisite,
            "running with no container needs Linux, for its exec gate",
        )
        .hint("use a sandbox, or add the hook to your own agent with `scc guard install`"));
    }
    let is_program = |path: PathBuf| {
        path.metadata()
            .is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    if std::env::split_paths(&search_path)
        .any(|directory| is_program(directory.join(provider.id())))
    {
        return Ok(());
    }
    Err(
        Error::new(Kind::General, format!("`{provider}` is not on `PATH`")).hint(format!(
            "install {} and log in to it",
            agent::of(provider).profile().title
        )),
    )
}

/// The paths that the agent may not write. Links in the configuration directory are included, since
/// a dotfiles manager keeps the real files elsewhere.
fn protected(paths: &Paths) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(&paths.config)
        .into_iter()
        .flatten()
        .flatten();
    let links = entries
        .map(|entry| entry.path())
        .filter(|path| path.is_symlink());
    [paths.config.clone(), paths.state.clone()]
        .into_iter()
        .chain(links)
        .collect()
}

impl NoContainerLaunch {
    /// `config` is one that was loaded with `no_container`.
    pub fn prepare(
        paths: &Paths,
        workspace: Workspace,
        config: EffectiveConfig,
        mut task: AgentTask,
    ) -> Result<Self> {
        let provider = task.launched.provider;
        require_no_container_possible(&config, provider)?;
        task.launched.no_container = true;

        let name = format!(
            "scc-host-{}",
            short_digest(format!("{} {}", std::process::id(), jiff::Timestamp::now()))
        );
        let directory = paths.state.join("no-container").join(&name);
        let guard = directory.join("scc-guard");
        let commands = task.commands(
            paths,
            &config,
            workspace.entry(),
            Place::Host {
                guard: &guard,
                directory: &directory,
            },
        )?;
        let plan = NoContainerPlan {
            no_container: true,
            provider_id: provider,
            workspace_root: workspace.root().to_owned(),
            entry_dir: workspace.entry().to_owned(),
            handoff: task.handoff_plan(&config, &commands),
            command: commands.first,
            policy: config.guard_policy(),
            protected: protected(paths),
            files: commands.files,
            name,
            directory,
            guard,
        };
        Ok(Self {
            paths: paths.clone(),
            workspace,
            config,
            task,
            plan,
        })
    }

    #[cfg(target_os = "linux")]
    pub fn run(self, streams: Streams) -> Result<Outcome> {
        use super::interrupts::Interrupts;
        use super::session::Session;

        let Self {
            paths,
            workspace,
            config,
            task,
            plan,
        } = &self;
        let provider = plan.provider_id;
        scc_base::output::warn(
            "there is no isolation: the agent can read your files, use your credentials and reach your network",
        );
        if !config.environment.masked_paths.is_empty() {
            scc_base::output::warn(
                "`environment.masked_paths` needs a sandbox, so the agent can read those paths",
            );
        }
        // While it is held, a remote that is added here does not count as the developer's.
        let _remotes = crate::remote::Session::begin_on_host(paths, workspace.root())?;
        scc_sandbox::block_on(async {
            let mut interrupts = Interrupts::catch()?;
            let session = Session {
                paths,
                workspace,
                config,
                provider,
                agent: Some(task),
                title: provider.id(),
            };
            session
                .run(backend::OnHost::new(paths, plan, streams)?, &mut interrupts)
                .await
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn run(self, _streams: Streams) -> Result<Outcome> {
        unreachable!("`prepare` refuses on other systems")
    }
}
