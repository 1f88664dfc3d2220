use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;
use scc_config::Provider;
use serde_json::json;

use super::launching::streams;
use super::provider::personal_config;
use super::scope::ScopeArgs;
use super::{Context, choices};
use crate::login::Login;
use crate::{agent, launch, session};

/// Log in to a provider, once for every workspace
#[derive(Args)]
pub struct LoginArgs {
    #[command(flatten)]
    provider: ProviderArg,
    /// Passed to the agent's own login command
    #[arg(last = true, value_name = "LOGIN_ARGS")]
    args: Vec<String>,
}

/// Forget a provider's login
#[derive(Args)]
pub struct LogoutArgs {
    #[command(flatten)]
    provider: ProviderArg,
}

#[derive(Args)]
struct ProviderArg {
    /// [default: the one that `scc start` would use here]
    #[arg(value_parser = choices::provider())]
    provider: Option<Provider>,
    #[arg(long = "provider", conflicts_with = "provider", hide = true, value_parser = choices::provider())]
    flag: Option<Provider>,
}

impl ProviderArg {
    fn resolve(&self, context: &Context) -> Result<Provider> {
        if let Some(provider) = self.provider.or(self.flag) {
            return Ok(provider);
        }
        let config = ScopeArgs::default().load(context)?;
        session::choose_provider(&context.paths, context.prompter, &config, None)
    }
}

pub fn run(args: &LoginArgs, context: &Context) -> Result<Report> {
    let provider = args.provider.resolve(context)?;
    launch::log_in(
        &context.paths,
        &personal_config(context)?,
        provider,
        &args.args,
        streams(context, true),
    )?;
    let login = Login::of(&context.paths, provider).state()?;
    let text = format!(
        "Logged in. {} will use this login in every workspace.",
        agent::of(provider).profile().title
    );
    Report::new(
        "Login",
        json!({ "provider": provider, "login": login }),
        text,
    )
}

pub fn log_out(args: &LogoutArgs, context: &Context) -> Result<Report> {
    let provider = args.provider.resolve(context)?;
    Login::of(&context.paths, provider).forget()?;
    let text = format!(
        "scc now holds no login for {}.",
        agent::of(provider).profile().title
    );
    Report::new("Logout", json!({ "provider": provider }), text)
}
