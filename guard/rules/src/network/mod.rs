//! Network tools, judged by where they connect and what they send there.

mod destination;
mod secure_shell;
mod web;

use destination::{Connection, Destination, Traffic};
pub use secure_shell::emptied_by_rsync;

use super::case::Case;
use super::words;
use scc_protocol::policy::{NetworkMode, Rule};
use scc_protocol::verdict::Finding;
use scc_shell::{Input, Invocation, Word};

const INTERPRETERS: [&str; 7] = ["python", "perl", "ruby", "node", "php", "lua", "pwsh"];

pub fn rule_for(program: &str) -> Option<Rule> {
    Some(match program {
        "curl" => Rule::Curl,
        "wget" => Rule::Wget,
        "ssh" => Rule::Ssh,
        "scp" => Rule::Scp,
        "sftp" => Rule::Sftp,
        "rsync" => Rule::Rsync,
        _ => return None,
    })
}

pub fn check(case: &mut Case, invocation: &Invocation, tool: &str, rule: Rule) {
    let args = invocation.args();
    let connections = match rule {
        Rule::Curl => web::curl(args),
        Rule::Wget => web::wget(args),
        Rule::Ssh => secure_shell::ssh(args, case.stage),
        Rule::Scp => secure_shell::scp(args),
        Rule::Sftp => secure_shell::sftp(args),
        _ => secure_shell::rsync(args),
    };
    // Before it connects, git runs `ssh -G` to learn which ssh it has.
    let serves_git = connections
        .iter()
        .any(|connection| connection.traffic == Traffic::GitTransport)
        || rule == Rule::Ssh && args.first() == Some(&"-G".into());
    if case.policy.refuse_network_tools && !serves_git {
        let alternative =
            "use git or the project's package manager, or ask the developer to fetch what you need";
        case.report(
            rule,
            format!("the policy refuses {tool}, whatever its destination"),
            alternative,
        );
    }
    for connection in connections {
        check_connection(case, tool, rule, connection);
    }
}

fn check_connection(
    case: &mut Case,
    tool: &str,
    rule: Rule,
    Connection {
        destination,
        traffic,
    }: Connection,
) {
    let network = &case.policy.network;
    let needs_no_allowance = match traffic {
        Traffic::GitTransport => true,
        Traffic::Download => network.mode == NetworkMode::Open,
        Traffic::Upload | Traffic::RemoteShell => false,
    };
    let deed = match traffic {
        Traffic::GitTransport | Traffic::Download => "connect to",
        Traffic::Upload => "upload to",
        Traffic::RemoteShell => "open a session on",
    };
    let (host, port) = match destination {
        Destination::Remote { host, port } => (host, port),
        Destination::Local => return,
        Destination::Unknown if needs_no_allowance => return,
        Destination::Unknown => {
            let reason = format!("the command does not show which host {tool} would {deed}");
            return case.report_unseen(rule, reason, "write the host out in the command itself");
        }
    };

    let reason = |why: &str| format!("{tool} would {deed} {host}, {why}");
    if network.blocks(&host, port) {
        case.report(
            rule,
            reason("which the policy blocks"),
            "use another source; only the policy's owner can lift a block",
        );
        return;
    }
    if needs_no_allowance || network.allows(&host, port) {
        return;
    }
    if network.mode == NetworkMode::LockedDownWeb {
        let alternative =
            "work with what is in the workspace, or ask the developer for another network policy";
        case.report(rule, reason("but the network is locked down"), alternative);
    } else {
        let bracketed = if host.contains(':') {
            format!("[{host}]")
        } else {
            host.clone()
        };
        let pattern = if matches!(port, 80 | 443) {
            bracketed
        } else {
            format!("{bracketed}:{port}")
        };
        let alternative = format!(
            "ask the developer to allow it, with `{} {pattern}`",
            Finding::ALLOW_HOST
        );
        case.report(rule, reason("which is not an allowed host"), alternative);
    }
}

fn is_download(command: &Invocation) -> bool {
    matches!(command.program(), Some("curl" | "wget"))
}

/// Reports code that comes out of a download.
pub fn check_code_producers<'a>(
    case: &mut Case,
    mut producers: impl Iterator<Item = &'a Invocation>,
) {
    if producers.any(is_download) {
        let reason = "this runs whatever a server sends, before anyone has read it";
        case.report(
            Rule::DownloadToShell,
            reason,
            "save the script to a file, read it, and then run it: `sh FILE`",
        );
    }
}

/// `curl … | python3` is a download run as code too, unless the interpreter has a program of its
/// own.
pub fn check_interpreter(case: &mut Case, invocation: &Invocation, program: &str) {
    fn piped_from(command: &Invocation) -> Option<&Invocation> {
        if let Input::Text(input) = &command.stdin {
            words::source(input)
        } else {
            None
        }
    }
    let is_interpreter = INTERPRETERS
        .contains(&program.trim_end_matches(|end: char| end.is_ascii_digit() || end == '.'));
    if is_interpreter
        && matches!(
            invocation.args().first().map(Word::known),
            None | Some(Some("-"))
        )
    {
        check_code_producers(
            case,
            std::iter::successors(piped_from(invocation), |command| piped_from(command)),
        );
    }
}
