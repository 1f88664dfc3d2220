//! Puts an agent into a plan, and looks after its conversations while it runs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_base::workspace::Workspace;
use scc_config::{EffectiveConfig, LoadOptions, Provider};
use scc_protocol::session::conversation::{self, Prompted};
use scc_protocol::session::{handoff, status_line};
use scc_sandbox::{Mount, PlanDraft};

use super::login_feed::login_in_use;
use super::prepare::Mode;
use crate::agent::{self, Agent, Commands, LOGIN_VARIABLE, Place, Request, Variables};
use crate::audit::Trail;
use crate::handoff::Author;
use crate::login::LoginState;
use crate::marketplace;
use crate::session::{History, Launched};
use crate::settings;
use crate::supervisor::Services;

#[derive(Clone, Debug)]
pub struct AgentTask {
    pub launched: Launched,
    pub conversation: Option<String>,
    pub arguments: Vec<String>,
    /// A hand-off is announced, and the conversation goes on.
    pub banner_only: bool,
}

/// Lets any command in the sandbox reach what the provider's agent could, with the same variables.
pub(super) fn allow_model(
    plan: &mut PlanDraft,
    paths: &Paths,
    config: &EffectiveConfig,
    provider: Provider,
) -> Result<()> {
    let uses_account = login_in_use(paths, provider)
        .map(|login| login.state())
        .transpose()?
        == Some(LoginState::Account);
    let variables = Variables::of_this_process();
    let task = AgentTask::new(config, provider);
    let request = task.request(paths, config, &config.workspace, Place::Sandbox, &variables);
    plan.passed_variables
        .extend(agent::of(provider).passed_variables(&request));
    for host in agent::of(provider).hosts(&variables, uses_account)? {
        if config
            .blocked_hosts
            .iter()
            .any(|blocked| blocked.value.covers(&host))
        {
            output::warn(format!(
                "`{host}` is blocked by policy, so the agent may not reach its model"
            ));
        }
        plan.allow_host(host);
    }
    Ok(())
}

impl AgentTask {
    /// A new conversation in the configuration's workspace.
    pub fn new(config: &EffectiveConfig, provider: Provider) -> Self {
        let team = config.team_name().map(String::from);
        let launched = Launched {
            workspace: config.workspace.clone(),
            provider,
            name: None,
            team,
            branch: None,
            no_container: false,
        };
        Self {
            launched,
            conversation: None,
            arguments: Vec::new(),
            banner_only: false,
        }
    }

