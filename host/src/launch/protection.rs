//! Ties a sandbox to the checkpoints of its workspace.

use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::{JoinSet, spawn_blocking};

use super::prepare::Launch;
use crate::audit::{Event, Severity, Trail};
use crate::checkpoint::{Limits, Notice, Protection, Summary};
use crate::error::{Describe, Error, Result};
use crate::output;
use crate::sandbox::Container;

pub(super) struct Checkpoints {
    protection: Arc<Protection>,
    container: Container,
    responder: JoinSet<()>,
}

impl Checkpoints {
    /// Begins the first checkpoint, which is taken while the container starts.
    pub fn start(launch: &Launch, container: &Container, trail: &Trail) -> Result<Self> {
        let (sender, notices) = unbounded_channel();
        let (root, limits) = (launch.workspace.root(), Limits::from(&launch.config));
        let protection = Protection::start(&launch.paths, root, limits, move |notice| drop(sender.send(notice)))?;
        let mut responder = JoinSet::new();
        responder.spawn(respond(notices, container.clone(), trail.clone()));
        Ok(Self { protection: Arc::new(protection), container: container.clone(), responder })
    }

    pub async fn ready(&self) -> Result<()> {
        let protection = Arc::clone(&self.protection);
        spawn_blocking(move || protection.wait_until_ready()).await.describe("cannot wait for the first checkpoint")?
    }

    /// Lets a paused sandbox hear a signal.
    pub async fn wake(&self) {
        if self.protection.end_pause() {
            // If it cannot be woken, it is removed.
            let _ = self.container.unpause().await;
        }
    }

    /// Call it once the sandbox's processes have ended. A failure is reported, and the command's
    /// exit code stands.
    pub async fn finish(mut self) -> Option<Summary> {
        let protection = self.protection;
        let finished = spawn_blocking(move || protection.finish()).await.describe("cannot take the last checkpoint");
        self.responder.join_next().await;
        finished.flatten().inspect_err(|error| output::warn(with_hints(error))).ok()
    }
}

async fn respond(mut notices: UnboundedReceiver<Notice>, container: Container, trail: Trail) {
    while let Some(notice) = notices.recv().await {
        let (event_type, severity, message) = match notice {
            Notice::Quarantined(change) => ("checkpoint.quarantined", Severity::Warning, change.to_string()),
            Notice::Failed(error) => {
                ("checkpoint.failed", Severity::Error, format!("new work is not protected: {}", with_hints(&error)))
            }
            Notice::Recovered => ("checkpoint.recovered", Severity::Info, "checkpoints work again".into()),
            Notice::Pause(why) => match container.pause().await {
                Ok(()) => ("launch.paused", Severity::Warning, format!("the sandbox is paused: {}", with_hints(&why))),
                Err(error) => ("checkpoint.failed", Severity::Error, format!("{}; {error}", with_hints(&why))),
            },
            Notice::Resume => match container.unpause().await {
                Ok(()) => {
                    ("launch.resumed", Severity::Info, "there is room for checkpoints, so the sandbox goes on".into())
                }
                Err(error) => ("checkpoint.failed", Severity::Error, error.to_string()),
            },
        };
        if severity == Severity::Info {
            output::note(&message);
        } else {
            output::alert(&message);
        }
        trail.record(Event::new(event_type, severity, message));
    }
}

fn with_hints(error: &Error) -> String {
    [error.to_string()].into_iter().chain(error.hints.iter().cloned()).collect::<Vec<_>>().join("; ")
}
