mod bundle;
mod safety_audit;

use clap::{Args, Subcommand};
use scc_base::error::Result;
use scc_base::output::Report;

use super::Context;

/// Gather facts for whoever helps you
#[derive(Args)]
pub struct SupportArgs {
    #[command(subcommand)]
    command: SupportCommand,
}

#[derive(Subcommand)]
enum SupportCommand {
    Bundle(bundle::BundleArgs),
    SafetyAudit(safety_audit::SafetyAuditArgs),
}

pub fn run(args: &SupportArgs, context: &Context) -> Result<Report> {
    match &args.command {
        SupportCommand::Bundle(args) => bundle::run(args, context),
        SupportCommand::SafetyAudit(args) => safety_audit::run(args, context),
    }
}
