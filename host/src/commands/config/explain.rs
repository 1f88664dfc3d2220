use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Format, Report};
use scc_config::explain::Explanation;

use crate::commands::Context;
use crate::commands::scope::ScopeArgs;

/// Show each setting in force, who set it, and what was refused and why
#[derive(Args)]
pub struct ExplainArgs {
    /// Show one part: plugins, mcp_servers, network, safety_net, session, dev_environment, blocked, denied,
    /// exceptions, or any other setting
    #[arg(long)]
    field: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
}

pub fn run(args: &ExplainArgs, context: &Context) -> Result<Report> {
    let config = args.scope.load(context)?;
    let explanation = Explanation::new(&config, args.field.as_deref())?;
    let text = if context.format == Format::Text {
        explanation.text()
    } else {
        String::new()
    };
    Report::new("ConfigExplain", &explanation, text)
}
