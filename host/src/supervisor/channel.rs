//! The host's end of the channel to `scc-guard`'s supervisor.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use scc_protocol::channel::{self, Answer, GateState, MemoryKills, ToHost, ToSupervisor};
use scc_protocol::policy::{HostPattern, Policy};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::memory_kills;
use crate::audit::Trail;

const START_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
/// For each service, so that a sandbox can neither use up the host's threads nor starve a service.
const MAX_CALLS_AT_ONCE: usize = 64;

/// What the host does when a process in the sandbox calls `gate::client::request`.
#[derive(Default)]
pub struct Services(BTreeMap<&'static str, Service>);

struct Service {
    handler: Arc<dyn Fn(Value) -> Answer + Send + Sync>,
    permits: Arc<Semaphore>,
}

impl Services {
    /// The handler runs on a thread of its own and may block. Its request is the agent's to forge.
    pub fn add<Request: DeserializeOwned, Reply: Serialize>(
        &mut self,
        name: &'static str,
        handler: impl Fn(Request) -> Result<Reply> + Send + Sync + 'static,
    ) {
        let handler = Arc::new(move |body| {
            let request = serde_json::from_value(body)
                .map_err(|error| format!("malformed request: {error}"))?;
            let reply = handler(request).map_err(|error| error.to_string())?;
            serde_json::to_value(reply).map_err(|error| error.to_string())
        });
        self.0.insert(
            name,
            Service {
                handler,
                permits: Arc::new(Semaphore::new(MAX_CALLS_AT_ONCE)),
            },
        );
    }

    fn call(&self, name: &str, body: Value, reply: impl FnOnce(Answer) + Send + 'static) {
        let Some(service) = self.0.get(name) else {
            return reply(Err(format!("this session has no `{name}` service")));
        };
        let Ok(permit) = service.permits.clone().try_acquire_owned() else {
            return reply(Err(format!(
                "too many `{name}` requests are running; try again later"
            )));
        };
        let handler = service.handler.clone();
        // Not the runtime's blocking pool, whose shutdown would wait for a long handler.
        std::thread::spawn(move || {
            reply(handler(body));
            drop(permit);
        });
    }
}

/// A supervisor that is ready for commands.
#[derive(Debug)]
pub struct Supervisor {
    outbox: mpsc::UnboundedSender<ToSupervisor>,
    /// Ends with whether the supervisor's final message arrived.
    listening: JoinHandle<bool>,
    memory_kills: watch::Receiver<Option<MemoryKills>>,
}

impl Supervisor {
    /// Waits for the supervisor's first message, then serves it in the background. `input` is what
    /// it writes. Fails if it enforces another policy than `resolved`, or if there is no exec gate
    /// and the policy does not accept shims alone.
    pub async fn connect(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        resolved: &Policy,
        trail: Trail,
        services: Services,
    ) -> Result<Self> {
        const FAILURE: &str = "the guard's supervisor did not start";
        let mut input = BufReader::new(input);
        let first = timeout(START_TIMEOUT, receive(&mut input))
            .await
            .describe(FAILURE)?
            .describe(FAILURE)?;
        match first {
            Some(ToHost::Ready {
                version: channel::VERSION,
                policy,
                ..
            }) if policy != resolved.fingerprint() => {
                return Err(Error::new(
                    Kind::General,
                    "the guard did not load the policy that scc resolved",
                )
                .hint("start again; if that fails too, report it with `scc support bundle`"));
            }
            Some(ToHost::Ready {
                version: channel::VERSION,
                gate,
                ..
            }) => require(gate, &trail)?,
            Some(_) => {
                return Err(Error::new(Kind::Prerequisite, FAILURE)
                    .cause("it is from another version of scc"));
            }
            None => {
                return Err(
                    Error::new(Kind::Prerequisite, FAILURE).cause("it exited without a word")
                );
            }
        }

        let (outbox, outgoing) = mpsc::unbounded_channel();
        tokio::spawn(deliver(outgoing, output));
        let (latest_kills, memory_kills) = watch::channel(None);
        let listening = tokio::spawn(listen(input, outbox.clone(), trail, services, latest_kills));
        Ok(Self {
            outbox,
            listening,
            memory_kills,
        })
    }

    /// Follows the supervisor's count, which is final once it has stopped.
    pub fn memory_kills(&self) -> watch::Receiver<Option<MemoryKills>> {
        self.memory_kills.clone()
    }

    /// Signals the first command that joined. `name` is such as `SIGTERM`.
    pub fn signal(&self, name: &str) {
        // A supervisor that is gone has no command left to signal.
        let _ = self.outbox.send(ToSupervisor::Signal {
            name: name.to_owned(),
        });
    }

    /// Replaces the hosts that the guard's network rules accept.
    pub fn allow_hosts(&self, hosts: Vec<HostPattern>) {
        let _ = self.outbox.send(ToSupervisor::AllowedHosts(hosts));
    }

    /// Ends the supervisor, and returns once its last event is in the trail. Says whether it
    /// confirmed, in time, that nothing runs any more.
    pub async fn stop(mut self) -> bool {
        let _ = self.outbox.send(ToSupervisor::Stop);
        let ended = matches!(
            timeout(STOP_TIMEOUT, &mut self.listening).await,
            Ok(Ok(true))
        );
        self.listening.abort();
        ended
    }
}

fn require(gate: GateState, trail: &Trail) -> Result<()> {
    match gate {
        GateState::InForce => Ok(()),
        GateState::ShimsAlone { reason } => {
            output::warn(format!("only the hook and the shims guard this session: {reason}"));
            trail.gate_missing(&reason);
            Ok(())
        }
        GateState::Unavailable { reason } => {
            Err(Error::new(Kind::Prerequisite, "this runtime cannot give the exec gate")
                .cause(reason)
                .hint("use a runtime with seccomp user notification, such as runc or crun on Linux 5.9 or later")
                .hint("or set `security.safety_net.accept_shims_alone`, which lets an agent go round the guard"))
        }
    }
}

async fn receive(input: &mut BufReader<impl AsyncRead + Unpin>) -> io::Result<Option<ToHost>> {
    let mut line = Vec::new();
    input
        .take(channel::MAX_LINE_BYTES as u64)
        .read_until(b'\n', &mut line)
        .await?;
    channel::decode(&line)
}

async fn listen(
    mut input: BufReader<impl AsyncRead + Unpin>,
    outbox: mpsc::UnboundedSender<ToSupervisor>,
    trail: Trail,
    services: Services,
    latest_kills: watch::Sender<Option<MemoryKills>>,
) -> bool {
    loop {
        match receive(&mut input).await {
            Ok(Some(ToHost::Event(event))) => trail.record(event),
            Ok(Some(ToHost::Request { id, service, body })) => {
                let outbox = outbox.clone();
                services.call(&service, body, move |answer| {
                    drop(outbox.send(ToSupervisor::Reply { id, answer }))
                });
            }
            Ok(Some(ToHost::MemoryKills(kills))) => {
                trail.record(memory_kills::event(kills));
                latest_kills.send_replace(Some(kills));
            }
            Ok(Some(ToHost::Ready { .. })) => {}
            Ok(Some(ToHost::Stopped)) => return true,
            Ok(None) => return false,
            Err(error) => {
                output::warn(format!(
                    "stopping the session, since its audit trail is broken: {error}"
                ));
                let _ = outbox.send(ToSupervisor::Stop);
                return false;
            }
        }
    }
}

async fn deliver(
    mut outgoing: mpsc::UnboundedReceiver<ToSupervisor>,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(message) = timeout(channel::PULSE, outgoing.recv())
        .await
        .unwrap_or(Some(ToSupervisor::Pulse))
    {
        let line = channel::encode(&message).or_else(|error| match message {
            ToSupervisor::Reply { id, .. } => channel::encode(&ToSupervisor::Reply {
                id,
                answer: Err(error.to_string()),
            }),
            _ => Err(error),
        })?;
        output.write_all(&line).await?;
        output.flush().await?;
    }
    Ok(())
}
