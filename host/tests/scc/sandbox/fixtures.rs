//! A sandbox that stays up, and a way into the engine that one test has to itself.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};
use scc_sandbox::{Engine, Image, block_on};
use serde_json::Value;

use crate::support::{Outcome, World, docker, eventually};

/// Says that it runs, then runs each line of its stdin and reports the exit code.
pub const OBEY: [&str; 4] = [
    "--",
    "bash",
    "-c",
    r#"echo ready; while read -r line; do bash -c "$line" </dev/null; echo "exit $?"; done"#,
];

/// An `scc` whose command has printed its first line.
pub struct Session {
    scc: Child,
    stdout: BufReader<ChildStdout>,
}

impl Session {
    pub fn start(command: &mut Command) -> Self {
        let mut session = Self::spawn(command);
        if session.line().is_empty() {
            panic!("the command did not start: {}", session.finish());
        }
        session
    }

    /// Does not wait for the command.
    pub fn spawn(command: &mut Command) -> Self {
        let mut scc = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            stdout: BufReader::new(scc.stdout.take().unwrap()),
            scc,
        }
    }

    pub fn obedient(world: &World, options: &[&str]) -> Command {
        world.scc_command(&[&["exec"], options, &OBEY].concat())
    }

    /// Has an [`OBEY`] command run one line. Returns its output, which ends with `exit N`.
    pub fn ask(&mut self, line: &str) -> String {
        writeln!(self.scc.stdin.as_ref().unwrap(), "{line}").unwrap();
        let mut answer = String::new();
        loop {
            let line = self.line();
            answer += &line;
            if line.is_empty() || line.starts_with("exit ") {
                return answer.trim_end().to_owned();
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.scc.id() as i32), signal).unwrap();
    }

    /// Waits for `scc` to end by itself.
    pub fn ended(mut self) -> Outcome {
        let _still_open = self.scc.stdin.take();
        self.finish()
    }

    /// Closes its stdin, and waits for `scc` to end.
    pub fn finish(mut self) -> Outcome {
        drop(self.scc.stdin.take());
        let mut stdout = String::new();
        let mut stderr = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        self.scc
            .stderr
            .take()
            .unwrap()
            .read_to_string(&mut stderr)
            .unwrap();
        Outcome {
            code: self.scc.wait().unwrap().code(),
            stdout,
            stderr,
        }
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line
    }
}

/// The engine's description of the world's newest sandbox.
pub fn inspect_sandbox(world: &World) -> Value {
    let list = world.scc(&["list", "--json"]).exits(0).json();
    inspect(list["data"]["sandboxes"][0]["name"].as_str().unwrap())
}

pub fn inspect(container: &str) -> Value {
    serde_json::from_str::<Value>(&docker(&["container", "inspect", container])).unwrap()[0].take()
}

/// The name of a sandbox's network, which is also its sidecar's.
pub fn sidecar_of(sandbox: &Value) -> String {
    sandbox["HostConfig"]["NetworkMode"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// A relay to the engine. `scc` keeps separate leases for each endpoint, so what is launched
/// through it can be told from all else on the engine. It can also play an outage.
pub struct OwnEndpoint {
    endpoint: String,
    /// `None` during an outage.
    connections: Arc<Mutex<Option<Vec<UnixStream>>>>,
}

impl OwnEndpoint {
    pub fn new(world: &World) -> Self {
        Self::altering(world, |_| {})
    }

    /// `alter` sees each piece of the traffic before it is passed on.
    pub fn altering(world: &World, alter: fn(&mut [u8])) -> Self {
        // Builds take turns only within one endpoint.
        world.in_sandbox("true").exits(0);
        let engine = block_on(async {
            let engine = Engine::connect().await?;
            Image::proxy().ensure(&engine).await.map(|()| engine)
        });
        let real = PathBuf::from(engine.unwrap().endpoint().trim_start_matches("unix://"));

        let socket = world.root.join("engine.sock");
        let listener = UnixListener::bind(&socket).unwrap();
        let connections = Arc::new(Mutex::new(Some(Vec::new())));
        let open = connections.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut open = open.lock().unwrap();
                let Some(open) = open.as_mut() else { continue };
                let server = UnixStream::connect(&real).unwrap();
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let mut from = from.try_clone().unwrap();
                    let mut to = to.try_clone().unwrap();
                    std::thread::spawn(move || {
                        if relay(&mut from, &mut to, alter).is_err() {
                            let _ = from.shutdown(Shutdown::Both);
                        }
                        to.shutdown(Shutdown::Write)
                    });
                }
                open.extend([client, server]);
            }
        });
        Self {
            endpoint: format!("unix://{}", socket.display()),
            connections,
        }
    }

    /// Sends `scc` through this endpoint, with nothing kept warm.
    pub fn route<'a>(&self, scc: &'a mut Command) -> &'a mut Command {
        scc.env("DOCKER_HOST", &self.endpoint)
            .env("SCC_WARM_SECONDS", "0")
    }

    pub fn go_down(&self) {
        for connection in self
            .connections
            .lock()
            .unwrap()
            .take()
            .into_iter()
            .flatten()
        {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    pub fn come_back(&self) {
        self.connections.lock().unwrap().get_or_insert_default();
    }

    /// The containers, networks and volumes that were made through this endpoint and still exist.
    pub fn objects(&self) -> Vec<String> {
        let Ok(owner) = std::fs::read_link(self.runtime_directory().join("owner")) else {
            return Vec::new();
        };
        let filter = format!("--filter=label=scc.owner={}", owner.display());
        let listings = [
            docker(&["ps", "--all", "--format=container {{.Names}}", &filter]),
            docker(&["network", "ls", "--format=network {{.Name}}", &filter]),
            docker(&["volume", "ls", "--format=volume {{.Name}}", &filter]),
        ];
        listings
            .iter()
            .flat_map(|listing| listing.lines().map(String::from))
            .collect()
    }

    pub fn await_nothing_left(&self) {
        eventually("nothing is left in the engine", || {
            self.objects().is_empty().then_some(())
        });
    }

    pub fn runtime_directory(&self) -> PathBuf {
        runtime_directory(&self.endpoint)
    }
}

fn relay(from: &mut UnixStream, to: &mut UnixStream, alter: fn(&mut [u8])) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut buffer)? {
        alter(&mut buffer[..length]);
        to.write_all(&buffer[..length])?;
    }
    Ok(())
}

/// Where `scc` keeps its leases and locks for an endpoint.
pub fn runtime_directory(endpoint: &str) -> PathBuf {
    format!(
        "/tmp/scc-{}/{}",
        geteuid(),
        scc_base::store::short_digest(endpoint)
    )
    .into()
}

impl Drop for OwnEndpoint {
    fn drop(&mut self) {
        self.come_back();
        if !std::thread::panicking() {
            self.await_nothing_left();
            let _ = std::fs::remove_dir_all(self.runtime_directory());
        }
    }
}
