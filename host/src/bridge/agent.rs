//! The bridge as a sandbox sees it. It keeps the configuration that the session began with.

use std::sync::Arc;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output::Report;
use scc_config::DevActionKind;
use scc_protocol::session::dev::{Printout, Request, SERVICE, STATUS_FILE, TIME_FIELDS, Verb};
use scc_sandbox::{SandboxFile, block_on};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};

use super::actions::{Bridge, Call, DEFAULT_OUTPUT_LIMIT, Session};
use crate::audit::Trail;
use crate::supervisor::Services;

/// The end of stdout and of stderr, escaped and as both text and JSON, has to fit in one message of
/// the channel.
const MAX_OUTPUT_LIMIT: usize = 32 << 10;
/// How many actions may run at once. They run on the host, outside the sandbox's limits on
/// processes and memory.
const MAX_AT_ONCE: usize = 4;

#[derive(Clone, Debug)]
pub struct AgentBridge {
    bridge: Arc<Bridge>,
    turns: Arc<Semaphore>,
    /// Each running action holds a receiver.
    ended: watch::Sender<bool>,
}

impl AgentBridge {
    pub fn new(bridge: Bridge) -> Self {
        let turns = Arc::new(Semaphore::new(MAX_AT_ONCE));
        Self {
            bridge: Arc::new(bridge),
            turns,
            ended: watch::Sender::new(false),
        }
    }

    /// What `scc dev status` answers from in the sandbox.
    pub fn status_file(&self) -> Result<SandboxFile> {
        let mut status = printout(&self.bridge.status()?);
        // The sandbox fills them in, so that launches can share one copy of their files.
        TIME_FIELDS
            .iter()
            .for_each(|field| status.envelope["metadata"][field] = Value::Null);
        Ok(SandboxFile::new(
            STATUS_FILE,
            serde_json::to_vec(&status).describe("cannot encode the dev actions")?,
        ))
    }

    pub fn serve(&self, session_id: &str, trail: &Trail, services: &mut Services) {
        let this = self.clone();
        let session = Session {
            id: session_id.to_owned(),
            trail: trail.clone(),
        };
        services.add(SERVICE, move |request| {
            Ok(printout(
                &this.run(&session, &request).unwrap_or_else(Report::from),
            ))
        });
    }

    /// Kills the actions that still run, and waits until they are audited.
    pub async fn stop(&self) {
        self.ended.send_replace(true);
        self.ended.closed().await;
    }

    fn run(&self, session: &Session, request: &Request) -> Result<Report> {
        let output_limit = request.output_limit.unwrap_or(DEFAULT_OUTPUT_LIMIT);
        if output_limit > MAX_OUTPUT_LIMIT {
            let message =
                format!("in a sandbox, `--output-limit-bytes` can be {MAX_OUTPUT_LIMIT} at most");
            return Err(Error::new(Kind::Usage, message));
        }
        let busy = || format!("{MAX_AT_ONCE} dev actions are running already; wait for one to end");
        let _turn = self.turns.try_acquire().describe_as(Kind::General, busy)?;
        let kind = match request.verb {
            Verb::Run => DevActionKind::Command,
            Verb::Logs => DevActionKind::Log,
            Verb::Health => DevActionKind::HealthCheck,
        };
        let mut ended = self.ended.subscribe();
        if *ended.borrow() {
            return Err(Error::cancelled());
        }
        let call = Call {
            kind,
            name: &request.name,
            output_limit,
            session: Some(session),
        };
        block_on(self.bridge.run(call, ended.changed()))
    }
}

fn printout(report: &Report) -> Printout {
    let (stdout, stderr) = report.plain_text();
    let mut envelope = report.envelope();
    // The warnings are about the session and meant for the developer, so the agent does not get
    // them.
    envelope["status"]["warnings"] = json!([]);
    Printout {
        stdout,
        stderr,
        envelope,
        exit_code: report.exit_code(),
    }
}
