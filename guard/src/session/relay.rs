//! Carries a bulk stream between a process in the sandbox and the host.
//!
//! The host starts `scc-guard relay SOCKET` through the engine, whose stdin and stdout then reach
//! that socket. The supervisor's channel carries only the invitation.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;

use scc_gate::client;
use scc_protocol::session::relay::{Invitation, copy};

/// The body of `scc-guard relay SOCKET`. The engine tells the host of no end but the relay's exit,
/// so the process at the socket must not close its writing half early.
pub fn run(socket: &Path) -> io::Result<()> {
    join_with_stdio(UnixStream::connect(socket)?, |socket| {
        socket.shutdown(Shutdown::Write)
    })
}

/// The body of `scc-guard relay-port PORT`, which carries one connection to a published port.
pub fn run_to_port(port: u16) -> io::Result<()> {
    // A server that listens on `localhost` may have taken either.
    let loopback = [IpAddr::V4(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()]
        .map(|ip| SocketAddr::new(ip, port));
    let server = TcpStream::connect(&loopback[..])?;
    server.set_nodelay(true)?;
    join_with_stdio(server, |server| server.shutdown(Shutdown::Write))
}

/// Copies stdin to the socket, and the socket to stdout until it ends.
pub fn join_with_stdio<S>(socket: S, after_stdin: fn(&S) -> io::Result<()>) -> io::Result<()>
where
    S: Send + Sync + 'static,
    for<'a> &'a S: Read + Write,
{
    let stdin = unbuffered(io::stdin())?;
    let stdout = unbuffered(io::stdout())?;
    let socket = Arc::new(socket);
    let sending = Arc::clone(&socket);
    thread::spawn(move || {
        // A failure shows in the other direction too.
        let _ = copy(stdin, &*sending);
        after_stdin(&sending)
    });
    copy(&*socket, stdout)
}

fn unbuffered(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// A stream to one of the host's services.
#[derive(Debug)]
pub struct Call {
    pub stream: UnixStream,
    progress: mpsc::Receiver<Progress>,
}

#[derive(Debug)]
enum Progress {
    Connected(io::Result<UnixStream>),
    HungUp(Result<(), String>),
}

impl Call {
    pub fn to(service: &'static str) -> io::Result<Self> {
        let socket = PathBuf::from(format!("/tmp/scc-relay-{}", std::process::id()));
        // An earlier process with this id may have been killed while it waited.
        let _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)?;

        let (connected, progress) = mpsc::channel();
        let hung_up = connected.clone();
        let invitation = Invitation {
            socket: socket.clone(),
        };
        thread::spawn(move || {
            connected.send(Progress::Connected(
                listener.accept().map(|(stream, _)| stream),
            ))
        });
        thread::spawn(move || {
            hung_up.send(Progress::HungUp(client::request(service, &invitation)))
        });
        let first = progress.recv().map_err(io::Error::other);
        fs::remove_file(&socket)?;
        match first? {
            Progress::Connected(stream) => Ok(Self {
                stream: stream?,
                progress,
            }),
            Progress::HungUp(answer) => Err(io::Error::other(
                answer.err().unwrap_or("the host hung up".into()),
            )),
        }
    }

    /// Waits for the host to finish its side, audit included.
    pub fn hang_up(self) {
        // The host may have hung up first.
        let _ = self.stream.shutdown(Shutdown::Both);
        let _ = self.progress.recv();
    }
}
