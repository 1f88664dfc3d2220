use std::fs;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output::{self, Report};
use serde_json::json;

use crate::commands::Context;

/// Manage the `sclaude` command, which is a link to scc
#[derive(Subcommand)]
pub enum SclaudeCommand {
    /// Create the link
    Install(InstallArgs),
}

#[derive(Args)]
pub struct InstallArgs {
    /// Where the link goes [default: ~/.local/bin]
    directory: Option<PathBuf>,
}

pub fn run(SclaudeCommand::Install(args): SclaudeCommand, context: &Context) -> Result<Report> {
    let directory = args
        .directory
        .unwrap_or_else(|| context.paths.home.join(".local/bin"));
    let link = directory.join(super::PROGRAM);
    let scc = std::env::current_exe()
        .and_then(fs::canonicalize)
        .describe("cannot find scc's own program")?;
    if link.symlink_metadata().is_err() {
        fs::create_dir_all(&directory)
            .and_then(|()| std::os::unix::fs::symlink(&scc, &link))
            .cannot("create", &link)?;
    } else if link.canonicalize().ok().as_ref() != Some(&scc) {
        return Err(Error::new(Kind::Validation, format!("`{}` exists, and is not this scc", link.display()))
            .hint("remove it, with `pipx uninstall sclaude` if pipx put it there, or name another directory"));
    }
    if !std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|entry| entry == directory)
    {
        output::warn(format!("`{}` is not on `PATH`", directory.display()));
    }
    Report::new(
        "SclaudeInstall",
        json!({ "link": link }),
        format!("{} -> {}", link.display(), scc.display()),
    )
}
