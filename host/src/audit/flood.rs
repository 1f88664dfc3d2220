//! Decides which of a session's events are stored and which are only counted.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use scc_protocol::event::{COMMAND, Event, Severity};

/// The event that stands for those that were only counted.
pub const FLOOD: &str = "audit.flood";

/// Beyond this many, kinds of event share one allowance, since an agent can make up rule names.
const MAX_KINDS: usize = 256;

#[derive(Clone, Copy, Debug)]
struct Rate {
    burst: u32,
    then_one_every: Duration,
}

const USUAL: Rate = Rate {
    burst: 200,
    then_one_every: Duration::from_secs(10),
};
/// A build runs thousands of commands, and a policy that logs them wants them all.
const EVERY_COMMAND: Rate = Rate {
    burst: 100_000,
    then_one_every: Duration::from_millis(100),
};

/// Each rule has an allowance of its own, so a flood under one does not hide a refusal under
/// another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    event_type: String,
    layer: Option<String>,
    rule: Option<String>,
}

#[derive(Debug)]
struct Allowance {
    /// When the allowance will be full again.
    whole_at: Instant,
    counted: u64,
}

#[derive(Debug, Default)]
pub struct FloodControl(BTreeMap<Kind, Allowance>);

impl FloodControl {
    /// Whether to store the event. If not, it has been counted.
    pub fn admit(&mut self, event: &Event, now: Instant) -> bool {
        let field = |key| event.get(key).map(str::to_owned);
        let mut kind = Kind {
            event_type: event.event_type.clone(),
            layer: field("layer"),
            rule: field("rule"),
        };
        if self.0.len() >= MAX_KINDS && !self.0.contains_key(&kind) {
            kind.rule = None;
        }
        let rate = if event.event_type == COMMAND {
            EVERY_COMMAND
        } else {
            USUAL
        };
        let allowance = self.0.entry(kind).or_insert(Allowance {
            whole_at: now,
            counted: 0,
        });

        let whole_at = allowance.whole_at.max(now) + rate.then_one_every;
        let admitted = whole_at - now <= rate.then_one_every * rate.burst;
        if admitted {
            allowance.whole_at = whole_at;
        } else {
            allowance.counted += 1;
        }
        admitted
    }

    /// One event for each kind that was counted since the last call.
    pub fn take_counts(&mut self) -> Vec<Event> {
        let flooded = self
            .0
            .iter_mut()
            .filter(|(_, allowance)| allowance.counted > 0);
        flooded
            .map(|(kind, allowance)| count_event(kind, std::mem::take(&mut allowance.counted)))
            .collect()
    }
}

fn count_event(kind: &Kind, count: u64) -> Event {
    let message = format!(
        "{count} more `{}` events were counted and not stored",
        kind.event_type
    );
    let event = Event::new(FLOOD, Severity::Warning, message)
        .with("of", &kind.event_type)
        .with("count", count);
    match &kind.rule {
        Some(rule) => event.with("rule", rule),
        None => event,
    }
}

#[cfg(test)]
mod tests {
    use scc_protocol::event::SAFETY_CHECK;

    use super::*;

    fn refusal(rule: &str) -> Event {
        Event::new(SAFETY_CHECK, Severity::Error, "refused").with("rule", rule)
    }

    #[test]
    fn a_flood_is_counted_and_hides_no_other_rule() {
        let mut control = FloodControl::default();
        let now = Instant::now();
        let stored = (0..10_000)
            .filter(|_| control.admit(&refusal("git.reset_hard"), now))
            .count();
        assert_eq!(stored, 200);
        assert!(control.admit(&refusal("git.force_push"), now));
        assert!(control.admit(&refusal("git.reset_hard"), now + Duration::from_secs(10)));

        let counts = control.take_counts();
        assert_eq!(
            counts
                .iter()
                .map(|event| event.get("count"))
                .collect::<Vec<_>>(),
            [Some("9800")]
        );
        assert_eq!(control.take_counts(), []);
    }

    #[test]
    fn made_up_rules_do_not_grow_memory() {
        let mut control = FloodControl::default();
        let now = Instant::now();
        let stored = (0..10_000)
            .filter(|number| control.admit(&refusal(&format!("rule.{number}")), now))
            .count();
        assert_eq!((stored, control.0.len()), (MAX_KINDS + 200, MAX_KINDS + 1));
    }
}
