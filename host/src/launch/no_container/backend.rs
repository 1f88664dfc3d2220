//! The backend for a session with no container: `scc-guard run` as a child, on the user's own
//! terminal.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::signal::Signal;
use nix::unistd::{getpgrp, tcgetpgrp};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{Paths, create_private_dir};
use scc_gate::terminal::SavedTerminal;
use scc_protocol::exit_code;
use scc_protocol::session::status_line::NETWORK_VARIABLE;
use scc_sandbox::Streams;
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;

use super::plan::NoContainerPlan;
use super::session_files::SessionFiles;
use super::write_protection::WriteProtection;
use crate::agent::{self, Variables};
use crate::audit::Trail;
use crate::launch::agent::with_handoff_runner;
use crate::launch::checkpoints::Processes;
use crate::launch::notices;
use crate::launch::session::{Backend, StartContext};
use crate::supervisor::Supervisor;

const FAILURE: &str = "cannot start the guard's supervisor";

pub struct OnHost<'a> {
    plan: &'a NoContainerPlan,
    streams: Streams,
    session_files: SessionFiles,
    protection: WriteProtection,
    /// Stands in for a temporary directory that takes no new entries, because scc's state is below
    /// it.
    scratch: Option<TempDir>,
    terminal: SavedTerminal,
    processes: Processes,
    supervisor: Option<Child>,
}

impl<'a> OnHost<'a> {
    pub fn new(paths: &Paths, plan: &'a NoContainerPlan, streams: Streams) -> Result<Self> {
        // The agent may be unable to create these.
        let own = agent::of(plan.provider_id)
            .profile()
            .directory_in(&paths.home, &Variables::of_this_process());
        paths
            .own_directories()
            .into_iter()
            .chain([own.as_path()])
            .try_for_each(create_private_dir)?;

        let protection = WriteProtection::of(&plan.protected);
        let scratch = (!protection.takes_new_entries(&std::env::temp_dir()))
            .then(|| TempDir::with_prefix("scc-"));
        Ok(Self {
            scratch: scratch
                .transpose()
                .describe("cannot create a temporary directory")?,
            session_files: SessionFiles::unpack(plan)?,
            terminal: SavedTerminal::now(),
            processes: Processes::Below(Default::default()),
            supervisor: None,
            plan,
            streams,
            protection,
        })
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "the guard is named by its absolute path, and the agent needs the whole `PATH` and scc's streams"
    )]
    fn command(&self, channel: &UnixStream) -> Result<Command> {
        let NoContainerPlan {
            guard,
            command: agent,
            handoff,
            entry_dir,
            ..
        } = self.plan;
        let (agent, environment) =
            with_handoff_runner(&guard.to_string_lossy(), agent, handoff.as_ref())?;
        let mut command = Command::new(guard);
        command
            .arg("run")
            .arg("--policy")
            .arg(&self.session_files.policy);
        command
            .args(["--channel-fd", &channel.as_raw_fd().to_string(), "--"])
            .args(agent);
        command
            .current_dir(entry_dir)
            .env("PWD", entry_dir)
            .envs(environment)
            .env(NETWORK_VARIABLE, "no container");
        if let Some(scratch) = &self.scratch {
            command
                .env("TMPDIR", scratch.path())
                .env("CLAUDE_CODE_TMPDIR", scratch.path());
        }
        if self.streams == Streams::PipesToStderr {
            command.stdout(Stdio::from(io::stderr()));
        }
        Ok(command)
    }

    /// Starts the agent too, and returns the host's end of the channel.
    fn spawn(&mut self) -> Result<tokio::net::UnixStream> {
        let (ours, theirs) = UnixStream::pair().describe(FAILURE)?;
        let mut command = self.command(&theirs)?;
        let protection = &self.protection;
        let runtime = Handle::current();
        // On a thread of its own, so that the rest of scc can still write.
        let spawn = move || {
            let _runtime = runtime.enter();
            protection.apply_to_this_thread()?;
            fcntl(&theirs, FcntlArg::F_SETFD(FdFlag::empty())).describe(FAILURE)?;
            command.spawn().describe(FAILURE)
        };
        let child = std::thread::scope(|scope| scope.spawn(spawn).join());
        let child = child.map_err(|_| Error::new(Kind::General, FAILURE))??;
        if let (Processes::Below(ancestor), Some(id)) = (&self.processes, child.id()) {
            ancestor.get_or_init(|| id);
        }
        self.supervisor = Some(child);
        ours.set_nonblocking(true)
            .and_then(|()| tokio::net::UnixStream::from_std(ours))
            .describe(FAILURE)
    }
}

impl Backend for OnHost<'_> {
    const NOUN: &'static str = "session with no container";

    fn name(&self) -> &str {
        &self.plan.name
    }

    fn processes(&self) -> Processes {
        self.processes.clone()
    }

    fn agent_has_screen(&self) -> bool {
        notices::takes_screen(self.streams, self.plan.handoff.as_ref())
    }

    async fn start(
        &mut self,
        StartContext {
            trail,
            services,
            checkpoints,
            interrupts,
        }: StartContext<'_>,
    ) -> Result<Supervisor> {
        interrupts.or_cancel(checkpoints.ready()).await?;
        let (input, output) = self.spawn()?.into_split();
        let supervisor =
            Supervisor::connect(input, output, &self.plan.policy, trail.clone(), services).await;
        let hint = "with no container, the gate needs seccomp user notification, from Linux 5.9; or use a sandbox";
        supervisor.map_err(|error| match error.kind {
            Kind::Prerequisite => Error {
                hints: vec![hint.to_owned()],
                ..error
            },
            _ => error,
        })
    }

    async fn run(&mut self, _supervisor: &Supervisor, _trail: &Trail) -> Result<u8> {
        let supervisor = self
            .supervisor
            .as_mut()
            .ok_or_else(|| Error::new(Kind::General, FAILURE))?;
        supervisor
            .wait()
            .await
            .map(exit_code)
            .describe("cannot wait for the agent")
    }

    fn is_sent_by_terminal(signal: Signal) -> bool {
        matches!(signal, Signal::SIGINT | Signal::SIGQUIT)
            && tcgetpgrp(io::stdin()) == Ok(getpgrp())
    }

    async fn stop(&mut self, supervisor: Supervisor) {
        if let (false, Some(stuck)) = (supervisor.stop().await, &mut self.supervisor) {
            // The agent dies with it. It fails only if it has ended after all.
            let _ = stuck.kill().await;
        }
        self.terminal.restore();
    }

    async fn close(self, _ended_normally: bool) {}
}
