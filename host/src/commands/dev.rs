use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, Subcommand};
use scc_base::error::Result;
use scc_base::output::Report;
use scc_base::workspace::Workspace;
use scc_config::{DevActionKind, LoadOptions, Provider};

use super::{Context, choices};
use crate::bridge::{Bridge, DEFAULT_OUTPUT_LIMIT};
use crate::settings;

/// Run, on the host, the named actions that the configuration allows
#[derive(Args)]
pub struct DevArgs {
    #[command(subcommand)]
    command: DevCommand,
}

#[derive(Subcommand)]
enum DevCommand {
    /// Run one of dev_environment.commands
    Run(ActionArgs),
    /// Run one of dev_environment.logs
    Logs(ActionArgs),
    /// Run one of dev_environment.health_checks
    Health(ActionArgs),
    /// List the allowed actions, and run nothing
    Status(ScopeArgs),
}

#[derive(Args)]
struct ActionArgs {
    /// The action's name in the configuration
    name: String,
    #[command(flatten)]
    scope: ScopeArgs,
    /// How much of the end of stdout, and of stderr, to keep
    #[arg(long, value_name = "N", default_value_t = DEFAULT_OUTPUT_LIMIT, value_parser = output_limit())]
    output_limit_bytes: usize,
}

#[derive(Args)]
struct ScopeArgs {
    /// A directory of the project [default: the current one]
    workspace: Option<PathBuf>,
    /// The team whose configuration applies
    #[arg(short, long)]
    team: Option<String>,
    /// The provider to name in the audit log
    #[arg(long, value_parser = choices::provider())]
    provider: Option<Provider>,
}

fn output_limit() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(0..=64 << 20)
}

pub fn run(args: &DevArgs, context: &Context) -> Result<Report> {
    let (kind, args) = match &args.command {
        DevCommand::Run(args) => (DevActionKind::Command, args),
        DevCommand::Logs(args) => (DevActionKind::Log, args),
        DevCommand::Health(args) => (DevActionKind::HealthCheck, args),
        DevCommand::Status(scope) => return scope.bridge(context)?.status(),
    };
    args.scope
        .bridge(context)?
        .run_for_developer(kind, &args.name, args.output_limit_bytes)
}

impl ScopeArgs {
    fn bridge(&self, context: &Context) -> Result<Bridge> {
        let workspace = Workspace::locate(&context.paths, self.workspace.as_deref())?;
        let options = LoadOptions {
            team: self.team.clone(),
            ..LoadOptions::default()
        };
        Ok(Bridge::new(
            &context.paths,
            settings::load(&context.paths, workspace.root(), &options)?,
            self.provider,
        ))
    }
}
