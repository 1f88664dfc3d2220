//! The first and last steps of every sandbox: its images, its containers and its supervisor.

use std::time::Duration;

use scc_base::error::Result;
use scc_protocol::channel::{MAX_MISSED_PULSES, PULSE};
use scc_sandbox::{
    Container, Denial, Engine, FittedPlan, LaunchPlan, Process, Sandbox, SandboxFile,
};

use super::interrupts::Interrupts;
use crate::audit::Trail;
use crate::supervisor::{Services, Supervisor};

/// Connects to the engine, fits the plan to it, and builds what images it lacks.
pub(super) async fn ready_engine<'a>(
    plan: &'a LaunchPlan,
    interrupts: &mut Interrupts,
) -> Result<(Engine, FittedPlan<'a>)> {
    let engine = interrupts.or_cancel(Engine::connect()).await?;
    let fitted = interrupts.or_cancel(FittedPlan::new(&engine, plan)).await?;
    interrupts
        .or_cancel(Sandbox::build_images(&engine, &fitted))
        .await?;
    Ok((engine, fitted))
}

pub(super) async fn start(
    fitted: &FittedPlan<'_>,
    session_files: &[SandboxFile],
    sandbox: &mut Sandbox,
    trail: &Trail,
    services: Services,
) -> Result<Supervisor> {
    let denials = trail.clone();
    let on_denial =
        move |denial: Denial| denials.host_denied(&denial.host, denial.port, &denial.method);
    let Process {
        stdin,
        stdout,
        stderr,
    } = sandbox.start(fitted, session_files, on_denial).await?;
    match Supervisor::connect(
        stdout,
        stdin,
        &fitted.plan().policy,
        trail.clone(),
        services,
    )
    .await
    {
        Ok(supervisor) => Ok(supervisor),
        Err(error) => match tokio::time::timeout(Duration::from_secs(1), stderr).await {
            Ok(Ok(complaint)) if !complaint.is_empty() => Err(error.cause(complaint)),
            _ => Err(error),
        },
    }
}

/// Returns once nothing runs in the sandbox any more, even if it is frozen.
pub(super) async fn stop(supervisor: Supervisor, container: &Container) {
    if !supervisor.stop().await && !container.remove().await {
        // The engine is gone, and may have left the sandbox running until it misses the host.
        tokio::time::sleep(PULSE * (MAX_MISSED_PULSES + 2)).await;
    }
}
