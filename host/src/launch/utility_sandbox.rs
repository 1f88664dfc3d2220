//! Short-lived sandboxes for `scc`'s own tasks: logging in, looking up and trying an agent's
//! version, and the checks of `scc doctor`.

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_base::workspace::Workspace;
use scc_config::format::Version;
use scc_config::{EffectiveConfig, Provider, SandboxLimits};
use scc_protocol::policy::{NetworkMode, Policy};
use scc_sandbox::{
    Container, Execution, HOME, Janitor, LaunchPlan, Limits, Mount, PlanDraft, Sandbox, Streams,
    User,
};

use super::interrupts::Interrupts;
use super::supervised::{ready_engine, start, stop};
use crate::agent::{self, Profile, Variables};
use crate::audit::{AuditLog, Trail};
use crate::environment;
use crate::login::{Login, LoginState};
use crate::supervisor::Services;

/// Runs the agent's own login, and keeps what it leaves. The host's own login is never read.
pub fn log_in(
    paths: &Paths,
    config: &EffectiveConfig,
    provider: Provider,
    arguments: &[String],
    streams: Streams,
) -> Result<()> {
    config.require_provider(provider)?;
    if config.network.value == NetworkMode::LockedDownWeb {
        return Err(Error::new(
            Kind::Governance,
            "cannot log in under the network policy `locked-down-web`",
        )
        .hint("run `scc config explain --field network` to see who set it"));
    }
    let profile = agent::of(provider).profile();
    let mut plan = empty_plan(paths, config, config.guard_policy(), "login");
    profile.mount(profile.tool(config), &mut plan);
    for host in profile.sign_in.hosts()? {
        plan.allow_host(host);
    }
    let execution = Execution {
        argv: profile.sign_in.command(arguments),
        directory: Some(HOME.to_owned()),
        environment: profile.sign_in_environment(),
    };
    let file = profile.state_path().join(profile.sign_in.file);
    let credentials = run(paths, plan, async |container| {
        match container.run(execution, streams).await? {
            Some(0) => Ok(container
                .output(&["cat", &file.to_string_lossy()], &[])
                .await
                .unwrap_or_default()),
            Some(130) => Err(Error::cancelled()),
            _ => Err(
                Error::new(Kind::General, format!("{} did not log in", profile.title)).hint(
                    format!(
                        "try again, or set `{}` instead",
                        profile.sign_in.key_variable
                    ),
                ),
            ),
        }
    })?;
    Login::of(paths, provider).save(&credentials)
}

/// Asks pip, by the route that image builds take, for the agent's newest release.
pub fn latest_version(
    paths: &Paths,
    config: &EffectiveConfig,
    provider: Provider,
) -> Result<Version> {
    let profile = agent::of(provider).profile();
    let mut policy = Policy::default();
    policy.network_mut().mode = NetworkMode::Open;
    let mut plan = empty_plan(paths, config, policy, "pip");
    plan.uplink = scc_sandbox::build_network().unwrap_or_else(|| "bridge".to_owned());
    let query = [
        "python3",
        "-m",
        "pip",
        "index",
        "versions",
        "--only-binary",
        ":all:",
        profile.package.wheel,
    ];
    let execution = Execution {
        environment: scc_sandbox::download_settings().into_iter().collect(),
        ..Execution::of(&query)
    };
    let failure = format!(
        "cannot find the newest version of `{}`",
        profile.package.wheel
    );
    let answer = run(paths, plan, async |container| {
        container.output_of(execution, &[]).await
    });
    let answer =
        String::from_utf8_lossy(&answer.map_err(|error| error.within(&failure))?).into_owned();
    // The first line is `NAME (VERSION)`.
    let version = answer
        .split(['(', ')'])
        .nth(1)
        .unwrap_or_default()
        .to_owned();
    Version::try_from(version).map_err(|problem| Error::new(Kind::General, failure).cause(problem))
}

