use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Context;
use crate::config::format::PROJECT_FILE;
use crate::config::templates;
use crate::error::Result;
use crate::output::Report;
use crate::workspace::Workspace;

/// Write a .scc.yaml for a project
#[derive(Args)]
pub struct InitArgs {
    /// The project [default: the one around the current directory]
    path: Option<PathBuf>,
    /// Replace a file that is there
    #[arg(short, long)]
    force: bool,
    /// Replace it without being asked
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: &InitArgs, context: &Context) -> Result<Report> {
    let path = Workspace::locate(&context.paths, args.path.as_deref())?.root().join(PROJECT_FILE);
    let overwritten = path.symlink_metadata().is_ok();
    if overwritten && args.force && context.prompter.is_interactive() {
        context.prompter.agree(args.yes, &format!("Replace {}?", path.display()))?;
    }
    templates::write(&path, templates::PROJECT, args.force)?;
    let data = json!({ "file_path": path, "created": true, "overwritten": overwritten });
    Report::new("InitResult", data, format!("Wrote {}.", path.display()))
}