    fn agent(&self) -> &'static dyn Agent {
        agent::of(self.launched.provider)
    }

    fn request<'a>(
        &'a self,
        paths: &'a Paths,
        config: &'a EffectiveConfig,
        directory: &'a Path,
        place: Place<'a>,
        variables: &'a Variables,
    ) -> Request<'a> {
        let arguments = &self.arguments[..];
        let conversation = self.conversation.as_deref();
        let workspace = &*self.launched.workspace;
        let home = &*paths.home;
        Request {
            config,
            workspace,
            directory,
            place,
            home,
            variables,
            arguments,
            conversation,
        }
    }

    pub(super) fn commands(
        &self,
        paths: &Paths,
        config: &EffectiveConfig,
        directory: &Path,
        place: Place,
    ) -> Result<Commands> {
        self.agent().commands(&self.request(
            paths,
            config,
            directory,
            place,
            &Variables::of_this_process(),
        ))
    }

    /// `None` if hand-off is switched off.
    pub(super) fn handoff_plan(
        &self,
        config: &EffectiveConfig,
        commands: &Commands,
    ) -> Option<handoff::Plan> {
        let is_automatic = config.handoff.automatic.value && !self.banner_only;
        config.handoff.enabled.value.then(|| handoff::Plan {
            threshold: config.handoff.threshold.value.into(),
            successor: if is_automatic {
                commands.successor.clone()
            } else {
                None
            },
            summariser: commands.summariser.clone(),
            headless: commands.headless,
            first_only: vec![LOGIN_VARIABLE.to_owned()],
        })
    }

    /// Returns how the agent in the sandbox hands off.
    pub(super) fn add_to(
        &self,
        plan: &mut PlanDraft,
        paths: &Paths,
        config: &EffectiveConfig,
        options: &LoadOptions,
        mode: Mode,
    ) -> Result<Option<handoff::Plan>> {
        let agent = self.agent();
        let profile = self.agent().profile();
        let workspace = &self.launched.workspace;
        let directory = plan.container_workdir.clone();
        let variables = Variables::of_this_process();
        let request = self.request(paths, config, &directory, Place::Sandbox, &variables);
        let mut commands = agent.commands(&request)?;
        for command in [&mut commands.first, &mut commands.summariser]
            .into_iter()
            .chain(&mut commands.successor)
        {
            *command = profile.in_sandbox(std::mem::take(command));
        }
        let handoff = self.handoff_plan(config, &commands);

        plan.title = profile.provider.id().to_owned();
        profile.mount(profile.tool(config), plan);
        plan.command = commands.first;
        plan.files.extend(commands.files);
        plan.environment.insert(
            status_line::NETWORK_VARIABLE.to_owned(),
            config.network.value.to_string(),
        );
        plan.environment.extend(agent.environment());
        plan.mounts.push(Mount::Volume {
            name: profile.state_volume(paths, workspace),
            target: profile.state_path(),
        });
        // A dry run fetches nothing.
        if mode == Mode::Run {
            let marketplaces = marketplace::prepare(paths, config, options.offline)?;
            plan.files
                .extend(agent::files(agent, &request, &marketplaces)?);
        }
        Ok(handoff)
    }

    /// Records each conversation that gets a prompt, and keeps the current one from being resumed
    /// twice.
    pub(super) fn serve(&self, paths: &Paths, services: &mut Services) -> Result<()> {
        let history = History::new(paths);
        let launched = self.launched.clone();
        history.remember_provider(&launched.workspace, launched.provider)?;
        let in_use = || {
            Error::new(Kind::Usage, "that session is running in another sandbox")
                .hint("see `scc list`")
        };
        let resumed = self
            .conversation
            .as_ref()
            .map(|id| history.claim(&launched, id)?.ok_or_else(in_use));
        let current = Mutex::new(resumed.transpose()?);
        services.add(
            conversation::SERVICE,
            move |Prompted {
                      conversation,
                      prompt,
                  }| {
                history.record(&launched, &conversation, &prompt)?;
                if let Some(claim) = history.claim(&launched, &conversation)? {
                    *current.lock().unwrap_or_else(PoisonError::into_inner) = Some(claim);
                }
                Ok(())
            },
        );
        Ok(())
    }

    pub(super) fn serve_handoffs(
        &self,
        paths: &Paths,
        config: &EffectiveConfig,
        workspace: &Workspace,
        trail: &Trail,
        services: &mut Services,
    ) {
        if config.handoff.enabled.value {
            let directory = workspace.entry().to_owned();
            let workspace = workspace.root().to_owned();
            let provider = self.launched.provider;
            let limits = settings::checkpoint_limits(config);
            Author {
                paths: paths.clone(),
                workspace,
                directory,
                provider,
                limits,
            }
            .serve(trail, services);
        }
    }
}

/// The command line and variables that run `command` under the guard's hand-off runner, if hand-off
/// is on.
pub(super) fn with_handoff_runner(
    guard: &str,
    command: &[String],
    plan: Option<&handoff::Plan>,
) -> Result<(Vec<String>, BTreeMap<String, String>)> {
    let Some(plan) = plan else {
        return Ok((command.to_vec(), BTreeMap::new()));
    };
    let plan = serde_json::to_string(plan).describe("cannot encode the plan for hand-offs")?;
    let argv = [&[guard, handoff::SUBCOMMAND].map(String::from), command].concat();
    Ok((argv, [(handoff::PLAN_VARIABLE.to_owned(), plan)].into()))
}
