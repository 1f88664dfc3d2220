//! Joins a git client to a remote's `upload-pack`, which can only read.
//!
//! The two negotiate directly, so a fetch moves what it would move without `scc`, and depth,
//! filters and refspecs all work.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::thread;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::program;
use scc_base::store::{self, Lock, Paths};
use scc_protocol::session::relay::{self, BUFFER_SIZE};

use super::address::{Address, public};
use super::connection::{Connection, REMOTE, Running, bare, create_repository};

const FLUSH: &[u8] = b"0000";
/// Git's HTTP helper ends each response with this packet, which a connected client does not expect.
const RESPONSE_END: &[u8] = b"0002";

/// An `upload-pack` that has begun to speak.
#[derive(Debug)]
pub struct UploadPack {
    process: Running,
    requests: ChildStdin,
    responses: BufReader<ChildStdout>,
    over_http: bool,
}

impl UploadPack {
    pub fn of_remote(paths: &Paths, connection: &Connection) -> Result<Self> {
        let direct = match Address::parse(&connection.url) {
            Address::Http { scheme } => Self::over_http(connection, scheme)?,
            Address::Ssh {
                destination,
                port,
                path,
            } => Self::over_ssh(connection, destination, port, path)?,
            _ => None,
        };
        direct.map_or_else(|| Self::of_mirror(paths, connection), Ok)
    }

    pub fn of_directory(connection: &Connection, repository: &Path) -> Result<Self> {
        let mut git = connection.git();
        git.arg("upload-pack")
            .arg(repository)
            .env_remove("GIT_DIR")
            .env("GIT_NO_LAZY_FETCH", "1");
        Self::start(connection, &mut git, None)
    }

    /// `None` if the server lacks version 2 of git's protocol.
    fn over_http(connection: &Connection, scheme: &str) -> Result<Option<Self>> {
        let mut helper = connection.git();
        helper.args([&format!("remote-{scheme}"), REMOTE]);
        let mut source = Self::start(
            connection,
            &mut helper,
            Some("stateless-connect git-upload-pack\n"),
        )?;
        let mut answer = String::new();
        source
            .responses
            .read_line(&mut answer)
            .describe("cannot read git's HTTP helper")?;
        Ok((answer == "\n").then_some(Self {
            over_http: true,
            ..source
        }))
    }

    /// Runs ssh as git would. `None` if the developer's ssh may not be OpenSSH.
    fn over_ssh(
        connection: &Connection,
        destination: &str,
        port: Option<&str>,
        path: &str,
    ) -> Result<Option<Self>> {
        let setting = |variable: &str, key: &str| -> Result<Option<String>> {
            let configured =
                connection.output(connection.git().args(["config", "--default=", key]))?;
            let set = connection
                .variable(variable)
                .and_then(|value| value.into_string().ok());
            Ok(set
                .or(Some(configured.trim_end().to_owned()))
                .filter(|value| !value.is_empty()))
        };
        let ssh = setting("GIT_SSH_COMMAND", "core.sshCommand")?;
        let variant = setting("GIT_SSH_VARIANT", "ssh.variant")?;
        if variant.is_some_and(|variant| variant != "ssh")
            || (ssh.is_none() && connection.variable("GIT_SSH").is_some())
        {
            return Ok(None);
        }
        let mut command = program::command("sh");
        command.args([
            "-c",
            &format!("{} \"$@\"", ssh.as_deref().unwrap_or("exec ssh")),
            "ssh",
        ]);
        command
            .args(["-o", "SendEnv=GIT_PROTOCOL"])
            .args(port.into_iter().flat_map(|port| ["-p", port]));
        command
            .arg(destination)
            .arg(format!("git-upload-pack '{path}'"));
        Self::start(connection, &mut command, None).map(Some)
    }

