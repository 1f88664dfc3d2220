use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Context;
use crate::config::explain::section;
use crate::config::format::PROJECT_FILE;
use crate::config::templates;
use crate::environment::registries;
use crate::error::Result;
use crate::output::Report;
use crate::workspace::Workspace;

/// Write a .scc.yaml for a project, with the hosts that its lock files name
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
    let root = Workspace::locate(&context.paths, args.path.as_deref())?.root().to_owned();
    let path = root.join(PROJECT_FILE);
    let overwritten = path.symlink_metadata().is_ok();
    if overwritten && args.force && context.prompter.is_interactive() {
        context.prompter.agree(args.yes, &format!("Replace {}?", path.display()))?;
    }
    let hosts = registries::hosts(&root);
    templates::write(&path, &templates::project(&hosts), args.force)?;
    let data = json!({ "file_path": path, "created": true, "overwritten": overwritten, "proposed_hosts": hosts });
    let named = hosts.iter().map(|(host, file)| format!("{host} (from {})", file.display()));
    let proposal = section("It proposes these hosts, which apply once you approve it with `scc trust`", named);
    let proposal =
        proposal.unwrap_or("The project's files name no registry; `scc network log` will show what is denied.".into());
    Report::new("InitResult", data, format!("Wrote {}.\n{proposal}", path.display()))
}
