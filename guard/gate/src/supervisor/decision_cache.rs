//! What was decided a moment ago, so that one command makes one event and one message.
//!
//! One command can be judged several times: by two hooks, again for each directory on `PATH`, as a
//! wrapper script and then as the tool, or as a git alias and then as what it stands for.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use scc_protocol::event::Judged;
use scc_shell::{Start, Step, Word};

use crate::client::Receipt;
use crate::inspect::Process;

const MAX_KEPT: usize = 256;
/// How long the commands of a text that the hook let through may take to start.
const ANNOUNCEMENT_LASTS: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The command ran after a warning, or because the developer released it.
    Passed,
    /// The command was refused with this text.
    Refused(String),
}

struct Decision {
    process: Process,
    rule: String,
    arguments: u64,
    outcome: Outcome,
}

/// A finding of the hook that has been audited and let through, and that the gate will meet again.
struct Announcement {
    rule: String,
    /// The arguments of each command in the text. Any one of them uses the announcement up.
    candidates: Vec<u64>,
    released: bool,
    made_at: Instant,
}

#[derive(Default)]
pub struct DecisionCache {
    hasher: RandomState,
    decisions: VecDeque<Decision>,
    announcements: VecDeque<Announcement>,
    receipts: VecDeque<(u64, Receipt)>,
}

impl DecisionCache {
    pub fn decide(&mut self, process: Process, rule: &str, argv: &[OsString], outcome: Outcome) {
        let decision = Decision {
            process,
            rule: rule.to_owned(),
            arguments: self.arguments(argv),
            outcome,
        };
        push(&mut self.decisions, decision);
    }

    /// The outcome of this process's earlier try at the same command.
    pub fn repeated(&self, process: Process, rule: &str, argv: &[OsString]) -> Option<Outcome> {
        let arguments = self.arguments(argv);
        let decision = self
            .latest(process)
            .filter(|last| last.rule == rule && last.arguments == arguments);
        decision.map(|decision| decision.outcome.clone())
    }

    pub fn has_passed(&self, process: Process, rule: &str) -> bool {
        self.latest(process)
            .is_some_and(|last| last.rule == rule && last.outcome == Outcome::Passed)
    }

    pub fn last_refusal(&self, process: Process) -> Option<String> {
        match &self.latest(process)?.outcome {
            Outcome::Refused(text) => Some(text.clone()),
            Outcome::Passed => None,
        }
    }

    fn latest(&self, process: Process) -> Option<&Decision> {
        self.decisions
            .iter()
            .rfind(|decision| decision.process == process)
    }

    pub fn announce(&mut self, rule: &str, commands: &[Vec<OsString>], released: bool) {
        let candidates = commands.iter().map(|argv| self.arguments(argv)).collect();
        push(
            &mut self.announcements,
            Announcement {
                rule: rule.to_owned(),
                candidates,
                released,
                made_at: Instant::now(),
            },
        );
    }

    /// Whether the hook announced this command. To pass a refusal, it must have been `released`.
    pub fn take_announcement(&mut self, rule: &str, argv: &[OsString], released: bool) -> bool {
        let arguments = self.arguments(argv);
        self.announcements
            .retain(|announcement| announcement.made_at.elapsed() < ANNOUNCEMENT_LASTS);
        let index = self.announcements.iter().position(|announcement| {
            announcement.rule == rule
                && announcement.released == released
                && announcement.candidates.contains(&arguments)
        });
        index
            .and_then(|index| self.announcements.remove(index))
            .is_some()
    }

    /// What the first hook on the same tool call was told.
    pub fn receipt_for(&self, judged: &Judged) -> Option<Receipt> {
        let call = self.call(judged)?;
        self.receipts
            .iter()
            .find(|(known, _)| *known == call)
            .map(|(_, receipt)| receipt.clone())
    }

    pub fn keep_receipt(&mut self, judged: &Judged, receipt: &Receipt) {
        if let Some(call) = self.call(judged) {
            push(&mut self.receipts, (call, receipt.clone()));
        }
    }

    fn call(&self, judged: &Judged) -> Option<u64> {
        judged
            .call
            .as_ref()
            .map(|id| self.hasher.hash_one((id, &judged.command)))
    }

    /// Leaves out the program, which goes by several names. The rule stands for it.
    fn arguments(&self, argv: &[OsString]) -> u64 {
        self.hasher.hash_one(argv.get(1..))
    }
}

fn push<T>(kept: &mut VecDeque<T>, item: T) {
    if kept.len() == MAX_KEPT {
        kept.pop_front();
    }
    kept.push_back(item);
}

/// The commands of a hook's text whose every word the text shows.
pub fn plain_commands(judged: &Judged) -> Vec<Vec<OsString>> {
    let start = Start {
        directory: judged.directory.as_deref(),
        variable: &|_| None,
    };
    let known = |word: &Word| word.known().map(OsString::from);
    let plain = |step: &Step| match step {
        Step::Run(invocation) => invocation.argv.iter().map(known).collect(),
        _ => None,
    };
    scc_shell::read(&judged.command, start)
        .unwrap_or_default()
        .iter()
        .filter_map(plain)
        .take(MAX_KEPT)
        .collect()
}
