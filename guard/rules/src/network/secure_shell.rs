//! The connections that ssh, scp, sftp and rsync make.

use scc_shell::Word;

use super::destination::{Connection, Destination, RSYNC_PORT, Traffic, connect};
use crate::case::Stage;
use crate::options::{Arguments, Grammar};
use crate::words::as_glob;

const SSH: Grammar =
    Grammar("V G s B= b= c= D= E= e= F= I= i= J= L= l= m= O= o= P= p= Q= R= S= W= w=");
const SCP: Grammar = Grammar("c= D= F= i= J= l= o= P= S= X=");
const SFTP: Grammar = Grammar("B= b= c= D= F= i= J= l= o= P= R= S= s= X=");
const RSYNC: Grammar = Grammar(
    "h|human-readable V|version n|dry-run server list-only del delete delete-before delete-during delete-delay \
     delete-after delete-excluded remove-source-files backup checksum compress group partial e|rsh= rsync-path= \
     f|filter= exclude= exclude-from= include= include-from= files-from= B|block-size= T|temp-dir= M|remote-option= \
     backup-dir= suffix= chmod= chown= usermap= groupmap= timeout= contimeout= max-delete= max-size= min-size= \
     partial-dir= compare-dest= copy-dest= link-dest= compress-level= compress-choice= checksum-choice= \
     skip-compress= address= port= sockopts= out-format= log-file= log-file-format= password-file= bwlimit= info= \
     debug= modify-window= iconv= protocol= write-batch= only-write-batch= read-batch=",
);

const GIT_SERVICES: [&str; 5] = [
    "git-upload-pack ",
    "git-receive-pack ",
    "git-upload-archive ",
    "git-lfs-authenticate ",
    "git-lfs-transfer ",
];

/// The first value of an `-o Name=value` option, which is the one that ssh uses.
fn ssh_option(args: &Arguments, wanted: &str) -> Option<String> {
    args.values("o").map(as_glob).find_map(|option| {
        let (name, value) = option.trim_start().split_once(['=', ' ', '\t'])?;
        name.eq_ignore_ascii_case(wanted)
            .then(|| value.trim_start_matches(['=', ' ', '\t']).to_owned())
    })
}

fn port(args: &Arguments, option: &str) -> u16 {
    let port = args
        .value(option)
        .map(as_glob)
        .or_else(|| ssh_option(args, "port"));
    port.and_then(|port| port.parse().ok()).unwrap_or(22)
}

/// The hosts that options send the connection to, or through.
fn detours(args: &Arguments, port: u16) -> Vec<Destination> {
    let is_set = |value: &String| value != "none";
    let jumps = args
        .values("J")
        .map(as_glob)
        .chain(ssh_option(args, "proxyjump"))
        .filter(is_set)
        .collect::<Vec<_>>();
    let jumps = jumps
        .iter()
        .flat_map(|jumps| jumps.split(','))
        .map(|jump| of_login(&jump.into(), 22));
    let renamed = ssh_option(args, "hostname").map(|host| Destination::of_authority(&host, port));
    let proxied = ssh_option(args, "proxycommand")
        .filter(is_set)
        .map(|_| Destination::Unknown);
    jumps.chain(renamed).chain(proxied).collect()
}

fn of_login(login: &Word, port: u16) -> Destination {
    if login.prefix().contains("://") {
        Destination::of_url(login)
    } else {
        Destination::of_authority(&as_glob(login), port)
    }
}

pub fn ssh(words: &[Word], stage: Stage) -> Vec<Connection> {
    let args = SSH.parse_until_command(words, 1);
    if args.has_any(&["V", "G", "Q"]) {
        return Vec::new();
    }
    let Some((login, command)) = args.operands.split_first() else {
        return Vec::new();
    };
    let port = port(&args, "p");
    let traffic = if args.has_any(&["D", "L", "R", "W", "w"]) {
        Traffic::RemoteShell
    } else {
        traffic(&args, command, stage)
    };
    connect(
        detours(&args, port)
            .into_iter()
            .chain([of_login(login, port)]),
        traffic,
    )
}

