//! The life of one sandbox.

use std::time::Duration;

use nix::sys::signal::Signal;
use scc_guard::policy::NetworkMode;
use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use super::agent::LoginFeed;
use super::host_side::HostSide;
use super::interrupts::{Interrupt, Interrupts};
use super::prepare::Launch;
use super::protection::Checkpoints;
use super::supervised;
use super::timeout;
use crate::audit::{self, AuditLog, Event, Releases, Services, Severity, Supervisor, Trail};
use crate::checkpoint;
use crate::environment::MountPoints;
use crate::error::{Error, Kind, Result};
use crate::output;
use crate::sandbox::{self, Container, Engine, Execution, Janitor, Sandbox, Streams};

/// How long a command gets to end once it has been asked to.
const GRACE: Duration = Duration::from_secs(10);
const TERMINATED: u8 = 128 + Signal::SIGTERM as u8;
const KILLED: u8 = 128 + Signal::SIGKILL as u8;

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub sandbox: String,
    pub exit_code: u8,
    pub audit: audit::Summary,
    /// Absent if the last checkpoint failed.
    pub checkpoints: Option<checkpoint::Summary>,
}

impl Launch {
    /// Runs the plan's command in a new sandbox, and tells the user what happened there.
    pub fn run(mut self, streams: Streams) -> Result<Outcome> {
        if self.task.agent().is_some() && self.plan.policy.network.mode == NetworkMode::LockedDownWeb {
            output::warn("the network policy is `locked-down-web`, so the agent cannot reach its model");
        }
        sandbox::block_on(async {
            let mut interrupts = Interrupts::catch()?;
            let engine = supervised::ready_engine(&mut self.plan, &mut interrupts).await?;

            let _janitor = Janitor::spawn(&engine)?;
            let _mount_points = MountPoints::create(&self.paths, &self.plan)?;
            let host_side = HostSide::begin(&self.paths, &self.config, self.provider, &mut self.plan)?;
            let outcome = self.run_session(&engine, &host_side, &mut interrupts, streams).await;
            // After a failure or a signal, nothing is left by the time that scc exits.
            if !outcome.as_ref().is_ok_and(|outcome| is_normal(outcome.exit_code)) {
                tokio::select! {
                    () = sandbox::sweep(&engine) => {}
                    _ = interrupts.next() => {}
                }
            }
            outcome
        })
    }

    async fn run_session(
        &self,
        engine: &Engine,
        host_side: &HostSide,
        interrupts: &mut Interrupts,
        streams: Streams,
    ) -> Result<Outcome> {
        let mut sandbox = Sandbox::reserve(engine)?;
        let container = sandbox.container().clone();
        let trail = Trail::start(AuditLog::new(&self.paths), container.name(), self.workspace.root());
        let mut services = self.services();
        self.task.agent().map(|agent| agent.serve(&self.paths, &mut services)).transpose()?;
        host_side.serve(&self.config, &container, &trail, &mut services);

        let checkpoints = Checkpoints::start(self, &container, &trail)?;
        let supervisor =
            interrupts.or_cancel_after(supervised::start(&self.plan, &mut sandbox, &trail, services)).await?;
        interrupts.or_cancel(checkpoints.ready()).await?;
        trail.record(self.event("launch.started", "the sandbox started"));
        let clock = timeout::enforce(&self.config, &trail, interrupts.sender.clone());
        let command = self.run_command(&container, &supervisor, &checkpoints, interrupts, streams);
        let exit_code = self.surround(&sandbox, &supervisor, &trail, command).await;
        drop(clock);

        checkpoints.wake().await;
        tokio::join!(supervised::stop(supervisor, &container), host_side.stop());
        let closed = sandbox.close(exit_code.as_ref().is_ok_and(|code| is_normal(*code)));
        let ((), checkpoints) = tokio::join!(closed, checkpoints.finish());
        if let Ok(code) = exit_code {
            trail.record(self.event("launch.ended", "the sandbox ended").with("exit_code", code));
        }
        if matches!(exit_code, Ok(KILLED)) {
            let limit = self.plan.limits.memory_mb;
            output::note(format!(
                "the command was killed; if it needs more than {limit} MB, raise `sandbox.memory_mb`"
            ));
        }
        let audit = trail.finish();
        audit.lines().iter().for_each(output::note);
        checkpoints.iter().for_each(checkpoint::Summary::print);
        Ok(Outcome { sandbox: container.name().to_owned(), exit_code: exit_code?, audit, checkpoints })
    }

    /// What the host does on request from inside the sandbox.
    fn services(&self) -> Services {
        let mut services = Services::default();
        Releases::new(&self.paths).serve(self.workspace.root(), &mut services);
        services
    }

    async fn run_command(
        &self,
        container: &Container,
        supervisor: &Supervisor,
        checkpoints: &Checkpoints,
        interrupts: &mut Interrupts,
        streams: Streams,
    ) -> Result<u8> {
        let login = self.task.agent().map_or(Ok(None), |agent| agent.login(&self.paths))?;
        let execution = Execution {
            argv: self.plan.command.clone(),
            directory: Some(self.plan.container_workdir.display().to_string()),
            environment: self
                .plan
                .passed_environment()
                .into_iter()
                .chain(login.iter().map(LoginFeed::variable))
                .collect(),
        };
        let mut command = std::pin::pin!(container.run(execution, streams));
        let mut login = std::pin::pin!(LoginFeed::run(login, container));
        let mut deadline = None;
        loop {
            let signal = tokio::select! {
                exit_code = &mut command => return exit_code?.ok_or_else(ended_from_outside),
                never = &mut login => match never {},
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return Ok(TERMINATED),
                interrupt = interrupts.next() => match interrupt {
                    Interrupt::Signal(signal) => signal,
                    Interrupt::Stop(reason) => {
                        output::note(reason);
                        Signal::SIGTERM
                    }
                },
            };
            checkpoints.wake().await;
            supervisor.signal(signal.as_str());
            // A command may take Ctrl-C as an instruction and go on.
            if signal != Signal::SIGINT {
                deadline.get_or_insert(Instant::now() + GRACE);
            }
        }
    }

    fn event(&self, event_type: &str, message: &str) -> Event {
        Event::new(event_type, Severity::Info, message)
            .about(&self.plan.title)
            .with("provider_id", self.provider.id())
            .with("team", self.config.team_name().unwrap_or_default())
            .with("network_policy", self.plan.policy.network.mode)
    }
}

/// Higher codes say that the command could not be run, or that a signal ended it.
fn is_normal(exit_code: u8) -> bool {
    exit_code < 126
}

fn ended_from_outside() -> Error {
    Error::new(Kind::General, "the sandbox ended before its command did")
        .cause("it was stopped or killed, or the container engine went away")
        .hint("the workspace has all that was written until then; start again to go on")
}
