//! Puts an agent into a plan, and looks after its login and its conversations while it runs.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use scc_guard::session::conversation::{self, Prompted};

use crate::agent::{self, Agent, LOGIN_DIRECTORY, LOGIN_VARIABLE, Request, Variables};
use crate::audit::Services;
use crate::config::{EffectiveConfig, LoadOptions, Provider};
use crate::error::{Error, Kind, Result};
use crate::login::{Login, LoginState};
use crate::sandbox::{Container, LaunchPlan, Mount};
use crate::session::{History, Launched};
use crate::store::Paths;
use crate::{marketplace, output};

/// How soon a sandbox gets a token that another `scc` has renewed.
const LOGIN_POLL: Duration = Duration::from_secs(1);
const RENEWAL_RETRY: Duration = Duration::from_secs(30);
const REPLACE_FILE: &str = r#"umask 077 && cat >"$1.new" && mv -f "$1.new" "$1""#;

#[derive(Clone, Debug)]
pub struct AgentTask {
    pub launched: Launched,
    pub conversation: Option<String>,
    pub arguments: Vec<String>,
}

/// Lets any command in the sandbox reach what the provider's agent could, with the same variables.
pub(super) fn allow_model(
    plan: &mut LaunchPlan,
    paths: &Paths,
    config: &EffectiveConfig,
    provider: Provider,
) -> Result<()> {
    let uses_account =
        login_in_use(paths, provider).map(|login| login.state()).transpose()? == Some(LoginState::Account);
    let variables = Variables::of_this_process();
    let (workspace, home) = (&config.workspace, &paths.home);
    let request = Request { config, workspace, home, variables: &variables, arguments: &[], conversation: None };
    plan.passed_variables.extend(agent::of(provider).passed_variables(&request));
    for host in agent::of(provider).hosts(&variables, uses_account)? {
        if config.blocked_hosts.iter().any(|blocked| blocked.value.covers(&host)) {
            output::warn(format!("`{host}` is blocked by policy, so the agent may not reach its model"));
        }
        plan.allow_host(host);
    }
    Ok(())
}

/// A key in the environment outranks the login.
fn login_in_use(paths: &Paths, provider: Provider) -> Option<Login> {
    (!agent::of(provider).has_key(&Variables::of_this_process())).then(|| Login::of(paths, provider))
}

impl AgentTask {
    /// A new conversation in the configuration's workspace.
    pub fn new(config: &EffectiveConfig, provider: Provider) -> Self {
        let team = config.team_name().map(String::from);
        let launched = Launched { workspace: config.workspace.clone(), provider, name: None, team, branch: None };
        Self { launched, conversation: None, arguments: Vec::new() }
    }

    fn agent(&self) -> &'static dyn Agent {
        agent::of(self.launched.provider)
    }

    pub(super) fn add_to(
        &self,
        plan: &mut LaunchPlan,
        paths: &Paths,
        config: &EffectiveConfig,
        options: &LoadOptions,
    ) -> Result<()> {
        let (agent, profile) = (self.agent(), self.agent().profile());
        let workspace = &self.launched.workspace;
        let request = Request {
            config,
            workspace,
            home: &paths.home,
            variables: &Variables::of_this_process(),
            arguments: &self.arguments,
            conversation: self.conversation.as_deref(),
        };
        plan.title = profile.provider.id().to_owned();
        plan.layers.push(profile.layer(config.agent_version(profile.provider)));
        plan.command = profile.in_sandbox(agent.command(&request));
        plan.environment.extend(agent.environment());
        plan.mounts.push(Mount::Volume { name: profile.state_volume(paths, workspace), target: profile.state_path() });
        // A dry run fetches nothing.
        if options.launching {
            let marketplaces = marketplace::prepare(paths, config, options.offline)?;
            plan.files.extend(agent::files(agent, &request, &marketplaces)?);
        }
        Ok(())
    }

    /// Records each conversation that gets a prompt, and keeps the current one from being resumed twice.
    pub(super) fn serve(&self, paths: &Paths, services: &mut Services) -> Result<()> {
        let (history, launched) = (History::new(paths), self.launched.clone());
        history.remember_provider(&launched.workspace, launched.provider)?;
        let in_use = || Error::new(Kind::Usage, "that session is running in another sandbox").hint("see `scc list`");
        let resumed = self.conversation.as_ref().map(|id| history.claim(&launched, id)?.ok_or_else(in_use));
        let current = Mutex::new(resumed.transpose()?);
        services.add(conversation::SERVICE, move |Prompted { conversation, prompt }| {
            history.record(&launched, &conversation, &prompt)?;
            if let Some(claim) = history.claim(&launched, &conversation)? {
                *current.lock().unwrap_or_else(PoisonError::into_inner) = Some(claim);
            }
            Ok(())
        });
        Ok(())
    }

    /// `None` when the agent has a key, or no login.
    pub(super) fn login(&self, paths: &Paths) -> Result<Option<LoginFeed>> {
        let Some(login) = login_in_use(paths, self.launched.provider) else { return Ok(None) };
        if let Err(error) = login.renew_if_due() {
            warn(&error);
        }
        let path = format!("{LOGIN_DIRECTORY}/{}", self.agent().profile().sign_in.file);
        Ok(login.for_sandbox()?.map(|delivered| LoginFeed {
            login: Arc::new(Mutex::new(Some(login))),
            path,
            delivered,
        }))
    }
}

/// Keeps one sandbox supplied with the current access token.
pub(super) struct LoginFeed {
    /// Locked during a renewal, and empty once the feed has ended.
    login: Arc<Mutex<Option<Login>>>,
    path: String,
    delivered: String,
}

impl LoginFeed {
    /// The first token goes to the agent's start script.
    pub fn variable(&self) -> (String, String) {
        (LOGIN_VARIABLE.to_owned(), self.delivered.clone())
    }

    pub async fn run(feed: Option<Self>, container: &Container) -> Infallible {
        let Some(mut feed) = feed else { return std::future::pending().await };
        let mut pause = LOGIN_POLL;
        loop {
            tokio::time::sleep(pause).await;
            pause = match feed.deliver(container).await {
                Ok(()) => LOGIN_POLL,
                Err(error) => {
                    warn(&error);
                    RENEWAL_RETRY
                }
            };
        }
    }

    async fn deliver(&mut self, container: &Container) -> Result<()> {
        let login = self.login.clone();
        let current =
            tokio::task::spawn_blocking(move || match &*login.lock().unwrap_or_else(PoisonError::into_inner) {
                Some(login) => login.renew_if_due().and_then(|()| login.for_sandbox()),
                None => Ok(None),
            });
        let current =
            current.await.map_err(|error| Error::new(Kind::General, "cannot renew the login").cause(error))??;
        // After `scc logout`, the sandbox loses its token too.
        let current = current.unwrap_or_else(|| "{}".to_owned());
        if current != self.delivered {
            container.output(&["/bin/sh", "-c", REPLACE_FILE, "sh", &self.path], current.as_bytes()).await?;
            self.delivered = current;
        }
        Ok(())
    }
}

/// Waits for a renewal that is under way. An exit in its middle would spend the refresh token and
/// lose the new one.
impl Drop for LoginFeed {
    fn drop(&mut self) {
        self.login.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

fn warn(error: &Error) {
    output::warn(error.hints.iter().fold(error.to_string(), |text, hint| format!("{text}; {hint}")));
}
