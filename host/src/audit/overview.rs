//! Totals over all the safety events that the log holds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use scc_base::error::Result;
use scc_protocol::event::SAFETY_CHECK;
use scc_protocol::policy::Glob;
use serde::Serialize;

use super::flood::FLOOD;
use super::log::{AuditLog, Entry};
use super::reader::{Filter, Reader};
use super::summary::HOST_DENIED;

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    pub sink_path: PathBuf,
    pub blocked_count: u64,
    pub warned_count: u64,
    pub released_count: u64,
    pub denied_count: u64,
    /// Events of any type that were counted in a flood instead of being stored.
    pub counted_only: u64,
    pub by_rule: BTreeMap<String, u64>,
    pub by_host: BTreeMap<String, u64>,
    /// Oldest first.
    pub recent_events: Vec<Entry>,
}

impl Overview {
    pub fn read(log: AuditLog, recent: usize) -> Result<Self> {
        let mut overview = Self {
            sink_path: log.path(),
            ..Self::default()
        };
        let types = [SAFETY_CHECK, HOST_DENIED, FLOOD].map(Glob::new);
        let filter = Filter {
            event_types: types.into(),
            ..Filter::default()
        };
        let (mut entries, _) = Reader::open(log, filter, usize::MAX)?;
        entries.iter().for_each(|entry| overview.add(entry));
        overview.recent_events = entries.split_off(entries.len().saturating_sub(recent));
        Ok(overview)
    }

    fn add(&mut self, Entry { event, .. }: &Entry) {
        let (total, tally, name) = match (event.event_type.as_str(), event.get("verdict")) {
            (FLOOD, _) => {
                return self.counted_only += event
                    .get("count")
                    .and_then(|count| count.parse().ok())
                    .unwrap_or(0);
            }
            (HOST_DENIED, _) => (
                &mut self.denied_count,
                &mut self.by_host,
                event.subject.as_deref(),
            ),
            (_, Some("block")) => (
                &mut self.blocked_count,
                &mut self.by_rule,
                event.get("rule"),
            ),
            (_, Some("warn")) => (&mut self.warned_count, &mut self.by_rule, event.get("rule")),
            (_, Some("released")) => (
                &mut self.released_count,
                &mut self.by_rule,
                event.get("rule"),
            ),
            _ => return,
        };
        *total += 1;
        *tally
            .entry(name.unwrap_or_default().to_owned())
            .or_default() += 1;
    }
}
