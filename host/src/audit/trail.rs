//! Writes one session's events to the audit log.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use scc_base::output;
use scc_protocol::event::{Event, Severity};

use super::flood::FloodControl;
use super::log::AuditLog;
use super::summary::{HOST_DENIED, Summary};

/// How many events may wait to be written. A full queue blocks the sender, which in turn delays the
/// command that caused the event.
const QUEUE_LENGTH: usize = 1024;
const COUNTS_EVERY: Duration = Duration::from_secs(60);

/// Stores events as they come, on a thread of its own, and counts a flood instead of storing it.
#[derive(Clone, Debug)]
pub struct Trail(SyncSender<Message>);

#[derive(Debug)]
enum Message {
    Record(Event),
    Finish(mpsc::Sender<Summary>),
}

impl Trail {
    /// Every event is labelled with the session and the workspace.
    pub fn start(log: AuditLog, session: &str, workspace: &Path) -> Self {
        let labels = [
            ("session_id", session.to_owned()),
            ("workspace_path", workspace.display().to_string()),
        ];
        let labels = labels
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect();
        let writer = Writer {
            log,
            labels,
            flood: FloodControl::default(),
            summary: Summary::default(),
        };
        let (sender, orders) = mpsc::sync_channel(QUEUE_LENGTH);
        std::thread::spawn(move || writer.run(&orders));
        Self(sender)
    }

    pub fn record(&self, event: Event) {
        output::debug(format_args!("event {}", event.event_type));
        // The writer outlives every sender.
        let _ = self.0.send(Message::Record(event));
    }

    /// Records a request that the egress proxy refused.
    pub fn host_denied(&self, host: &str, port: u16, method: &str) {
        let event = Event::new(
            HOST_DENIED,
            Severity::Error,
            "the proxy refused a host that is not allowed",
        );
        self.record(
            event
                .about(host)
                .with("port", port)
                .with("method", method)
                .with("layer", "proxy"),
        );
    }

    pub fn gate_missing(&self, reason: &str) {
        self.record(Event::new("gate.unavailable", Severity::Warning, reason));
    }

    /// Waits until all that was recorded is on disk, and sums it up.
    pub fn finish(&self) -> Summary {
        let (sender, summary) = mpsc::channel();
        let _ = self.0.send(Message::Finish(sender));
        summary.recv().unwrap_or_default()
    }
}

struct Writer {
    log: AuditLog,
    labels: BTreeMap<String, String>,
    flood: FloodControl,
    summary: Summary,
}

impl Writer {
    fn run(mut self, orders: &Receiver<Message>) {
        let mut counts_due = Instant::now() + COUNTS_EVERY;
        loop {
            let first =
                match orders.recv_timeout(counts_due.saturating_duration_since(Instant::now())) {
                    Ok(order) => Some(order),
                    Err(RecvTimeoutError::Timeout) => None,
                    Err(RecvTimeoutError::Disconnected) => break,
                };
            let mut batch = Vec::new();
            let mut waiting = Vec::new();
            for order in first
                .into_iter()
                .chain(orders.try_iter().take(QUEUE_LENGTH))
            {
                match order {
                    Message::Record(event) => batch.extend(self.admit(event)),
                    Message::Finish(sender) => waiting.push(sender),
                }
            }
            if !waiting.is_empty() || Instant::now() >= counts_due {
                batch.extend(self.flood.take_counts());
                counts_due = Instant::now() + COUNTS_EVERY;
            }
            self.store(batch);
            for sender in waiting {
                let _ = sender.send(self.summary.clone());
            }
        }
        let counts = self.flood.take_counts();
        self.store(counts);
    }

    fn admit(&mut self, event: Event) -> Option<Event> {
        let event = event.scrubbed();
        self.summary.add(&event);
        self.flood.admit(&event, Instant::now()).then_some(event)
    }

    fn store(&mut self, mut events: Vec<Event>) {
        let count = events.len();
        if count == 0 {
            return;
        }
        for event in &mut events {
            event.metadata.extend(self.labels.clone());
        }
        if let Err(error) = self.log.append_all(events) {
            output::warn(error.to_string());
            self.summary.unwritten += count;
        }
    }
}
