//! The arguments of `run`, `serve` and `join`.

use std::ffi::OsString;
use std::path::Path;

use scc_protocol::policy::{self, Loaded};

use super::client::Role;
use super::failure::{FAILED, Failure};
use super::{join, supervisor};

const RUN_USAGE: &str = "usage: scc-guard run [--policy FILE] [--channel-fd NUMBER] -- COMMAND...";

/// Runs one of the gate's subcommands, given the arguments after its name, and returns the exit
/// code.
pub fn main(subcommand: &str, args: &[OsString]) -> u8 {
    let outcome = match (subcommand, args) {
        ("run", _) => run(args),
        ("serve", []) => load_for_host(None).and_then(supervisor::serve),
        ("join", [separator, command @ ..]) if separator == "--" => {
            join::join(Role::Command, command)
        }
        ("join", [flag, separator, command @ ..]) if flag == "--helper" && separator == "--" => {
            join::join(Role::Helper, command)
        }
        _ => Err(Failure(
            "usage: scc-guard serve, or scc-guard join [--helper] -- COMMAND...".to_owned(),
        )),
    };
    outcome.unwrap_or_else(|failure| {
        eprintln!("scc-guard: {failure}");
        FAILED
    })
}

fn run(mut args: &[OsString]) -> Result<u8, Failure> {
    let usage = || Failure(RUN_USAGE.to_owned());
    let mut policy = None;
    let mut channel = None;
    let command = loop {
        let (first, rest) = args.split_first().ok_or_else(usage)?;
        match (first.to_str(), rest.first()) {
            (Some("--help" | "-h"), _) => {
                println!("{RUN_USAGE}");
                return Ok(0);
            }
            (Some("--"), Some(_)) => break rest,
            (Some("--policy"), Some(path)) => policy = Some(Path::new(path)),
            (Some("--channel-fd"), Some(number)) => {
                channel = Some(number.to_string_lossy().parse().map_err(|_| usage())?)
            }
            (Some(option), _) if option.starts_with('-') => return Err(usage()),
            _ => break args,
        }
        args = &rest[1..];
    };
    let loaded = if channel.is_some() {
        load_for_host(policy)?
    } else {
        load(policy)
    };
    supervisor::run(loaded, channel, command)
}

/// The built-in policy lacks the organisation's rules, so it cannot stand in for one that a host
/// resolved.
fn load_for_host(flag: Option<&Path>) -> Result<Loaded, Failure> {
    let mut loaded = policy::load(flag);
    loaded
        .problem
        .take()
        .map_or(Ok(loaded), |problem| Err(Failure(problem)))
}

fn load(flag: Option<&Path>) -> Loaded {
    let loaded = policy::load(flag);
    if let Some(problem) = &loaded.problem {
        eprintln!("scc-guard: {problem}; every rule is on instead");
    }
    loaded
}
