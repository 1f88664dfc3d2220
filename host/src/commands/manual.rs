use std::path::PathBuf;

use clap::{Args, CommandFactory};
use scc_base::error::{Describe, Result};
use scc_base::output::Report;
use serde_json::json;

use super::Cli;

/// Write a man page for each command
#[derive(Args)]
pub struct ManualArgs {
    /// Where to write them, such as ~/.local/share/man/man1
    directory: PathBuf,
}

pub fn run(ManualArgs { directory }: &ManualArgs) -> Result<Report> {
    std::fs::create_dir_all(directory).cannot("create", directory)?;
    clap_mangen::generate_to(Cli::command(), directory).cannot("write man pages to", directory)?;
    Report::new(
        "Manual",
        json!({ "directory": directory }),
        format!("Wrote the man pages to {}.", directory.display()),
    )
}