/// Recognises the commands that git, rsync and scp send, since all three run ssh for themselves.
fn traffic(args: &Arguments, command: &[&Word], stage: Stage) -> Traffic {
    let command = command
        .iter()
        .map(|word| word.known().unwrap_or("$"))
        .collect::<Vec<_>>()
        .join(" ");
    let is_started_by_tool = stage == Stage::Exec;
    if command.contains([';', '&', '|', '`', '$', '<', '>', '(', '\n']) {
        Traffic::RemoteShell
    } else if GIT_SERVICES
        .iter()
        .any(|service| command.starts_with(service))
    {
        if is_started_by_tool {
            Traffic::GitTransport
        } else {
            Traffic::Download
        }
    } else if is_started_by_tool
        && (command.starts_with("rsync --server --sender ")
            || command.starts_with("scp ") && command.contains(" -f ")
            || command == "sftp"
                && args.has("s")
                && ssh_option(args, "clearallforwardings").is_some())
    {
        Traffic::Download
    } else {
        Traffic::RemoteShell
    }
}

pub fn sftp(words: &[Word]) -> Vec<Connection> {
    let args = SFTP.parse(words);
    let port = port(&args, "P");
    let login = args.operand(0).map(|login| {
        Destination::of_path(login, port, RSYNC_PORT).unwrap_or_else(|| of_login(login, port))
    });
    connect(
        login.into_iter().chain(detours(&args, port)),
        Traffic::RemoteShell,
    )
}

pub fn scp(words: &[Word]) -> Vec<Connection> {
    let args = SCP.parse(words);
    let port = port(&args, "P");
    copy(&args.operands, port, RSYNC_PORT, detours(&args, port))
}

pub fn rsync(words: &[Word]) -> Vec<Connection> {
    let args = RSYNC.parse(words);
    if args.has_any(&["help", "version", "server"]) {
        return Vec::new();
    }
    let shell = args
        .value("rsh")
        .and_then(|shell| shell_words::split(&as_glob(shell)).ok())
        .unwrap_or_default();
    let shell: Vec<Word> = shell.into_iter().skip(1).map(Word::Known).collect();
    let shell = SSH.parse(&shell);
    let port = port(&shell, "p");
    let daemon_port = args
        .value("port")
        .and_then(|port| port.known()?.parse().ok())
        .unwrap_or(RSYNC_PORT);

    let mut connections = copy(&args.operands, port, daemon_port, detours(&shell, port));
    if args.has_any(&["rsync-path", "remove-source-files"]) {
        connections
            .iter_mut()
            .for_each(|connection| connection.traffic = Traffic::RemoteShell);
    }
    connections
}

/// The last operand of several is written to, and the others are read.
fn copy(
    operands: &[&Word],
    port: u16,
    daemon_port: u16,
    detours: Vec<Destination>,
) -> Vec<Connection> {
    let mut connections = Vec::new();
    for (index, operand) in operands.iter().enumerate() {
        let traffic = if index > 0 && index + 1 == operands.len() {
            Traffic::Upload
        } else {
            Traffic::Download
        };
        if let Some(destination) = Destination::of_path(operand, port, daemon_port) {
            connections.extend(connect(
                detours.iter().cloned().chain([destination]),
                traffic,
            ));
        }
    }
    connections
}

/// The local directories in which an rsync deletes whatever its sources lack.
pub fn emptied_by_rsync(words: &[Word]) -> Vec<Word> {
    const DELETIONS: [&str; 7] = [
        "del",
        "delete",
        "delete-before",
        "delete-during",
        "delete-delay",
        "delete-after",
        "delete-excluded",
    ];
    let args = RSYNC.parse(words);
    let deletes =
        args.has_any(&DELETIONS) && !args.is_rehearsal() && !args.has_any(&["server", "list-only"]);
    if !deletes {
        return Vec::new();
    }
    let Some((target, sources)) = args.operands.split_last() else {
        return Vec::new();
    };
    if Destination::of_path(target, 22, RSYNC_PORT)
        .is_some_and(|destination| destination != Destination::Unknown)
    {
        return Vec::new();
    }
    let inside_target =
        |source: &&Word| match (target.known(), source.suffix().rsplit(['/', ':']).next()) {
            (Some(target), Some(name)) if !matches!(name, "" | "." | "..") => {
                Word::Known(format!("{target}/{name}"))
            }
            _ => (*target).clone(),
        };
    sources.iter().map(inside_target).collect()
}
