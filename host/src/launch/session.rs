//! The life of one session, in a sandbox or on the host: audit, checkpoints, time limit and
//! summary.

use std::time::Duration;

use nix::sys::signal::Signal;
use scc_base::error::Result;
use scc_base::output::{self, Hold};
use scc_base::store::Paths;
use scc_base::workspace::Workspace;
use scc_config::{EffectiveConfig, Provider};
use scc_protocol::channel::MemoryKills;
use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use super::agent::AgentTask;
use super::checkpoints::{Checkpoints, Processes};
use super::interrupts::{Interrupt, Interrupts};
use super::notices;
use super::silent_hooks::HookWatch;
use super::timeout;
use crate::audit::{self, AuditLog, Event, Severity, Trail};
use crate::supervisor::{Releases, Services, Supervisor};

/// How long a command gets to end once it has been asked to.
const GRACE: Duration = Duration::from_secs(10);
const TERMINATED: u8 = 128 + Signal::SIGTERM as u8;

#[derive(Debug, Serialize)]
pub struct Outcome {
    /// The session's id in the audit log, which for a sandbox is its container's name.
    pub sandbox: String,
    pub exit_code: u8,
    pub audit: audit::Summary,
    /// Absent if the last checkpoint failed.
    pub checkpoints: Option<scc_checkpoints::Summary>,
}

/// Where a session's command runs.
pub(super) trait Backend {
    /// What the audit log calls it.
    const NOUN: &str;

    fn name(&self) -> &str;

    fn processes(&self) -> Processes;

    /// Whether an agent will draw on the user's terminal.
    fn agent_has_screen(&self) -> bool;

    /// Explains a command's end by a signal, and any process that was killed for lack of memory.
    fn explain_kills(&self, _kills: Option<MemoryKills>, _exit_code: Option<u8>) {}

    /// Starts the guard's supervisor. No command may run before the checkpoints are ready.
    async fn start(&mut self, context: StartContext<'_>) -> Result<Supervisor>;

    /// Prepares the place for the command, once checkpoints cover what that may change.
    async fn set_up(
        &self,
        _supervisor: &Supervisor,
        _trail: &Trail,
        _interrupts: &mut Interrupts,
    ) -> Result<()> {
        Ok(())
    }

    /// The command's exit code.
    async fn run(&mut self, supervisor: &Supervisor, trail: &Trail) -> Result<u8>;

    /// Whether the command has had this signal from the terminal already.
    fn is_sent_by_terminal(_signal: Signal) -> bool {
        false
    }

    /// Returns once nothing runs there any more.
    async fn stop(&mut self, supervisor: Supervisor);

    async fn close(self, ended_normally: bool);
}

pub(super) struct StartContext<'a> {
    pub trail: &'a Trail,
    /// What the host does on request from under the gate.
    pub services: Services,
    pub checkpoints: &'a Checkpoints,
    pub interrupts: &'a mut Interrupts,
}

pub(super) struct Session<'a> {
    pub paths: &'a Paths,
    pub workspace: &'a Workspace,
    pub config: &'a EffectiveConfig,
    pub provider: Provider,
    pub agent: Option<&'a AgentTask>,
    /// A provider's id, or a program.
    pub title: &'a str,
}

impl Session<'_> {
    /// Runs the backend's command, and tells the user what happened there.
    pub async fn run<B: Backend>(
        &self,
        mut backend: B,
        interrupts: &mut Interrupts,
    ) -> Result<Outcome> {
        let name = backend.name().to_owned();
        let root = self.workspace.root();
        let trail = Trail::start(AuditLog::new(self.paths), &name, root);
        let mut services = Services::default();
        Releases::new(self.paths).serve(root, &mut services);
        if let Some(agent) = self.agent {
            agent.serve(self.paths, &mut services)?;
            agent.serve_handoffs(
                self.paths,
                self.config,
                self.workspace,
                &trail,
                &mut services,
            );
        }
        let hooks = HookWatch::default();
        notices::serve(backend.agent_has_screen(), hooks.clone(), &mut services);

        let checkpoints = Checkpoints::start(self.paths, self.config, backend.processes(), &trail)?;
        let supervisor = backend
            .start(StartContext {
                trail: &trail,
                services,
                checkpoints: &checkpoints,
                interrupts,
            })
            .await?;
        trail.record(self.event("launch.started", format!("the {} started", B::NOUN)));
        let clock = timeout::enforce(self.config, &trail, interrupts.sender.clone());
        let set_up = backend.set_up(&supervisor, &trail, interrupts).await;
        let held_notices =
            (set_up.is_ok() && backend.agent_has_screen()).then(Hold::covering_warnings);
        let agent_started = Instant::now();
        let exit_code = match set_up {
            Ok(()) => {
                run_forwarding_signals(&mut backend, &supervisor, &trail, &checkpoints, interrupts)
                    .await
            }
            Err(error) => Err(error),
        };
        drop(clock);

        checkpoints.wake().await;
        let memory_kills = supervisor.memory_kills();
        backend.stop(supervisor).await;
        drop(held_notices);
        backend.explain_kills(*memory_kills.borrow(), exit_code.as_ref().ok().copied());
        let closed = backend.close(exit_code.as_ref().is_ok_and(|code| is_normal(*code)));
        let ((), checkpoints) = tokio::join!(closed, checkpoints.finish());
        if self.agent.is_some() && exit_code.is_ok() {
            let changed_workspace = checkpoints
                .as_ref()
                .is_some_and(|summary| !summary.changes.is_empty());
            hooks.report(
                self.provider,
                agent_started.elapsed(),
                changed_workspace,
                &trail,
            );
        }
        if let Ok(code) = exit_code {
            trail.record(
                self.event("launch.ended", format!("the {} ended", B::NOUN))
                    .with("exit_code", code),
            );
        }
        let audit = trail.finish();
        audit.lines().iter().for_each(output::note);
        checkpoints.iter().for_each(scc_checkpoints::Summary::print);
        Ok(Outcome {
            sandbox: name,
            exit_code: exit_code?,
            audit,
            checkpoints,
        })
    }

    fn event(&self, event_type: &str, message: String) -> Event {
        Event::new(event_type, Severity::Info, message)
            .about(self.title)
            .with("provider_id", self.provider.id())
            .with("team", self.config.team_name().unwrap_or_default())
            .with("network_policy", self.config.network.value)
    }
}

/// Runs the command, and passes on to it whatever would end `scc`.
async fn run_forwarding_signals<B: Backend>(
    backend: &mut B,
    supervisor: &Supervisor,
    trail: &Trail,
    checkpoints: &Checkpoints,
    interrupts: &mut Interrupts,
) -> Result<u8> {
    let mut command = std::pin::pin!(backend.run(supervisor, trail));
    let mut deadline = None;
    loop {
        let signal = tokio::select! {
            exit_code = &mut command => return exit_code,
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
        if !B::is_sent_by_terminal(signal) {
            supervisor.signal(signal.as_str());
        }
        // A command may take Ctrl-C as an instruction and go on.
        if signal != Signal::SIGINT {
            deadline.get_or_insert(Instant::now() + GRACE);
        }
    }
}

/// Higher codes say that the command could not be run, or that a signal ended it.
pub(super) fn is_normal(exit_code: u8) -> bool {
    exit_code < 126
}