/// Installs the agent at a version, and returns what the agent calls itself there.
pub fn try_version(
    paths: &Paths,
    config: &EffectiveConfig,
    provider: Provider,
    version: &Version,
) -> Result<String> {
    let mut policy = Policy::default();
    policy.network_mut().mode = NetworkMode::LockedDownWeb;
    let mut plan = empty_plan(paths, config, policy, provider.id());
    let profile = agent::of(provider).profile();
    profile.mount(profile.tool_at(Some(version.as_str())), &mut plan);
    let answer = run(paths, plan, async |container| {
        container.output(&[provider.id(), "--version"], &[]).await
    })?;
    Ok(String::from_utf8_lossy(&answer).trim().to_owned())
}

/// Runs a command of scc's own under the configuration's policy and image. It may read the
/// workspace.
pub fn probe(
    paths: &Paths,
    workspace: Option<&Workspace>,
    config: &EffectiveConfig,
    argv: &[&str],
) -> Result<Vec<u8>> {
    let mut plan = empty_plan(paths, config, config.guard_policy(), "doctor");
    environment::add_software(&mut plan, &config.environment)?;
    if let Some(workspace) = workspace {
        plan.user = User::for_workspace(workspace.root())?;
        plan.mounts.push(Mount::read_only(workspace.root()));
    }
    // The refusal that `scc doctor` provokes must not reach the audit log, where a security team
    // would look into it.
    let scratch = tempfile::tempdir().describe("cannot create a temporary directory")?;
    let unaudited = Paths {
        config: scratch.path().to_owned(),
        ..paths.clone()
    };
    run(&unaudited, plan, async |container| {
        container.output(argv, &[]).await
    })
}

/// A draft with no workspace, on the images that the organisation prescribes.
pub(super) fn empty_plan(
    paths: &Paths,
    config: &EffectiveConfig,
    mut policy: Policy,
    title: &str,
) -> PlanDraft {
    let limits = Limits {
        memory_mb: SandboxLimits::DEFAULT_MEMORY_MB,
        processes: SandboxLimits::DEFAULT_MAX_PROCESSES,
    };
    policy.set_workspace(Some(HOME.into()));
    let mut plan = PlanDraft::without_workspace(paths, policy, limits);
    plan.image_sources.prebuilt = environment::image_sources(&config.environment).prebuilt;
    plan.title = title.to_owned();
    scc_sandbox::share_host_certificates(&mut plan);
    plan
}

pub(super) fn run<T>(
    paths: &Paths,
    draft: PlanDraft,
    work: impl AsyncFnOnce(&Container) -> Result<T>,
) -> Result<T> {
    let plan = LaunchPlan::new(draft);
    scc_sandbox::block_on(async {
        let mut interrupts = Interrupts::catch()?;
        let (engine, fitted) = ready_engine(&plan, &mut interrupts).await?;

        let _janitor = Janitor::spawn(&engine)?;
        let mut sandbox = Sandbox::reserve(&engine)?;
        let container = sandbox.container().clone();
        let trail = Trail::start(AuditLog::new(paths), container.name(), &plan.workspace_root);
        let supervisor = interrupts
            .or_cancel_after(start(
                &fitted,
                &[],
                &mut sandbox,
                &trail,
                Services::default(),
            ))
            .await?;
        let outcome = interrupts.or_cancel(work(&container)).await;
        stop(supervisor, &container).await;
        sandbox.close(outcome.is_ok()).await;
        let audit = trail.finish();
        if outcome.is_err() {
            audit.lines().iter().for_each(output::note);
        }
        outcome
    })
}

/// Before a launch with neither a key nor a login: logs in if `may_log_in`, and otherwise says how
/// to.
pub fn ensure_access(
    paths: &Paths,
    config: &EffectiveConfig,
    provider: Provider,
    may_log_in: bool,
) -> Result<()> {
    let agent = agent::of(provider);
    let has_login = matches!(
        Login::of(paths, provider).state()?,
        LoginState::Account | LoginState::ApiKey
    );
    if has_login
        || agent.has_key(&Variables::of_this_process())
        || config.network.value == NetworkMode::LockedDownWeb
    {
        return Ok(());
    }
    let Profile { title, sign_in, .. } = agent.profile();
    if may_log_in {
        output::note(format!(
            "{title} is not logged in; one login serves every workspace"
        ));
        return log_in(paths, config, provider, &[], Streams::detect(true));
    }
    output::warn(format!(
        "{title} is not logged in; run `scc login {provider}`, or set `{}`",
        sign_in.key_variable
    ));
    Ok(())
}
