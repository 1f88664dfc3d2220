//! Brings a workspace back to a checkpoint.

mod apply;
mod plan;
mod ref_files;
mod worktrees;

use std::path::PathBuf;

use super::changes::{Changes, Direction};
use super::history::Ending;
use super::layout::normalized;
use super::objects::Reader;
use super::record::{Checkpoint, Reason};
use super::scan::Progress;
use super::snapshot::Snapshot;
use super::timeline::{Request, Timeline, Turn, WorkedIn, absolute, current_directory};
use crate::error::{Error, Kind, Result};
use crate::output;
pub use plan::Plan;

#[derive(Debug)]
pub struct Undone {
    /// The checkpoint that holds the workspace as it was just before.
    pub saved_as: u64,
    pub changes: Changes,
    pub set_aside: Vec<String>,
}

/// A checkpoint beside the workspace as it is now.
pub(super) struct Comparison {
    pub now: Snapshot,
    pub then: Snapshot,
    pub reader: Reader,
    worked_in: WorkedIn,
}

impl Comparison {
    pub fn new(now: Snapshot, then: Snapshot, reader: Reader) -> Self {
        Self { now, then, reader, worked_in: WorkedIn::default() }
    }

    pub fn plan(&mut self, only: &[PathBuf]) -> Result<Plan> {
        let unknown = |path: &&PathBuf| self.now.get(path).is_none() && self.then.get(path).is_none();
        if let Some(path) = only.iter().find(unknown) {
            let message =
                format!("`{}` is in neither the checkpoint nor what is kept now", self.then.layout.display(path));
            return Err(Error::new(Kind::Validation, message).hint("run `scc diff --name-status` to see what changed"));
        }
        Plan::new(&self.now, &self.then, only, &self.worked_in, &mut self.reader)
    }

    /// What a person would say has changed.
    pub fn real_changes(&mut self, only: &[PathBuf]) -> Result<Plan> {
        self.plan(only)?.without_traces(&self.now, &self.then, &mut self.reader)
    }
}

impl Timeline {
    /// Compares with a later checkpoint, or else with the workspace.
    pub(super) fn compare(&self, turn: &Turn, then: &Checkpoint, later: Option<&Checkpoint>) -> Result<Comparison> {
        let mut reader = self.objects.reader();
        let worked_in = self.worked_in_since(then)?;
        let (then, about) = then.load(&mut reader)?;
        let now = match later {
            Some(later) => later.load(&mut reader)?.0,
            None => self
                .look(turn, &Request { restoring: Some(&then), ..Request::new(about.limits, &Progress::default()) })?,
        };
        Ok(Comparison { now, then, reader, worked_in })
    }

    /// Where the running session began, or else the latest one that changed anything.
    pub fn session_start(&self) -> Result<Option<Checkpoint>> {
        let (turn, running) = (self.turn()?, self.quarantine.running_tokens()?);
        for session in self.history()?.sessions.iter().rev() {
            let start = self.find(session.start)?;
            let end = match session.ending {
                Ending::CrashedBefore(end) => self.find(end).ok(),
                Ending::Open if !running.contains(&session.token) => None,
                Ending::Open | Ending::Changed => return Ok(Some(start)),
            };
            if !self.compare(&turn, &start, end.as_ref())?.real_changes(&[])?.is_empty() {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    /// Makes paths from the command line absolute. No symlink inside the workspace is resolved,
    /// since the agent may have put one where the path used to lead.
    pub fn select(&self, given: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let current = current_directory()?;
        let base = if current.starts_with(self.workspace()) { &current } else { self.workspace() };
        let select = |path: &PathBuf| {
            let path = normalized(&base.join(path));
            let alias = path.ancestors().filter(|up| absolute(up).is_ok_and(|real| real == self.workspace())).last();
            alias
                .and_then(|alias| path.strip_prefix(alias).ok())
                .map_or(path.clone(), |rest| self.workspace().join(rest))
        };
        Ok(given.iter().map(select).collect())
    }

    /// What [`Timeline::undo`] would do now.
    pub fn preview_undo(&self, target: &Checkpoint, only: &[PathBuf]) -> Result<Changes> {
        let turn = self.turn()?;
        let mut comparison = self.compare(&turn, target, None)?;
        let plan = comparison.plan(only)?;
        Ok(Changes::new(&plan, &comparison.then.layout, Direction::Back))
    }

    pub fn require_idle(&self) -> Result<()> {
        let Some(workspace) = self.quarantine.session_around(self.workspace())? else { return Ok(()) };
        Err(Error::new(Kind::Prerequisite, format!("a sandbox is running in `{}`", workspace.display()))
            .hint("leave the session or run `scc stop`, then try again"))
    }

    /// Saves the workspace as it is, then restores `only` those paths, or everything.
    pub fn undo(&self, id: u64, only: &[PathBuf]) -> Result<Undone> {
        // A session that starts from here on waits for its first checkpoint until the turn ends.
        let turn = self.turn()?;
        self.require_idle()?;
        let mut reader = self.objects.reader();
        let target = self.find(id)?;
        let (then, about) = target.load(&mut reader)?;

        let progress = Progress::default();
        let request = Request { restoring: Some(&then), ..Request::new(about.limits, &progress) };
        let saved = self.take(&turn, Reason::BeforeUndo, None, &request).and_then(|saved| self.flush().map(|()| saved));
        let saved =
            saved.map_err(|error| error.within("nothing was undone, as the workspace could not be saved first"))?;
        let saved_as = saved.checkpoint.id;
        let mut comparison =
            Comparison { now: saved.snapshot, then, reader, worked_in: self.worked_in_since(&target)? };
        let plan = comparison.plan(only)?;

        let mut tell = |change: super::Quarantined| output::warn(change.to_string());
        let mut watchman = None;
        if let Some(trusted) = about.trusted.filter(|_| !plan.is_empty()) {
            let enrolled = watchman.insert(self.quarantine.enrol(trusted.roots.clone(), &mut tell)?);
            enrolled.expect(&trusted, &plan.written().collect())?;
        }
        let set_aside = apply::apply(&plan, &comparison.now, &mut comparison.reader).map_err(|error| {
            error.hint(format!("nothing is lost: run `scc undo {id}` to finish, or `scc undo {saved_as}` to go back"))
        });
        watchman.map(|watchman| watchman.finish(&mut tell)).transpose()?;

        let layout = &comparison.then.layout;
        let set_aside = set_aside?.iter().map(|path| layout.display(path)).collect();
        Ok(Undone { saved_as, changes: Changes::new(&plan, layout, Direction::Back), set_aside })
    }
}
