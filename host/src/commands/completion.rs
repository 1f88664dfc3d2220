use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use scc_base::error::Result;
use scc_base::output::Report;
use serde_json::json;

use super::Cli;

/// Print a shell's completion script
#[derive(Args)]
pub struct CompletionArgs {
    /// The shell to complete in
    shell: Shell,
}

pub fn run(args: &CompletionArgs) -> Result<Report> {
    // The generator would offer hidden commands too.
    let cli = Cli::command();
    let visible = cli
        .get_subcommands()
        .filter(|command| !command.is_hide_set());
    let mut offered = Command::new("scc")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_version_flag(true);
    offered = offered.args(cli.get_arguments()).subcommands(visible);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut offered, "scc", &mut script);
    let script = String::from_utf8_lossy(&script);
    Report::new("Completion", json!({ "script": script }), script)
}
