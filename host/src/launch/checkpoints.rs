//! Ties a session to the checkpoints of its workspace.

use std::sync::Arc;
#[cfg(target_os = "linux")]
use std::sync::OnceLock;

use scc_base::error::{Describe, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_checkpoints::{CheckpointSession, Notice, Summary};
use scc_config::EffectiveConfig;
use scc_sandbox::Container;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::{JoinSet, spawn_blocking};

use crate::audit::{Event, Severity, Trail};
use crate::remote;
use crate::settings;

const PAUSED: &str = "launch.paused";

/// What is frozen while there is no room for checkpoints.
#[derive(Clone)]
pub(super) enum Processes {
    In(Box<Container>),
    /// Those below a supervisor on the host, once it has started.
    #[cfg(target_os = "linux")]
    Below(Arc<OnceLock<u32>>),
}

impl Processes {
    async fn set_frozen(&self, frozen: bool) -> Result<()> {
        match self {
            Self::In(container) if frozen => container.pause().await,
            Self::In(container) => container.unpause().await,
            #[cfg(target_os = "linux")]
            Self::Below(supervisor) => {
                supervisor
                    .get()
                    .inspect(|&&id| scc_gate::process_tree::set_frozen_below(id, frozen));
                Ok(())
            }
        }
    }
}

pub(super) struct Checkpoints {
    session: Arc<CheckpointSession>,
    processes: Processes,
    responder: JoinSet<()>,
}

impl Checkpoints {
    /// Begins the first checkpoint, which is taken while the container starts.
    pub fn start(
        paths: &Paths,
        config: &EffectiveConfig,
        processes: Processes,
        trail: &Trail,
    ) -> Result<Self> {
        let (sender, notices) = unbounded_channel();
        let root = &config.workspace;
        let limits = settings::checkpoint_limits(config);
        let session = CheckpointSession::start(
            paths,
            root,
            limits,
            remote::differ_only_by_concealment,
            move |notice| drop(sender.send(notice)),
        )?;
        let mut responder = JoinSet::new();
        responder.spawn(respond(notices, processes.clone(), trail.clone()));
        Ok(Self {
            session: Arc::new(session),
            processes,
            responder,
        })
    }

    pub async fn ready(&self) -> Result<()> {
        let session = Arc::clone(&self.session);
        spawn_blocking(move || session.wait_until_ready())
            .await
            .describe("cannot wait for the first checkpoint")?
    }

    /// Resumes a paused sandbox, so that it can receive a signal.
    pub async fn wake(&self) {
        if self.session.end_pause() {
            // If it cannot be woken, it is removed.
            let _ = self.processes.set_frozen(false).await;
        }
    }

    /// Call it once the sandbox's processes have ended. A failure is reported, and the command's
    /// exit code stands.
    pub async fn finish(mut self) -> Option<Summary> {
        let session = self.session;
        let finished = spawn_blocking(move || session.finish())
            .await
            .describe("cannot take the last checkpoint");
        self.responder.join_next().await;
        finished
            .flatten()
            .inspect_err(|error| output::warn(error.with_hints()))
            .ok()
    }
}

async fn respond(mut notices: UnboundedReceiver<Notice>, processes: Processes, trail: Trail) {
    while let Some(notice) = notices.recv().await {
        let (event_type, severity, message) = match notice {
            Notice::Quarantined(change) => (
                "checkpoint.quarantined",
                Severity::Warning,
                change.to_string(),
            ),
            Notice::Failed(error) => (
                "checkpoint.failed",
                Severity::Error,
                format!("new work is not protected: {}", error.with_hints()),
            ),
            Notice::Recovered => (
                "checkpoint.recovered",
                Severity::Info,
                "checkpoints work again".into(),
            ),
            Notice::Pause(why) => match processes.set_frozen(true).await {
                Ok(()) => (
                    PAUSED,
                    Severity::Warning,
                    format!("the sandbox is paused: {}", why.with_hints()),
                ),
                Err(error) => (
                    "checkpoint.failed",
                    Severity::Error,
                    format!("{}; {error}", why.with_hints()),
                ),
            },
            Notice::Resume => match processes.set_frozen(false).await {
                Ok(()) => (
                    "launch.resumed",
                    Severity::Info,
                    "there is room for checkpoints, so the sandbox goes on".into(),
                ),
                Err(error) => ("checkpoint.failed", Severity::Error, error.to_string()),
            },
        };
        if severity == Severity::Info {
            output::note(&message);
        } else if event_type == PAUSED {
            output::alert_while_frozen(&message);
        } else {
            output::alert(&message);
        }
        trail.record(Event::new(event_type, severity, message));
    }
}
