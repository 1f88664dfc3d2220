//! `scc-guard run`: a supervisor with one command, for use with or without a container.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill, raise};
use nix::unistd::ForkResult;
use scc_protocol::channel::{self, GateState, ToHost};
use scc_protocol::exit_code;
use scc_protocol::policy::Loaded;
use scc_rules::workspace_around;

use super::accept::AcceptedCommand;
use super::calls::{Supervisor, Watched};
use super::host::Host;
use super::setup;
use crate::failure::{FAILED, Failure, OrFail};
use crate::process_tree::kill_descendants;
use crate::reaper::Reaper;
use crate::sys;
use crate::{client, join};

/// How long the command gets to tidy up once the host has gone.
const GRACE: Duration = Duration::from_secs(3);

/// Runs the command under the gate, and ends as it does. `channel` is an inherited socket to the
/// host.
pub fn run(
    mut loaded: Loaded,
    channel: Option<RawFd>,
    command: &[OsString],
) -> Result<u8, Failure> {
    if client::in_force() {
        if channel.is_some() {
            return Err(Failure(
                "a gate is already in force here, and the kernel allows no second one".to_owned(),
            ));
        }
        if loaded.path.is_some() && client::policy().is_ok_and(|outer| outer.path != loaded.path) {
            eprintln!("scc-guard: a gate is already in force here, and its policy stays");
        }
        return Ok(join::exec(command));
    }
    let host = channel
        .map(connect)
        .transpose()
        .cannot("use the channel's descriptor")?;
    let policy = loaded.policy.fingerprint();
    // Otherwise each command would bring its own idea of what lies outside the workspace.
    if loaded.policy.workspace.is_none() {
        let here = std::env::current_dir().cannot("find the current directory")?;
        loaded
            .policy
            .set_workspace(workspace_around(&here, std::env::home_dir().as_deref()));
    }

    let started = start(loaded, host.clone(), command);
    if let Some(host) = &host {
        let gate = match &started {
            Ok(_) => GateState::InForce,
            Err(failure) => GateState::Unavailable {
                reason: failure.to_string(),
            },
        };
        host.send(&ToHost::Ready {
            version: channel::VERSION,
            gate,
            policy,
        })
        .cannot("report to the host")?;
    }
    let (
        reaper,
        AcceptedCommand {
            id: child,
            stderr: _held,
            starter,
        },
    ) = started?;
    drop(starter);
    if let Some(host) = host.clone() {
        std::thread::spawn(move || {
            host.listen(|signal| _ = kill(child, signal), drop);
            let _ = kill(child, Signal::SIGTERM);
            std::thread::sleep(GRACE);
            end_session(&host, FAILED)
        });
    }

    let status = reaper.wait_for(child, drop);
    match host {
        Some(host) => end_session(&host, exit_code(status)),
        None => Ok(imitate(status)),
    }
}

/// As in a sandbox, nothing outlasts the session, so that the host then finds the workspace at
/// rest.
fn end_session(host: &Host, code: u8) -> ! {
    kill_descendants(|_| true);
    host.exit(code)
}

fn connect(descriptor: RawFd) -> std::io::Result<Arc<Host>> {
    let socket = File::from(sys::adopt_inherited(descriptor)?);
    Ok(Arc::new(Host::new(socket.try_clone()?, socket)))
}

/// Forks the command, which stays in its first exec until the supervisor is there to answer it.
fn start(
    loaded: Loaded,
    host: Option<Arc<Host>>,
    command: &[OsString],
) -> Result<(Reaper, AcceptedCommand), Failure> {
    setup::probe()?;
    setup::hide()?;
    sys::forgo_tracing();
    prctl::set_child_subreaper(true).cannot("adopt the command's orphans")?;
    let (ours, theirs) = UnixStream::pair().cannot("start the command")?;
    let ForkResult::Parent { child } = sys::fork().cannot("start the command")? else {
        drop(ours);
        if host.is_some() {
            // It fails only for a number that is no signal.
            let _ = prctl::set_pdeathsig(Signal::SIGKILL);
        }
        join::enter(theirs, true, command);
    };
    drop(theirs);

    let supervise = || {
        let reaper = Reaper::new().cannot("take over signals")?;
        let queries = setup::gate_own_queries()?;
        let supervisor = Supervisor::new(loaded, host).cannot("start the supervisor")?;
        supervisor
            .watch(queries, Watched::Queries)
            .cannot("start the supervisor")?;
        Ok((
            reaper,
            AcceptedCommand::accept(&ours, &supervisor, true)
                .cannot("put the command under the gate")?,
        ))
    };
    supervise().inspect_err(|_| _ = kill(child, Signal::SIGKILL))
}

/// Dies of the child's signal, which is how a shell knows to stop its script after Ctrl-C.
fn imitate(status: ExitStatus) -> u8 {
    if let Some(signal) = status
        .signal()
        .and_then(|number| Signal::try_from(number).ok())
    {
        sys::reset_signal(signal);
        let _ = SigSet::from(signal)
            .thread_unblock()
            .and_then(|()| raise(signal));
    }
    exit_code(status)
}
