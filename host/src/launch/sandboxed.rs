//! A session in a sandbox.

use nix::sys::signal::Signal;
use scc_base::error::{Error, Kind, Result};
use scc_base::output;
use scc_protocol::channel::MemoryKills;
use scc_protocol::policy::NetworkMode;
use scc_sandbox::{Engine, Execution, FittedPlan, Janitor, Sandbox, Streams, guard_binary};

use super::agent::with_handoff_runner;
use super::checkpoints::Processes;
use super::host_side::HostSide;
use super::interrupts::Interrupts;
use super::login_feed::LoginFeed;
use super::prepare::Launch;
use super::session::{Backend, Outcome, Session, StartContext, is_normal};
use super::{notices, supervised};
use crate::audit::Trail;
use crate::environment::missing_tools::MissingTools;
use crate::environment::setup::Setup;
use crate::environment::{MountPoints, Ports};
use crate::supervisor::{Supervisor, describe_memory_kills};

const KILLED: u8 = 128 + Signal::SIGKILL as u8;

struct InSandbox<'a> {
    launch: &'a Launch,
    fitted: &'a FittedPlan<'a>,
    sandbox: Sandbox,
    host_side: &'a HostSide,
    missing_tools: &'a MissingTools,
    streams: Streams,
}

impl Launch {
    /// Runs the plan's command in a new sandbox, and tells the user what happened there.
    pub fn run(self, streams: Streams) -> Result<Outcome> {
        if self.task.agent().is_some()
            && self.plan.policy.network.mode == NetworkMode::LockedDownWeb
        {
            output::warn(
                "the network policy is `locked-down-web`, so the agent cannot reach its model",
            );
        }
        scc_sandbox::block_on(async {
            let mut interrupts = Interrupts::catch()?;
            let (engine, fitted) = supervised::ready_engine(&self.plan, &mut interrupts).await?;

            let _janitor = Janitor::spawn(&engine)?;
            let _mount_points = MountPoints::create(&self.paths, &fitted)?;
            let host_side = HostSide::begin(&self.paths, &self.config, self.provider)?;
            let outcome = self
                .run_session(&engine, &fitted, &host_side, &mut interrupts, streams)
                .await;
            // After a failure or a signal, nothing is left by the time that scc exits.
            if !outcome
                .as_ref()
                .is_ok_and(|outcome| is_normal(outcome.exit_code))
            {
                tokio::select! {
                    () = scc_sandbox::collect_garbage(&engine) => {}
                    _ = interrupts.next() => {}
                }
            }
            outcome
        })
    }

    async fn run_session(
        &self,
        engine: &Engine,
        fitted: &FittedPlan<'_>,
        host_side: &HostSide,
        interrupts: &mut Interrupts,
        streams: Streams,
    ) -> Result<Outcome> {
        let Self {
            paths,
            workspace,
            config,
            provider,
            task,
            plan,
            ..
        } = self;
        let session = Session {
            paths,
            workspace,
            config,
            provider: *provider,
            agent: task.agent(),
            title: &plan.title,
        };
        let missing_tools = &MissingTools::default();
        let backend = InSandbox {
            launch: self,
            fitted,
            sandbox: Sandbox::reserve(engine)?,
            host_side,
            missing_tools,
            streams,
        };
        let outcome = session.run(backend, interrupts).await?;
        missing_tools.lines().iter().for_each(output::note);
        Ok(outcome)
    }
}

impl InSandbox<'_> {
    async fn run_command(&self) -> Result<u8> {
        let Launch {
            paths,
            task,
            plan,
            handoff,
            ..
        } = self.launch;
        let container = self.sandbox.container();
        let login = task.agent().map_or(Ok(None), |agent| {
            LoginFeed::open(paths, agent.launched.provider)
        })?;
        let (argv, mut environment) =
            with_handoff_runner(guard_binary::IN_SANDBOX, &plan.command, handoff.as_ref())?;
        environment.extend(
            plan.passed_environment()
                .into_iter()
                .chain(login.iter().map(LoginFeed::variable)),
        );
        let execution = Execution {
            argv,
            directory: Some(plan.container_workdir.display().to_string()),
            environment,
        };
        tokio::select! {
            exit_code = container.run(execution, self.streams) => exit_code?.ok_or_else(ended_from_outside),
            never = LoginFeed::run(login, container) => match never {},
        }
    }
}

impl Backend for InSandbox<'_> {
    const NOUN: &'static str = "sandbox";

    fn name(&self) -> &str {
        self.sandbox.container().name()
    }

    fn processes(&self) -> Processes {
        Processes::In(self.sandbox.container().clone().into())
    }

    fn agent_has_screen(&self) -> bool {
        self.launch.task.agent().is_some()
            && notices::takes_screen(self.streams, self.launch.handoff.as_ref())
    }

    fn explain_kills(&self, kills: Option<MemoryKills>, exit_code: Option<u8>) {
        match kills {
            Some(kills) => output::warn(describe_memory_kills(
                kills,
                self.launch.plan.limits.memory_mb,
            )),
            None if exit_code == Some(KILLED) => {
                output::note("the command was killed with SIGKILL")
            }
            None => {}
        }
    }

    async fn start(&mut self, context: StartContext<'_>) -> Result<Supervisor> {
        let StartContext {
            trail,
            mut services,
            checkpoints,
            interrupts,
        } = context;
        self.host_side.serve(
            &self.launch.config,
            self.sandbox.container(),
            trail,
            &mut services,
        );
        self.missing_tools.serve(&mut services);
        let starting = supervised::start(
            self.fitted,
            self.host_side.files(),
            &mut self.sandbox,
            trail,
            services,
        );
        let supervisor = interrupts.or_cancel_after(starting).await?;
        interrupts.or_cancel(checkpoints.ready()).await?;
        Ok(supervisor)
    }

    async fn set_up(
        &self,
        supervisor: &Supervisor,
        trail: &Trail,
        interrupts: &mut Interrupts,
    ) -> Result<()> {
        let Launch { paths, config, .. } = self.launch;
        let Some(setup) = Setup::pending(paths, &config.environment, self.fitted, &self.sandbox)?
        else {
            return Ok(());
        };
        interrupts
            .or_cancel(self.launch.monitor(
                &self.sandbox,
                supervisor,
                trail,
                setup.run(&self.sandbox),
            ))
            .await
    }

    async fn run(&mut self, supervisor: &Supervisor, trail: &Trail) -> Result<u8> {
        let _ports =
            Ports::publish(&self.launch.plan.published_ports, self.sandbox.container()).await;
        let command = self
            .launch
            .check_hooks_beside(&self.sandbox, self.run_command());
        self.launch
            .monitor(&self.sandbox, supervisor, trail, command)
            .await
    }

    async fn stop(&mut self, supervisor: Supervisor) {
        tokio::join!(
            supervised::stop(supervisor, self.sandbox.container()),
            self.host_side.stop()
        );
    }

    async fn close(self, ended_normally: bool) {
        self.sandbox.close(ended_normally).await;
    }
}

fn ended_from_outside() -> Error {
    Error::new(Kind::General, "the sandbox ended before its command did")
        .cause("it was stopped or killed, or the container engine went away")
        .hint("the workspace has all that was written until then; start again to go on")
}
