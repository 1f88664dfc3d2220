mod install;
mod path;

use clap::{Args, Subcommand};
use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;

/// Use the command guard outside a sandbox
#[derive(Args)]
pub struct GuardArgs {
    #[command(subcommand)]
    command: GuardCommand,
}

#[derive(Subcommand)]
enum GuardCommand {
    /// Print the path of the static scc-guard that goes into images
    Path,
    Install(install::InstallArgs),
    Uninstall(install::UninstallArgs),
}

pub fn run(args: &GuardArgs, context: &Context) -> Result<Report> {
    match &args.command {
        GuardCommand::Path => path::run(context),
        GuardCommand::Install(args) => install::install(args, context),
        GuardCommand::Uninstall(args) => install::uninstall(args, context),
    }
}
