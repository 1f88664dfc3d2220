//! Which checkpoints sessions began from.
//!
//! An unchanged workspace adds no checkpoint, so a starting point is often an older one, reused.

use jiff::Timestamp;
use scc_base::store::Stored;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// Oldest first. A session that is known to have changed nothing is not here.
    pub sessions: Vec<SessionMark>,
    /// Older checkpoints that stood in for a manual one, or for one before an undo.
    pub reused: Vec<(u64, Timestamp)>,
}

impl Stored for History {
    const VERSION: u32 = 1;
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SessionMark {
    /// Its enrolment in the quarantine, which knows whether it still runs.
    pub token: String,
    pub began: Timestamp,
    pub start: u64,
    pub ending: Ending,
    /// Its last checkpoint, and when it ended.
    #[serde(default)]
    pub exit: Option<(u64, Timestamp)>,
}

impl SessionMark {
    /// The latest moment at which it is known to have run.
    pub fn last_seen(&self) -> Timestamp {
        self.exit.map_or(self.began, |(_, time)| time)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It is running, or it crashed and no session has begun since.
    Open,
    /// It crashed, and this is the first checkpoint known to come after.
    CrashedBefore(u64),
    Changed,
}

impl History {
    /// When the checkpoint last served as a starting point.
    pub fn last_use(&self, id: u64) -> Option<Timestamp> {
        let starts = self
            .sessions
            .iter()
            .map(|session| (session.start, session.began));
        starts
            .chain(self.reused.iter().copied())
            .filter(|(used, _)| *used == id)
            .map(|(_, time)| time)
            .max()
    }

    pub fn forget(&mut self, is_gone: impl Fn(u64) -> bool) {
        self.sessions.retain(|session| !is_gone(session.start));
        self.reused.retain(|(id, _)| !is_gone(*id));
    }
}
