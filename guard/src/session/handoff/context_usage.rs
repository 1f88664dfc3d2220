//! Decides whether a pause is the one at which to hand off.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::hook::{Moment, Pause};
use super::transcript::Reading;

/// What Claude Code uses of a larger window unless it is told otherwise. It stands in until the
/// status line has reported, which with no terminal it never does.
const USUAL_WINDOW: u64 = 400_000;
/// How much of the window a successor must add before it hands off in turn. Under a threshold lower
/// than a fresh conversation's own size, there would otherwise be nothing but hand-offs.
const LEAST_PROGRESS: f64 = 0.05;
/// An interrupted subagent may never say that it has stopped.
const SUBAGENT_SILENCE: Duration = Duration::from_mins(15);
const MAX_PAUSES_SKIPPED: u32 = 16;

pub struct ContextUsage {
    threshold: f64,
    pub reported_window: Option<u64>,
    /// When each running subagent was last heard of.
    subagents: HashMap<String, Instant>,
    conversation: Conversation,
    expects_successor: bool,
}

#[derive(Default)]
struct Conversation {
    id: String,
    /// For a successor, its first reading.
    baseline: Option<u64>,
    /// Identifies the reading at the previous pause.
    position: Option<u64>,
    failures: u32,
    pauses_to_skip: u32,
    is_documented: bool,
}

impl ContextUsage {
    pub fn new(threshold: f64) -> Self {
        Self {
            threshold,
            reported_window: None,
            subagents: HashMap::new(),
            conversation: Conversation::default(),
            expects_successor: false,
        }
    }

    pub fn note_subagent(&mut self, id: String, is_running: bool) {
        match is_running {
            true => self.subagents.insert(id, Instant::now()),
            false => self.subagents.remove(&id),
        };
    }

    /// Whether the model has replied since the previous pause.
    pub fn is_new(&self, pause: &Pause, reading: Reading) -> bool {
        self.conversation.id != pause.conversation
            || self.conversation.position != Some(reading.position)
    }

    /// Whether the next reading is the one from which a successor's progress is counted.
    pub fn awaits_baseline(&self) -> bool {
        self.expects_successor
    }

    /// The size of the window, if it is time to hand off.
    pub fn due(&mut self, pause: &Pause, reading: Reading) -> Option<u64> {
        // Codex records a reply once all its calls have returned. Until the next record, one may be
        // running.
        let is_between_calls = pause.moment != Moment::BeforeCall || self.is_new(pause, reading);
        if self.conversation.id != pause.conversation {
            let baseline = std::mem::take(&mut self.expects_successor).then_some(reading.tokens);
            self.conversation = Conversation {
                id: pause.conversation.clone(),
                baseline,
                ..Conversation::default()
            };
        }
        self.subagents
            .retain(|_, heard| heard.elapsed() < SUBAGENT_SILENCE);
        let conversation = &mut self.conversation;
        conversation.position = Some(reading.position);

        let window = reading
            .window
            .or(self.reported_window)
            .or(pause.model_window.map(|it| it.min(USUAL_WINDOW)))?;
        let share = |fraction: f64| (fraction * window as f64).round() as u64;
        let least = conversation
            .baseline
            .map_or(0, |baseline| baseline.saturating_add(share(LEAST_PROGRESS)));
        if reading.tokens < share(self.threshold) {
            // Compaction has made room, so the next time that it fills is news.
            conversation.is_documented = false;
            return None;
        }
        if reading.tokens < least
            || conversation.is_documented
            || !is_between_calls
            || !self.subagents.is_empty()
        {
            return None;
        }
        let Some(left) = conversation.pauses_to_skip.checked_sub(1) else {
            return Some(window);
        };
        conversation.pauses_to_skip = left;
        None
    }

    /// The next try is at the next pause, and later ones come ever more seldom.
    pub fn note_failure(&mut self) {
        let conversation = &mut self.conversation;
        conversation.pauses_to_skip =
            (2_u32.saturating_pow(conversation.failures) - 1).min(MAX_PAUSES_SKIPPED);
        conversation.failures += 1;
    }

    pub fn note_document(&mut self, has_successor: bool) {
        self.conversation.is_documented = true;
        self.expects_successor = has_successor;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_due(
        context_usage: &mut ContextUsage,
        conversation: &str,
        moment: Moment,
        tokens: u64,
    ) -> bool {
        let pause = Pause {
            conversation: conversation.into(),
            transcript: "/t".into(),
            directory: None,
            moment,
            model_window: Some(1_000_000),
            latest: String::new(),
            is_supervised: false,
            process_session: 1,
        };
        context_usage
            .due(
                &pause,
                Reading {
                    tokens,
                    window: None,
                    position: tokens,
                    awaits_tools: false,
                },
            )
            .is_some()
    }

    #[test]
    fn the_threshold_is_a_share_of_the_window_in_use() {
        for (reported_window, limit) in [
            (None, 280_000),
            (Some(200_000), 140_000),
            (Some(1_000_000), 700_000),
        ] {
            let mut context_usage = ContextUsage {
                reported_window,
                ..ContextUsage::new(0.7)
            };
            assert!(!is_due(
                &mut context_usage,
                "a",
                Moment::AfterCalls,
                limit - 1
            ));
            assert!(is_due(&mut context_usage, "a", Moment::AfterCalls, limit));
        }
    }

    #[test]
    fn nothing_is_due_while_a_call_may_be_running() {
        let mut context_usage = ContextUsage::new(0.7);
        context_usage.note_subagent("helper".into(), true);
        assert!(!is_due(
            &mut context_usage,
            "a",
            Moment::BeforeCall,
            300_000
        ));
        context_usage.note_subagent("helper".into(), false);
        assert!(
            !is_due(&mut context_usage, "a", Moment::BeforeCall, 300_000),
            "a second command of the same reply"
        );
        assert!(is_due(&mut context_usage, "a", Moment::BeforeCall, 300_001));
    }

    #[test]
    fn failures_are_retried_ever_more_seldom() {
        let mut context_usage = ContextUsage::new(0.7);
        let mut fails = |_: &u32| {
            is_due(&mut context_usage, "a", Moment::EndOfTurn, 300_000)
                .then(|| context_usage.note_failure())
        };
        assert_eq!(
            (0..40)
                .filter(|pause| fails(pause).is_some())
                .collect::<Vec<_>>(),
            [0, 1, 3, 7, 15, 31]
        );
    }

    #[test]
    fn a_successor_that_starts_over_the_threshold_works_before_it_hands_off() {
        let mut context_usage = ContextUsage::new(0.01);
        assert!(is_due(&mut context_usage, "a", Moment::EndOfTurn, 20_000));
        context_usage.note_document(true);
        assert!(!is_due(&mut context_usage, "b", Moment::EndOfTurn, 20_000));
        assert!(is_due(&mut context_usage, "b", Moment::EndOfTurn, 40_000));
    }
}
