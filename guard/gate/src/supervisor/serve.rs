//! `scc-guard serve`: the supervisor as a sandbox's PID 1.
//!
//! Nothing in the container can kill or stop its PID 1, and nothing outlives it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::{Pid, dup2_stdin, dup2_stdout, getpgid, getpid};
use scc_protocol::channel::{self, GateState, ToHost};
use scc_protocol::exit_code;
use scc_protocol::policy::Loaded;

use super::accept::AcceptedCommand;
use super::calls::{Supervisor, Watched, read_question};
use super::host::Host;
use super::memory_kills::MemoryWatch;
use super::pool::STACK_SIZE;
use super::setup;
use crate::client::{Question, Role};
use crate::connect;
use crate::failure::{Failure, OrFail};
use crate::inspect::Caller;
use crate::locked::locked;
use crate::reaper::{ChildEvent, Reaper};
use crate::sys;

const INIT: Pid = Pid::from_raw(1);
/// How a process outside the PID namespace, such as the engine, appears inside it.
const OUTSIDE_NAMESPACE: Pid = Pid::from_raw(0);
const EVERY_PROCESS: Pid = Pid::from_raw(-1);
/// A killed process can linger in a system call on a slow disk.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

struct Sandbox {
    supervisor: Arc<Supervisor>,
    gate: GateState,
    running: Mutex<HashMap<Pid, Joined>>,
    first: Mutex<First>,
}

/// The command that the host's signals are for.
enum First {
    /// With the signals that have come for it, as after Ctrl-C during the launch.
    Awaited(SigSet),
    Started(Pid),
}

struct Joined {
    /// `scc-guard join` waits here for the exit code.
    waiter: UnixStream,
    _stderr: Arc<File>,
}

/// Supervises the commands that join, until the host says to stop or goes away.
/// Stdin and stdout are the channel.
pub fn serve(loaded: Loaded) -> Result<u8, Failure> {
    if getpid() != INIT {
        return Err(Failure(
            "`serve` must be a container's PID 1; use `scc-guard run -- COMMAND` elsewhere"
                .to_owned(),
        ));
    }
    let host = Arc::new(take_standard_streams().cannot("take the channel")?);
    let probed = setup::probe();
    setup::hide()?;
    let reaper = Reaper::new().cannot("take over signals")?;
    let queries = probed.and_then(|()| setup::gate_own_queries());
    let gate = match queries.as_ref().map_err(Failure::to_string) {
        Ok(_) => GateState::InForce,
        Err(reason) if loaded.policy.accept_shims_alone => GateState::ShimsAlone { reason },
        Err(reason) => GateState::Unavailable { reason },
    };
    let ready = ToHost::Ready {
        version: channel::VERSION,
        gate: gate.clone(),
        policy: loaded.policy.fingerprint(),
    };
    if let GateState::Unavailable { reason } = gate {
        host.send(&ready).cannot("report to the host")?;
        return Err(Failure(reason));
    }

    let supervisor = Supervisor::new(loaded, Some(host.clone())).cannot("start the supervisor")?;
    if let Ok(queries) = queries {
        supervisor
            .watch(queries, Watched::Queries)
            .cannot("start the supervisor")?;
    }
    let listener = connect::init_address()
        .and_then(|address| UnixListener::bind_addr(&address))
        .cannot("listen")?;
    host.send(&ready).cannot("report to the host")?;

    let sandbox = Arc::new(Sandbox {
        supervisor,
        gate,
        running: Mutex::default(),
        first: Mutex::new(First::Awaited(SigSet::empty())),
    });
    let memory = MemoryWatch::default();
    std::thread::scope(|scope| {
        scope.spawn(|| sandbox.accept_connections(&listener));
        scope.spawn(|| freeze_while_silent(&host));
        scope.spawn(|| memory.keep_reporting(&host));
        scope.spawn(|| {
            host.listen(
                |signal| sandbox.signal_first(signal),
                |hosts| sandbox.supervisor.allow_hosts(hosts),
            );
            shut_down(&host)
        });
        sandbox.supervise(&reaper, || memory.report(&host));
        shut_down(&host)
    })
}

