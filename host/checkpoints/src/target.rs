//! What `scc undo` returns to, and `scc diff` compares with.

use std::path::PathBuf;

use scc_base::checkout::registrations;
use scc_base::error::Result;

use super::comparison::IsSameConfig;
use super::history::{Ending, SessionMark};
use super::plan::Selection;
use super::record::Checkpoint;
use super::snapshot::Node;
use super::timeline::Timeline;

#[derive(Debug)]
pub struct Target {
    pub timeline: Timeline,
    pub checkpoint: Checkpoint,
    pub only: Selection,
}

impl Timeline {
    /// The `given` paths, or everything, as they are in checkpoint `id`.
    pub fn target(&self, id: u64, given: &[PathBuf]) -> Result<Target> {
        Ok(Target {
            timeline: self.clone(),
            checkpoint: self.find(id)?,
            only: self.select(given)?,
        })
    }

    /// Where the running session began, or else the latest one that changed anything here. That can
    /// be a session of a workspace around this one, of which only this part is then selected.
    pub fn session_start(
        &self,
        given: &[PathBuf],
        is_same: IsSameConfig,
    ) -> Result<Option<Target>> {
        let own = self.latest_session(&Selection::Everything, |_| true, is_same)?;
        let mut latest = own.map(|session| (self.clone(), Selection::Everything, session));
        // Only a workspace's own undo can spare its other worktrees.
        let has_worktrees = !registrations(&self.layout.git_dir()).is_empty();
        for outer in self.enclosing()? {
            if has_worktrees
                || latest
                    .as_ref()
                    .map_or(Ok(false), |(.., session)| self.is_running(session))?
            {
                break;
            }
            let part = Selection::Part([self.workspace().to_owned(), self.layout.git_dir()]);
            // A session that overlapped with another saw that one's changes as its own, and its
            // first checkpoint already holds some of them.
            let is_later = |session: &SessionMark| {
                latest
                    .as_ref()
                    .is_none_or(|(.., other)| session.began > other.last_seen())
            };
            if let Some(session) = outer.latest_session(&part, is_later, is_same)? {
                latest = Some((outer, part, session));
            }
        }
        let Some((timeline, part, session)) = latest else {
            return Ok(None);
        };
        let only = if given.is_empty() {
            part
        } else {
            self.select(given)?
        };
        Ok(Some(Target {
            checkpoint: timeline.find(session.start)?,
            timeline,
            only,
        }))
    }

    fn latest_session(
        &self,
        part: &Selection,
        counts: impl Fn(&SessionMark) -> bool,
        is_same: IsSameConfig,
    ) -> Result<Option<SessionMark>> {
        let lock = self.lock()?;
        let is_whole = matches!(part, Selection::Everything);
        for session in self.history()?.sessions.into_iter().rev().filter(counts) {
            let end = match session.ending {
                Ending::Changed if is_whole => return Ok(Some(session)),
                Ending::Open if is_whole && self.is_running(&session)? => return Ok(Some(session)),
                Ending::Open => None,
                // Without its last checkpoint, its changes cannot be told from later ones.
                Ending::Changed if session.exit.is_none() => continue,
                Ending::Changed => session.exit.map(|(id, _)| id),
                Ending::CrashedBefore(id) => Some(id),
            };
            // If that checkpoint has been dropped, the next one is the nearest.
            let end = self
                .list()?
                .into_iter()
                .find(|checkpoint| end.is_some_and(|id| checkpoint.id >= id));
            let mut comparison =
                self.compare(&lock, &self.find(session.start)?, end.as_ref(), is_same)?;
            // An undo inside a nested workspace must not remove that workspace itself.
            if matches!(part, Selection::Part([root, _]) if comparison.then.get(root).and_then(Node::directory).is_none())
            {
                break;
            }
            if !comparison.real_changes(part)?.is_empty() {
                return Ok(Some(session));
            }
        }
        Ok(None)
    }

    fn is_running(&self, session: &SessionMark) -> Result<bool> {
        Ok(self.quarantine.running_tokens()?.contains(&session.token))
    }
}
