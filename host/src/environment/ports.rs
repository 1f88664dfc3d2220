//! Ports of a sandbox, published on the host's loopback.
//!
//! Each connection gets a relay through the engine's exec stream. So the sandbox needs no network
//! for this, and cannot open a connection in the other direction.

use std::net::Ipv4Addr;
use std::time::Duration;

use scc_base::output;
use scc_protocol::session::relay::{BUFFER_SIZE, PORT_SUBCOMMAND};
use scc_sandbox::{Container, Process, PublishedPort, guard_binary};
use tokio::io::{AsyncWriteExt, BufReader, copy_buf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// Each connection is a process in the sandbox. Further connections wait.
const MAX_CONNECTIONS: usize = 128;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Dropping it closes the ports and their connections.
pub struct Ports {
    _listeners: JoinSet<()>,
}

impl Ports {
    /// A port that is taken, as by the workspace's other sandbox, is left out.
    pub async fn publish(ports: &[PublishedPort], container: &Container) -> Self {
        let mut listeners = JoinSet::new();
        for &PublishedPort { host, sandbox } in ports {
            match TcpListener::bind((Ipv4Addr::LOCALHOST, host)).await {
                Ok(listener) => {
                    output::note(format!(
                        "the sandbox's port {sandbox} is at http://127.0.0.1:{host}"
                    ));
                    listeners.spawn(serve(listener, container.clone(), sandbox));
                }
                Err(error) => output::warn(format!(
                    "port {host} is not published: {error}; free it, or write another as `\"HOST:{sandbox}\"`"
                )),
            }
        }
        Self {
            _listeners: listeners,
        }
    }
}

async fn serve(listener: TcpListener, container: Container, port: u16) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((client, _)) => drop(connections.spawn(relay(client, container.clone(), port))),
                Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
            }
        }
    }
}

/// The client learns of any failure from the closed connection.
async fn relay(mut client: TcpStream, container: Container, port: u16) {
    let relay = container
        .spawn(&[guard_binary::IN_SANDBOX, PORT_SUBCOMMAND, &port.to_string()])
        .await;
    let Ok(Process {
        mut stdin, stdout, ..
    }) = relay
    else {
        return;
    };
    let _ = client.set_nodelay(true);
    let (requests, mut answers) = client.split();
    let inward = async {
        let _ = copy_buf(
            &mut BufReader::with_capacity(BUFFER_SIZE, requests),
            &mut stdin,
        )
        .await;
        let _ = stdin.shutdown().await;
        // A client that has finished sending may still be reading.
        std::future::pending().await
    };
    let mut stdout = BufReader::with_capacity(BUFFER_SIZE, stdout);
    tokio::select! {
        () = inward => {}
        _ = copy_buf(&mut stdout, &mut answers) => {}
    }
}
