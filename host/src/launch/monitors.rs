//! What the host monitors while a command runs: the masks, the git hooks' needs and newly allowed
//! hosts.

use std::pin::pin;
use std::time::Duration;

use scc_base::error::Result;
use scc_base::output;
use scc_protocol::policy::NetworkPolicy;
use scc_sandbox::Sandbox;
use tokio::time::timeout;

use super::prepare::Launch;
use crate::audit::{Event, Severity, Trail};
use crate::network::Updates;
use crate::supervisor::Supervisor;

/// How long a command that has ended waits for the check of the git hooks.
const HOOK_CHECK_TIMEOUT: Duration = Duration::from_secs(3);

impl Launch {
    /// Abandons `command`, or never starts it, if a masked path has lost its mask.
    pub(super) async fn monitor<T>(
        &self,
        sandbox: &Sandbox,
        supervisor: &Supervisor,
        trail: &Trail,
        command: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut masks = self.masks.clone();
        masks.remember(&self.paths)?;
        masks.verify()?;
        tokio::select! {
            outcome = command => outcome,
            never = self.follow_hosts(sandbox, supervisor) => match never {},
            exposure = masks.watch() => {
                trail.record(Event::new("mask.lost", Severity::Error, &exposure.message));
                Err(exposure)
            }
        }
    }

    /// Checks what the git hooks need while `command` runs, so that the launch does not wait for
    /// that. Call it after the set-up, which may install those programs.
    pub(super) async fn check_hooks_beside<T>(
        &self,
        sandbox: &Sandbox,
        command: impl Future<Output = T>,
    ) -> T {
        let mut check = pin!(
            self.hook_needs
                .check(sandbox.container(), self.workspace.root())
        );
        let mut command = pin!(command);
        let outcome = tokio::select! {
            outcome = &mut command => outcome,
            () = &mut check => return command.await,
        };
        let _ = timeout(HOOK_CHECK_TIMEOUT, check).await;
        outcome
    }

    async fn follow_hosts(
        &self,
        sandbox: &Sandbox,
        supervisor: &Supervisor,
    ) -> std::convert::Infallible {
        let network = &self.plan.policy.network;
        let name = sandbox.container().name();
        let mut updates = Updates::new(
            &self.paths,
            &self.config,
            &self.options,
            &network.allowed_hosts,
            name,
        );
        loop {
            let followed = updates.follow(async |allowed_hosts| {
                supervisor.allow_hosts(allowed_hosts.clone());
                sandbox
                    .reconfigure_proxy(&NetworkPolicy {
                        allowed_hosts,
                        ..network.clone()
                    })
                    .await
            });
            if let Err(error) = followed.await {
                output::warn(
                    error
                        .within("cannot change this sandbox's hosts")
                        .to_string(),
                );
            }
        }
    }
}
