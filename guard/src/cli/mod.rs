//! The command line. It is read by hand, since the guard starts once for every command of an agent.

mod check;
mod fixtures;
mod flags;
mod rules;

use std::ffi::OsString;
use std::io::{self, Write};

use scc_protocol::escape::one_line;
use scc_protocol::session::{missing_tool, relay};
use scc_protocol::verdict::REFUSED;

use crate::entry::announce;
use crate::hook;
use crate::session;
use flags::{Failure, Flags};

const USAGE: &str = "\
Judges the shell commands and git invocations of a coding agent.

Usage: scc-guard COMMAND [--policy FILE]

Commands:
  check [--json] [--explain] -- TEXT   Judge shell text in the current directory, and run nothing
  check --batch                        Judge one {\"command\": ...} for each line of input
  hook                                 Judge the PreToolUse event on standard input
  run -- COMMAND...                    Run a command, and judge every program that it starts (Linux)
  rules [--json]                       List the rules, and what the policy does when each fires
  test DIR                             Check the fixtures in DIR, and the examples of every rule

The policy is --policy FILE, then $SCC_POLICY_PATH, then the built-in one. In a sandbox or under
`run`, it is the one that was fixed at the start. A refusal exits with 2, and so does a usage error.
";

/// Takes the arguments after the program's name, and gives the exit code.
pub fn run(args: &[OsString]) -> u8 {
    let (command, args) = args
        .split_first()
        .map_or((None, args), |(command, args)| (command.to_str(), args));
    let outcome = match command {
        Some("hook") => Flags::parse(args, &[], 0).map(|flags| hook::run(flags.policy)),
        Some("conversation") => Ok(session::conversation::run()),
        Some("notices") => Ok(session::notices::run()),
        Some(missing_tool::SUBCOMMAND) => {
            args.iter().for_each(|program| {
                scc_gate::client::report_missing_tool(&program.to_string_lossy())
            });
            Ok(0)
        }
        Some("status-line") => Ok(session::status_line::run()),
        #[cfg(target_os = "linux")]
        Some("handoff") => Ok(session::handoff::hook::run()),
        #[cfg(target_os = "linux")]
        Some(scc_protocol::session::handoff::SUBCOMMAND) => {
            session::handoff::runner::run(args).map_err(Failure::Io)
        }
        Some("check") => check::run(args),
        Some("rules") => rules::run(args),
        Some("test") => fixtures::run(args),
        #[cfg(target_os = "linux")]
        Some(name @ ("run" | "serve" | "join")) => Ok(scc_gate::main(name, args)),
        Some(relay::SUBCOMMAND) => match args {
            [socket] => session::relay::run(socket.as_ref())
                .map(|()| 0)
                .map_err(Failure::Io),
            _ => Err(Failure::Usage("name one socket".to_owned())),
        },
        Some(relay::PORT_SUBCOMMAND) => {
            match args.first().and_then(|port| port.to_str()?.parse().ok()) {
                Some(port) => session::relay::run_to_port(port)
                    .map(|()| 0)
                    .map_err(Failure::Io),
                None => Err(Failure::Usage("name a port".to_owned())),
            }
        }
        Some("help" | "--help" | "-h") => Err(Failure::HelpWanted),
        Some("--version" | "-V") => print(&format!("scc-guard {}\n", env!("CARGO_PKG_VERSION"))),
        Some(other) => Err(Failure::Usage(format!("`{other}` is not a command"))),
        None => Err(Failure::Usage("name a command".to_owned())),
    };
    outcome.unwrap_or_else(conclude)
}

fn print(text: &str) -> Result<u8, Failure> {
    io::stdout().write_all(text.as_bytes())?;
    Ok(0)
}

/// Errors exit as refusals do, so that a hook that is set up wrongly lets nothing through.
fn conclude(failure: Failure) -> u8 {
    let message = match failure {
        Failure::HelpWanted => return print(USAGE).unwrap_or_else(conclude),
        Failure::Refusal(verdict) => return announce(&verdict, ""),
        Failure::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => return REFUSED,
        Failure::Io(error) => format!("error: {error}\n"),
        Failure::Input(problem) => format!("error: {}\n", one_line(&problem)),
        Failure::Usage(problem) => {
            format!(
                "error: {}\nhint: `scc-guard --help` shows the usage\n",
                one_line(&problem)
            )
        }
    };
    let _ = io::stderr().write_all(message.as_bytes());
    REFUSED
}
