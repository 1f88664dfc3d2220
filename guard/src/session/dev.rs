//! `scc` as the agent finds it in a sandbox: the dev bridge and nothing else.

use std::io::{self, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use scc_gate::client;
use scc_protocol::policy::SANDBOX_POLICY;
use scc_protocol::session::dev::{Printout, Request, SERVICE, STATUS_FILE, TIME_FIELDS, Verb};

pub const PROGRAM: &str = "scc";

const USAGE: &str = "\
Usage: scc dev status [--json | --pretty]
       scc dev run|logs|health NAME [--json | --pretty] [--output-limit-bytes N]

Inside a sandbox, scc has only these commands. Ask the developer to run any other on the host.";

pub fn main(args: &[String]) -> u8 {
    let given = |flag: &str| args.iter().any(|arg| arg == flag);
    if given("--help") || given("-h") {
        return print(&format!("{USAGE}\n"), "", 0);
    }
    let printout = match parse(args) {
        None => return print("", &format!("{USAGE}\n"), 2),
        Some(Command::Status) => read_status(),
        Some(Command::Action(request)) => client::request(SERVICE, &request),
    };
    match printout {
        Ok(Printout {
            envelope,
            exit_code,
            ..
        }) if given("--pretty") => print(&format!("{envelope:#}\n"), "", exit_code),
        Ok(Printout {
            envelope,
            exit_code,
            ..
        }) if given("--json") => print(&format!("{envelope}\n"), "", exit_code),
        Ok(Printout {
            stdout,
            stderr,
            exit_code,
            ..
        }) => print(&stdout, &stderr, exit_code),
        Err(problem) => print("", &format!("error: {problem}\n"), 1),
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Command {
    Status,
    Action(Request),
}

/// A workspace may follow, as on the host. A sandbox has only the one.
fn parse(args: &[String]) -> Option<Command> {
    let mut words = Vec::new();
    let mut output_limit = None;
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        match arg.strip_prefix("--output-limit-bytes") {
            Some("") => output_limit = Some(args.next()?.parse().ok()?),
            Some(value) => output_limit = Some(value.strip_prefix('=')?.parse().ok()?),
            None if matches!(arg, "--json" | "--pretty" | "--non-interactive") => {}
            None if arg.starts_with('-') => return None,
            None => words.push(arg),
        }
    }
    let (verb, name) = match words[..] {
        ["dev", "status"] | ["dev", "status", _] => return Some(Command::Status),
        ["dev", verb, name] | ["dev", verb, name, _] => (verb, name.to_owned()),
        _ => return None,
    };
    let verb = match verb {
        "run" => Verb::Run,
        "logs" => Verb::Logs,
        "health" => Verb::Health,
        _ => return None,
    };
    Some(Command::Action(Request {
        verb,
        name,
        output_limit,
    }))
}

fn read_status() -> Result<Printout, String> {
    let path = Path::new(SANDBOX_POLICY).with_file_name(STATUS_FILE);
    let read = || -> io::Result<Printout> { Ok(serde_json::from_slice(&std::fs::read(&path)?)?) };
    let mut status =
        read().map_err(|error| format!("cannot read `{}`: {error}", path.display()))?;
    let now = rfc3339(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
    TIME_FIELDS
        .iter()
        .for_each(|field| status.envelope["metadata"][field] = now.as_str().into());
    Ok(status)
}

/// The guard links no date library for this one use.
fn rfc3339(unix_seconds: u64) -> String {
    let mut year = 1970;
    let mut month = 1;
    let mut day = unix_seconds / 86_400;
    loop {
        let length = match month {
            2 => 28 + u64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        let Some(rest) = day.checked_sub(length) else {
            break;
        };
        (year, month, day) = (year + month / 12, month % 12 + 1, rest);
    }
    let hour = unix_seconds / 3600 % 24;
    let minute = unix_seconds / 60 % 60;
    let second = unix_seconds % 60;
    format!(
        "{year}-{month:02}-{:02}T{hour:02}:{minute:02}:{second:02}Z",
        day + 1
    )
}

fn print(stdout: &str, stderr: &str, exit_code: u8) -> u8 {
    // A reader that has left needs no explanation.
    let _ = io::stdout().write_all(stdout.as_bytes());
    let _ = io::stderr().write_all(stderr.as_bytes());
    exit_code
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Option<Command> {
        parse(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn the_forms_of_the_host_parse() {
        assert_eq!(parsed("dev status . --json"), Some(Command::Status));
        let expected = Command::Action(Request {
            verb: Verb::Logs,
            name: "api".into(),
            output_limit: Some(4096),
        });
        assert_eq!(
            parsed("dev logs api . --json --output-limit-bytes 4096"),
            Some(expected)
        );
    }

    #[test]
    fn times_cross_leap_days_and_years() {
        assert_eq!(rfc3339(951_868_799), "2000-02-29T23:59:59Z");
        assert_eq!(rfc3339(1_798_761_600), "2027-01-01T00:00:00Z");
    }

    #[test]
    fn nothing_else_does() {
        for line in [
            "trust",
            "dev run",
            "dev run test . -- rm",
            "dev run test --team x",
            "dev run a b c",
        ] {
            assert_eq!(parsed(line), None, "{line}");
        }
    }
}