/// Without the host there are no checkpoints and no audit log, so nothing may go on.
fn freeze_while_silent(host: &Host) -> ! {
    let mut is_frozen = false;
    loop {
        let is_silent = host.is_silent_after_pulse();
        if is_silent || is_frozen {
            let _ = kill(
                EVERY_PROCESS,
                if is_silent {
                    Signal::SIGSTOP
                } else {
                    Signal::SIGCONT
                },
            );
        }
        is_frozen = is_silent;
    }
}

/// Ends every process before the last word, so that the host then finds the workspace at rest.
fn shut_down(host: &Host) -> ! {
    let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
    while kill(EVERY_PROCESS, Signal::SIGKILL).is_ok() && Instant::now() < deadline {
        if sys::reap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    host.exit(0)
}

/// Moves the channel off the descriptors that children inherit.
fn take_standard_streams() -> io::Result<Host> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&nothing)?;
    dup2_stdout(&nothing)?;
    Ok(Host::new(input.into(), output.into()))
}

impl Sandbox {
    /// Returns once the engine has asked the container to stop and its commands have ended.
    fn supervise(&self, reaper: &Reaper, on_command_end: impl Fn()) {
        let mut stopping = false;
        while !(stopping && locked(&self.running).is_empty()) {
            match reaper.wait() {
                ChildEvent::Ended(process, status) => {
                    let joined = locked(&self.running).remove(&process);
                    if let Some(mut joined) = joined {
                        on_command_end();
                        let _ = joined.waiter.write_all(&[exit_code(status)]);
                    }
                }
                ChildEvent::Signalled {
                    signal,
                    sender: Some(OUTSIDE_NAMESPACE),
                } => {
                    let _ = kill(EVERY_PROCESS, signal);
                    stopping |= matches!(signal, Signal::SIGTERM | Signal::SIGINT);
                }
                ChildEvent::Signalled { .. } => {}
            }
        }
    }

    fn signal_first(&self, signal: Signal) {
        let first = match &mut *locked(&self.first) {
            First::Awaited(pending) => return pending.add(signal),
            First::Started(first) if locked(&self.running).contains_key(first) => *first,
            First::Started(_) => return,
        };
        // Ctrl-C is for the whole job, as at a terminal.
        let _ = match getpgid(Some(first)) {
            Ok(group) if signal == Signal::SIGINT && group > INIT => killpg(group, signal),
            _ => kill(first, signal),
        };
    }

    fn accept_connections(self: &Arc<Self>, listener: &UnixListener) {
        for socket in listener.incoming().flatten() {
            let sandbox = self.clone();
            // A client that gets no thread, or breaks the protocol, sees its socket close.
            let _ = std::thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn(move || sandbox.handle(socket));
        }
    }

    fn handle(&self, socket: UnixStream) -> io::Result<()> {
        let peer = Pid::from_raw(getsockopt(&socket, PeerCredentials)?.pid());
        // Containers that share a network namespace can reach each other's sockets.
        let question = read_question(&socket);
        if peer == OUTSIDE_NAMESPACE {
            return Ok(());
        }
        match question {
            Some(Question::Join(role)) => self.accept(socket, role)?,
            Some(question) => self
                .supervisor
                .reply(&socket, question, Caller { thread: peer }),
            None => {}
        }
        Ok(())
    }

    fn accept(&self, socket: UnixStream, role: Role) -> io::Result<()> {
        channel::send(&socket, &self.gate)?;
        let AcceptedCommand {
            id,
            stderr,
            starter,
        } = AcceptedCommand::accept(&socket, &self.supervisor, self.gate == GateState::InForce)?;
        locked(&self.running).insert(
            id,
            Joined {
                waiter: socket,
                _stderr: stderr,
            },
        );
        let mut first = locked(&self.first);
        if let (First::Awaited(pending), Role::Command) = (&*first, role) {
            pending.iter().try_for_each(|signal| kill(id, signal))?;
            *first = First::Started(id);
            self.supervisor.kill_last(id);
        }
        drop(starter);
        Ok(())
    }
}
