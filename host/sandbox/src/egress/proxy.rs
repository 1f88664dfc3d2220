//! One session's Squid process.

use std::time::Duration;

use bollard::container::LogOutput;
use futures_util::StreamExt;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use scc_protocol::policy::NetworkPolicy;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::rules;
use super::upstream::Upstream;
use crate::container::{Container, Execution, Frames, Input};
use crate::plan::LaunchPlan;

const READY_MESSAGE: &str = "Accepting HTTP Socket connections";
const START_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// A request that the proxy refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub method: String,
    pub host: String,
    pub port: u16,
}

/// Squid is killed when its input closes, so it cannot outlast `scc`.
pub struct Proxy {
    input: Mutex<Input>,
    address: String,
    /// How Squid reaches the hosts that it allows.
    route: String,
    /// Changes whenever Squid has read a new configuration.
    reloads: watch::Receiver<()>,
    uplink: String,
    /// Closed before an orderly stop, so that the end of Squid is no surprise.
    expected_to_run: oneshot::Receiver<()>,
    following: JoinHandle<()>,
}

impl Proxy {
    /// `address` is the sidecar's on the internal network, with the prefix length.
    pub(super) async fn start(
        sidecar: &Container,
        address: &str,
        plan: &LaunchPlan,
        on_denial: impl Fn(Denial) + Send + 'static,
    ) -> Result<Self> {
        const FAILURE: &str = "the egress proxy did not start";
        let config = rules::squid_config(address, &plan.policy.network)?;
        plan.policy
            .network
            .allowed_hosts
            .iter()
            .filter_map(rules::why_ineffective)
            .for_each(output::warn);
        let route = plan
            .upstream
            .as_ref()
            .map(Upstream::squid_lines)
            .unwrap_or_default();
        let script = Execution::of(&["bash", "/usr/local/lib/scc/session.sh"]);
        let (_, mut input, mut frames) = sidecar.exec(script, false).await?;
        input
            .write_all(format!("{config}{route}\0").as_bytes())
            .await
            .describe(FAILURE)?;
        let ready = timeout(START_TIMEOUT, await_ready(&mut frames))
            .await
            .describe(FAILURE)?;
        ready.map_err(|messages| Error::new(Kind::General, FAILURE).cause(messages))?;

        let (running, expected_to_run) = oneshot::channel();
        let (reloaded, reloads) = watch::channel(());
        let following = tokio::spawn(async move {
            follow(frames, on_denial, reloaded).await;
            if !running.is_closed() {
                output::warn(
                    "the egress proxy has ended, so this sandbox has no network; start it again to get one",
                );
            }
        });
        Ok(Self {
            input: Mutex::new(input),
            address: address.to_owned(),
            route,
            reloads,
            uplink: plan.uplink.clone(),
            expected_to_run,
            following,
        })
    }

    /// Returns once Squid follows the new rules.
    pub async fn reconfigure(&self, policy: &NetworkPolicy) -> Result<()> {
        const FAILURE: &str = "the egress proxy did not take its new rules";
        let config = format!(
            "{}{}\0",
            rules::squid_config(&self.address, policy)?,
            self.route
        );
        let mut input = self.input.lock().await;
        let mut reloads = self.reloads.clone();
        reloads.mark_unchanged();
        input.write_all(config.as_bytes()).await.describe(FAILURE)?;
        timeout(START_TIMEOUT, reloads.changed())
            .await
            .describe(FAILURE)?
            .describe(FAILURE)
    }

    pub(super) fn uplink(&self) -> &str {
        &self.uplink
    }

    /// Says whether Squid ran until now and is gone.
    pub(super) async fn stop(mut self) -> bool {
        let was_running = !self.following.is_finished();
        self.expected_to_run.close();
        was_running
            && self.input.get_mut().shutdown().await.is_ok()
            && timeout(STOP_TIMEOUT, self.following).await.is_ok()
    }
}

/// Fails with Squid's last messages.
async fn await_ready(frames: &mut Frames) -> std::result::Result<(), String> {
    let mut messages = String::new();
    while let Some(Ok(frame)) = frames.next().await {
        messages.push_str(&frame.to_string());
        if messages.contains(READY_MESSAGE) {
            return Ok(());
        }
    }
    let lines: Vec<_> = messages.lines().collect();
    Err(lines[lines.len().saturating_sub(8)..].join("\n"))
}

/// Refusals come on stdout, and Squid's own messages on stderr.
async fn follow(mut frames: Frames, on_denial: impl Fn(Denial), reloaded: watch::Sender<()>) {
    let mut refusals = String::new();
    let mut messages = String::new();
    while let Some(Ok(frame)) = frames.next().await {
        let is_refusal = matches!(frame, LogOutput::StdOut { .. });
        let pending = if is_refusal {
            &mut refusals
        } else {
            &mut messages
        };
        pending.push_str(&frame.to_string());
        let complete = pending.rfind('\n').map_or(0, |last| last + 1);
        let lines = pending.drain(..complete);
        if is_refusal {
            lines
                .as_str()
                .lines()
                .filter_map(parse_denial)
                .for_each(&on_denial);
        } else if lines.as_str().contains(READY_MESSAGE) {
            reloaded.send_replace(());
        }
    }
}

/// Reads the `refusal` log format, in which a 403 from the server itself has another result code.
fn parse_denial(line: &str) -> Option<Denial> {
    let [result, method, host, port] = line.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let denial = Denial {
        method: method.to_owned(),
        host: host.to_owned(),
        port: port.parse().ok()?,
    };
    result.starts_with("TCP_DENIED").then_some(denial)
}