    /// For any other server, git fetches into a mirror in the cache, which is then served.
    fn of_mirror(paths: &Paths, connection: &Connection) -> Result<Self> {
        let name = store::short_digest(format!(
            "{} {}",
            connection.format.name(),
            public(&connection.url)
        ));
        let mirror = paths.cache.join("mirrors").join(name);
        let _lock = Lock::exclusive(&mirror.with_extension("lock"))?;
        create_repository(&mirror, connection.format)?;
        let fetch = [
            "fetch",
            "--quiet",
            "--prune",
            "--no-write-fetch-head",
            REMOTE,
            "+refs/*:refs/*",
        ];
        connection.output(connection.git_in(&mirror).args(fetch))?;
        if let Some(head) = connection.list()?.targets.get("HEAD") {
            bare(&mirror).run(&["symbolic-ref", "--", "HEAD", head])?;
        }
        Self::of_directory(connection, &mirror)
    }

    fn start(
        connection: &Connection,
        command: &mut Command,
        greeting: Option<&str>,
    ) -> Result<Self> {
        let command = command
            .env("GIT_PROTOCOL", "version=2")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = connection.spawn(command)?;
        let pipes = process.0.stdin.take().zip(process.0.stdout.take());
        let (mut requests, responses) =
            pipes.ok_or_else(|| Error::new(Kind::General, "cannot talk to git"))?;
        let mut responses = BufReader::with_capacity(BUFFER_SIZE, responses);
        let greeted = requests.write_all(greeting.unwrap_or_default().as_bytes());
        if greeted.is_err() || !responses.fill_buf().is_ok_and(|first| !first.is_empty()) {
            process.wait()?;
            return Err(connection.failure());
        }
        Ok(Self {
            process,
            requests,
            responses,
            over_http: false,
        })
    }

    /// Carries the dialogue until either side ends it. Fails if the remote's side broke off.
    pub fn serve(self, connection: &Connection, client: &UnixStream) -> Result<()> {
        let Self {
            mut process,
            requests,
            responses,
            over_http,
        } = self;
        thread::scope(|scope| {
            scope.spawn(move || match over_http {
                true => forward_requests(BufReader::new(client), requests),
                false => relay::copy(client, requests),
            });
            let delivered = if over_http {
                forward_responses(responses, client)
            } else {
                relay::copy(responses, client)
            };
            // This ends the other direction. The client may have gone first.
            let _ = client.shutdown(Shutdown::Both);
            delivered
        })
        .describe("the transfer was cut short")?;
        if process.wait()?.success() {
            Ok(())
        } else {
            Err(connection.failure())
        }
    }
}

/// Stops at the empty request by which a client says goodbye, since HTTP has no use for it.
fn forward_requests(mut client: impl BufRead, helper: impl Write) -> io::Result<()> {
    let mut helper = BufWriter::new(helper);
    let mut packet = Vec::new();
    let mut between_requests = true;
    while read_packet(&mut client, &mut packet)? && !(between_requests && packet == FLUSH) {
        helper.write_all(&packet)?;
        between_requests = packet == FLUSH;
        if between_requests {
            helper.flush()?;
        }
    }
    Ok(())
}

fn forward_responses(mut helper: BufReader<impl Read>, client: impl Write) -> io::Result<()> {
    let mut client = BufWriter::with_capacity(BUFFER_SIZE, client);
    let mut packet = Vec::new();
    while read_packet(&mut helper, &mut packet)? {
        if packet != RESPONSE_END {
            client.write_all(&packet)?;
        }
        if helper.buffer().is_empty() {
            client.flush()?;
        }
    }
    client.flush()
}

/// Reads one pkt-line with its four digits of length, or says that the stream has ended.
fn read_packet(from: &mut impl BufRead, packet: &mut Vec<u8>) -> io::Result<bool> {
    if from.fill_buf()?.is_empty() {
        return Ok(false);
    }
    packet.resize(FLUSH.len(), 0);
    from.read_exact(packet)?;
    let length =
        u16::from_str_radix(&String::from_utf8_lossy(packet), 16).map_err(io::Error::other)?;
    packet.resize(usize::from(length).max(FLUSH.len()), 0);
    from.read_exact(&mut packet[FLUSH.len()..]).map(|()| true)
}
