//! What an agent with no container may ask of `scc`: to look, never to approve or change.

use clap::ArgMatches;
use scc_base::error::{Error, Kind, Result};

/// Each covers its subcommands. A new command is refused until it is listed.
const READ_ONLY: &[&str] = &[
    "audit",
    "checkpoint diff",
    "checkpoint list",
    "checkpoint show",
    "completion",
    "config explain",
    "config get",
    "config paths",
    "config policy",
    "config show",
    "config validate",
    "dev status",
    "diff",
    "exception list",
    "guard path",
    "handoff",
    "list",
    "network log",
    "org schema",
    "org status",
    "org validate",
    "remote list",
    "team current",
    "team info",
    "team list",
    "worktree list",
];

pub fn require_read_only(matches: &ArgMatches) -> Result<()> {
    let subcommands =
        std::iter::successors(matches.subcommand(), |(_, matches)| matches.subcommand());
    let path: Vec<&str> = subcommands.map(|(name, _)| name).collect();
    let is_listed = READ_ONLY
        .iter()
        .any(|listed| path.starts_with(&listed.split(' ').collect::<Vec<_>>()));
    if is_listed {
        Ok(())
    } else {
        Err(refusal(&format!("scc {}", path.join(" "))))
    }
}

pub fn refusal(command: &str) -> Error {
    Error::new(
        Kind::Governance,
        format!("`{command}` is refused under the exec gate"),
    )
    .cause("an agent runs there, and approvals and changes to scc's state are the developer's")
    .hint("the developer runs it in a terminal of their own")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_listed_command_exists() {
        let mut cli = crate::commands::Cli::command();
        cli.build();
        for listed in READ_ONLY {
            assert!(
                listed
                    .split(' ')
                    .try_fold(&cli, |parent, name| parent.find_subcommand(name))
                    .is_some(),
                "{listed}"
            );
        }
    }
}
