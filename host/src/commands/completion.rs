use clap::{Args, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use super::Cli;
use crate::error::Result;
use crate::output::Report;

/// Print a shell's completion script
#[derive(Args)]
pub struct CompletionArgs {
    /// The shell to complete in
    shell: Shell,
}

pub fn run(args: &CompletionArgs) -> Result<Report> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "scc", &mut script);
    let script = String::from_utf8_lossy(&script);
    Report::new("Completion", json!({ "script": script }), script)
}
