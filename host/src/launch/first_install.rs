//! Sandboxes that hold a copy of a project's manifests and nothing else of it: no code, no agent
//! and no key.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::Timestamp;
use scc_base::error::Result;
use scc_base::store::Paths;
use scc_config::{EffectiveConfig, Environment};
use scc_protocol::policy::HostPattern;
use scc_sandbox::{Container, Engine, Execution, HOME, Tool};

use super::interrupts::Interrupts;
use super::utility_sandbox::{empty_plan, run};
use crate::environment::{self, setup, toolchains};
use crate::network;
use crate::project::{self, Needs, ProjectTree};

/// Variables that switch package managers' retries off, since a refused host would be refused
/// again.
const NO_RETRIES: [&str; 6] = [
    "BUNDLE_RETRY",
    "CARGO_NET_RETRY",
    "PIP_RETRIES",
    "UV_HTTP_RETRIES",
    "YARN_HTTP_RETRY",
    "npm_config_fetch_retries",
];

pub struct FirstInstall<'a> {
    paths: &'a Paths,
    /// A tar archive.
    manifests: Vec<u8>,
    /// The mirrors' addresses. The install runs the project's code, so it gets no other variable of
    /// the host's.
    mirror_variables: BTreeSet<&'static str>,
}

/// What came of one command.
pub struct Attempt<T> {
    pub outcome: Result<T>,
    /// Each host that was refused, and the port that was asked for.
    pub denied: BTreeSet<(HostPattern, u16)>,
}

impl<'a> FirstInstall<'a> {
    pub fn new(
        paths: &'a Paths,
        config: &EffectiveConfig,
        tree: &ProjectTree,
        needs: &Needs,
    ) -> Result<Self> {
        let manifests =
            project::copy_of_manifests(tree, &environment::masked_paths(paths, config)?)?;
        Ok(Self {
            paths,
            manifests,
            mirror_variables: needs.variables.clone(),
        })
    }

    /// What a shell command prints.
    pub fn ask(&self, config: &EffectiveConfig, query: &str) -> Result<Attempt<Vec<u8>>> {
        self.attempt(
            config,
            &config.environment,
            query,
            async |container, execution| container.output_of(execution, &[]).await,
        )
    }

    /// Like [`Self::ask`], with only the programs of the project's image.
    pub fn ask_image(&self, config: &EffectiveConfig, query: &str) -> Result<Attempt<Vec<u8>>> {
        let software = Environment {
            toolchains: Vec::new(),
            ..config.environment.clone()
        };
        self.attempt(config, &software, query, async |container, execution| {
            container.output_of(execution, &[]).await
        })
    }

    pub fn download(
        &self,
        config: &EffectiveConfig,
        command: &str,
        title: &str,
    ) -> Result<Attempt<()>> {
        self.attempt(
            config,
            &config.environment,
            command,
            async |container, execution| container.run_with_progress(execution, title).await,
        )
    }

    fn attempt<T>(
        &self,
        config: &EffectiveConfig,
        software: &Environment,
        command: &str,
        work: impl AsyncFnOnce(&Container, Execution) -> Result<T>,
    ) -> Result<Attempt<T>> {
        let mut plan = empty_plan(self.paths, config, config.guard_policy(), "first-install");
        plan.limits = environment::limits(&config.sandbox);
        environment::add_software(&mut plan, software)?;
        let directory = format!("{HOME}/project");
        let mut variables = plan.passed_environment();
        variables.retain(|name, _| self.mirror_variables.contains(name.as_str()));
        variables.extend(NO_RETRIES.map(|name| (name.to_owned(), "0".to_owned())));
        let execution = setup::shell_command(command, Path::new(&directory), variables);

        let started_at = Timestamp::now() - jiff::SignedDuration::from_secs(1);
        let (session, outcome) = run(self.paths, plan, async |container| {
            let unpack = r#"mkdir "$1" && tar --extract --no-same-owner --touch --directory "$1""#;
            container
                .output(&["sh", "-c", unpack, "unpack", &directory], &self.manifests)
                .await?;
            Ok((
                container.name().to_owned(),
                work(container, execution).await,
            ))
        })?;
        Ok(Attempt {
            outcome,
            denied: network::denied_in_session(self.paths, &session, started_at)?,
        })
    }
}

/// Gets the toolchains now, so that one which cannot be had is known before a launch needs it.
pub fn fetch_toolchains(config: &EffectiveConfig) -> Result<()> {
    let tools = toolchains::tools(&config.environment)?;
    if tools.is_empty() {
        return Ok(());
    }
    let sources = environment::image_sources(&config.environment);
    scc_sandbox::block_on(async {
        let fetch = async { Tool::ensure_all(&Engine::connect().await?, &tools, &sources).await };
        Interrupts::catch()?.or_cancel(fetch).await
    })
}
