mod explain;
mod paths;
mod policy;
mod settings;
mod validate;

use clap::Subcommand;
use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;
use super::scope::ScopeArgs;

/// Explain, check and change the configuration
#[derive(Subcommand)]
#[command(defer = true)]
pub enum ConfigCommand {
    Explain(explain::ExplainArgs),
    Policy(policy::PolicyArgs),
    /// Check the project's .scc.yaml against the policy
    Validate(ScopeArgs),
    /// Print your own settings
    Show,
    /// Print one of your own settings
    Get {
        /// A dotted key, such as defaults.network_policy
        key: String,
    },
    /// Change one of your own settings
    Set {
        /// A dotted key, such as defaults.network_policy
        key: String,
        /// Text, or JSON for a list or an object
        value: String,
    },
    /// Remove one of your own settings
    Unset {
        /// A dotted key, such as defaults.network_policy
        key: String,
    },
    /// Open your own settings in $VISUAL or $EDITOR
    Edit,
    Paths(paths::PathsArgs),
}

pub fn run(command: ConfigCommand, context: &Context) -> Result<Report> {
    match command {
        ConfigCommand::Explain(args) => explain::run(&args, context),
        ConfigCommand::Policy(args) => policy::run(&args, context),
        ConfigCommand::Validate(scope) => validate::run(&scope, context),
        ConfigCommand::Show => settings::show(context),
        ConfigCommand::Get { key } => settings::get(&key, context),
        ConfigCommand::Set { key, value } => settings::set(&key, &value, context),
        ConfigCommand::Unset { key } => settings::unset(&key, context),
        ConfigCommand::Edit => settings::edit(context),
        ConfigCommand::Paths(args) => paths::run(&args, context),
    }
}
