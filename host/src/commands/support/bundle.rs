use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;
use serde_json::json;

use crate::commands::Context;
use crate::commands::scope::ScopeArgs;
use crate::support_bundle::Bundle;

/// Pack versions, checks, settings and recent audit events for a bug report, with secrets redacted
#[derive(Args)]
pub struct BundleArgs {
    /// The archive to write [default: scc-support-TIME.tar.gz]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the paths of your home and workspace
    #[arg(long)]
    no_redact_paths: bool,
    #[command(flatten)]
    scope: ScopeArgs,
}

pub fn run(args: &BundleArgs, context: &Context) -> Result<Report> {
    let workspace = args.scope.workspace(context)?;
    let mut bundle = Bundle::gather(&context.paths, &workspace, &args.scope.options());
    if !args.no_redact_paths {
        bundle.hide_path(workspace.root(), "<workspace>");
        bundle.hide_path(&context.paths.home, "~");
    }
    let dated = || {
        format!(
            "scc-support-{}.tar.gz",
            jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S")
        )
        .into()
    };
    let path = args.output.clone().unwrap_or_else(dated);
    bundle.write(&path)?;
    let text = format!(
        "Wrote {}. It holds refused commands and host names: read it before you share it.",
        path.display()
    );
    Report::new(
        "SupportBundle",
        json!({ "path": path, "files": bundle.file_names() }),
        text,
    )
}
