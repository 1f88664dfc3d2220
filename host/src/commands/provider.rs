use clap::{Args, Subcommand};
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Prompter, Report};
use scc_config::format::Version;
use scc_config::{EffectiveConfig, Layer, LoadOptions, Provider, ProviderChoice};
use serde::Serialize;
use serde_json::{Value, json};

use super::scope::ScopeArgs;
use super::{Context, choices};
use crate::agent::{self, Variables};
use crate::launch;
use crate::login::{Login, LoginState};
use crate::session::{self, History};
use crate::settings;

/// Choose the agent and its version
#[derive(Args)]
pub struct ProviderArgs {
    #[command(subcommand)]
    command: Option<ProviderCommand>,
}

#[derive(Subcommand)]
enum ProviderCommand {
    /// Show the agent that starts here, and each agent's version and login
    Show,
    /// Set the agent that starts, in every workspace
    Set {
        /// An agent, or `ask` to be asked each time
        #[arg(value_parser = choices::provider_choice())]
        choice: ProviderChoice,
    },
    /// Install an agent's newest version, and pin it
    Update {
        /// The agent [default: the one that `scc start` would use here]
        #[arg(value_parser = choices::provider())]
        provider: Option<Provider>,
    },
    /// Install one version of an agent's wheel, and pin it
    Pin {
        /// The agent
        #[arg(value_parser = choices::provider())]
        provider: Provider,
        /// The version of its wheel
        #[arg(value_parser = |text: &str| Version::try_from(text.to_owned()))]
        version: Version,
    },
    /// Go back to the version that scc is tested with
    Unpin {
        /// The agent
        #[arg(value_parser = choices::provider())]
        provider: Provider,
    },
}

#[derive(Serialize)]
struct Status {
    id: Provider,
    allowed: bool,
    package: &'static str,
    version: String,
    version_source: String,
    login: LoginState,
    key_in_environment: bool,
}

pub fn run(args: ProviderArgs, context: &Context) -> Result<Report> {
    match args.command.unwrap_or(ProviderCommand::Show) {
        ProviderCommand::Show => show(context),
        ProviderCommand::Set { choice } => set(context, choice),
        ProviderCommand::Update { provider } => {
            let provider = session::choose_provider(
                &context.paths,
                context.prompter,
                &ScopeArgs::default().load(context)?,
                provider,
            )?;
            let config = personal_config(context)?;
            require_own_pin(&config, provider)?;
            pin(
                context,
                &config,
                provider,
                &launch::latest_version(&context.paths, &config, provider)?,
            )
        }
        ProviderCommand::Pin { provider, version } => {
            let config = personal_config(context)?;
            require_own_pin(&config, provider)?;
            pin(context, &config, provider, &version)
        }
        ProviderCommand::Unpin { provider } => unpin(context, provider),
    }
}

/// The settings that no project has a say in.
pub fn personal_config(context: &Context) -> Result<EffectiveConfig> {
    settings::load(
        &context.paths,
        &context.paths.config,
        &LoadOptions::default(),
    )
}

fn show(context: &Context) -> Result<Report> {
    let config = ScopeArgs::default().load(context)?;
    let current =
        session::choose_provider(&context.paths, Prompter::new(false), &config, None).ok();
    let providers = Provider::ALL
        .into_iter()
        .map(|provider| status(context, &config, provider))
        .collect::<Result<Vec<_>>>()?;

    let heading = match (config.selected_provider, current) {
        (Some(ProviderChoice::Ask), _) => "ask",
        (_, current) => current.map_or("none is allowed", Provider::id),
    };
    let rows = providers.iter().map(|status| {
        let access = match status.login {
            _ if !status.allowed => "not allowed",
            _ if status.key_in_environment => "key in the environment",
            LoginState::Account | LoginState::ApiKey => "logged in",
            LoginState::Ended => "login has ended",
            LoginState::None => "not logged in",
        };
        [
            status.id.to_string(),
            format!("{} {}", status.package, status.version),
            status.version_source.clone(),
            access.to_owned(),
        ]
    });
    let text = format!(
        "Provider: {heading}\n\n{}",
        output::table(["AGENT", "VERSION", "SET BY", "ACCESS"], rows)
    );
    Report::new(
        "ProviderShow",
        json!({ "selected": config.selected_provider, "current": current, "providers": providers }),
        text,
    )
}

fn status(context: &Context, config: &EffectiveConfig, provider: Provider) -> Result<Status> {
    let agent = agent::of(provider);
    let package = &agent.profile().package;
    Ok(Status {
        id: provider,
        allowed: config.require_provider(provider).is_ok(),
        package: package.wheel,
        version: config
            .agent_version(provider)
            .unwrap_or(package.tested_version)
            .to_owned(),
        version_source: version_source(config, provider).to_string(),
        login: Login::of(&context.paths, provider).state()?,
        key_in_environment: agent.has_key(&Variables::of_this_process()),
    })
}

fn version_source(config: &EffectiveConfig, provider: Provider) -> Layer {
    config
        .agent_versions
        .get(&provider)
        .map_or(Layer::BuiltIn, |version| version.source.clone())
}

fn set(context: &Context, choice: ProviderChoice) -> Result<Report> {
    if let Some(provider) = choice.provider() {
        personal_config(context)?.require_provider(provider)?;
    }
    scc_config::user::set(&context.paths, "selected_provider", json!(choice))?;
    History::new(&context.paths).forget_providers()?;
    let text = match choice.provider() {
        Some(provider) => format!("scc will start {}.", agent::of(provider).profile().title),
        None => "scc will ask which agent to start.".to_owned(),
    };
    Report::new("ProviderSet", json!({ "selected": choice }), text)
}

/// Fails if a pin of the user's would be overruled everywhere.
fn require_own_pin(config: &EffectiveConfig, provider: Provider) -> Result<()> {
    config.require_provider(provider)?;
    match version_source(config, provider) {
        Layer::BuiltIn | Layer::User => Ok(()),
        layer => Err(Error::new(
            Kind::Governance,
            format!("the version of `{provider}` is pinned by {layer}"),
        )
        .hint(format!(
            "ask for a change to `agent_versions.{provider}` there"
        ))),
    }
}

/// The pin changes only once the version has been built and has run.
fn pin(
    context: &Context,
    config: &EffectiveConfig,
    provider: Provider,
    version: &Version,
) -> Result<Report> {
    let installed = launch::try_version(&context.paths, config, provider, version)?;
    scc_config::user::set(
        &context.paths,
        &format!("defaults.agent_versions.{provider}"),
        version.as_str().into(),
    )?;
    let text = format!("Pinned {provider} to {}: {installed}.", version.as_str());
    Report::new(
        "ProviderVersion",
        json!({ "provider": provider, "version": version, "installed": installed }),
        text,
    )
}

fn unpin(context: &Context, provider: Provider) -> Result<Report> {
    scc_config::user::update(&context.paths, |content| {
        if let Some(pins) = content
            .pointer_mut("/defaults/agent_versions")
            .and_then(Value::as_object_mut)
        {
            pins.remove(provider.id());
        }
        Ok(())
    })?;
    let Status {
        version,
        version_source,
        ..
    } = status(context, &ScopeArgs::default().load(context)?, provider)?;
    let text = format!("{provider} is at {version} ({version_source}).");
    Report::new(
        "ProviderVersion",
        json!({ "provider": provider, "version": version }),
        text,
    )
}
