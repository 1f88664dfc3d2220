//! Brings a workspace back to a checkpoint.

mod apply;

use scc_base::error::{Error, Kind, Result};
use scc_base::output;

use super::changes::{Changes, Direction};
use super::comparison::{Comparison, IsSameConfig};
use super::plan::Selection;
use super::record::{Checkpoint, Reason};
use super::scan::Progress;
use super::timeline::{Request, Timeline};
use crate::quarantine::Quarantined;

#[derive(Debug)]
pub struct Undone {
    /// The checkpoint that holds the workspace as it was just before.
    pub saved_as: u64,
    pub changes: Changes,
    pub set_aside: Vec<String>,
}

impl Timeline {
    /// What [`Timeline::undo`] would do now.
    pub fn preview_undo(
        &self,
        target: &Checkpoint,
        only: &Selection,
        is_same: IsSameConfig,
    ) -> Result<Changes> {
        let lock = self.lock()?;
        let mut comparison = self.compare(&lock, target, None, is_same)?;
        let plan = comparison.plan(only)?;
        Ok(Changes::new(
            &plan,
            &comparison.then.layout,
            Direction::Back,
        ))
    }

    /// What to type, in the current directory, to return to a checkpoint. Each workspace has its
    /// own ids.
    pub fn undo_command(&self, id: u64) -> String {
        match Self::nearest(&self.paths, None) {
            Ok(Some(nearest)) if nearest.workspace() == self.workspace() => {
                format!("scc undo {id}")
            }
            _ => format!(
                "scc undo {id} -C {}",
                shell_words::quote(&self.workspace().to_string_lossy())
            ),
        }
    }

    pub fn require_idle(&self) -> Result<()> {
        let own = self.workspace();
        let running = self.quarantine.running_workspaces()?;
        let Some(workspace) = running
            .iter()
            .find(|other| other.starts_with(own) || own.starts_with(other))
        else {
            return Ok(());
        };
        Err(Error::new(
            Kind::Prerequisite,
            format!("a sandbox is running in `{}`", workspace.display()),
        )
        .hint("leave the session or run `scc stop`, then try again"))
    }

    /// Saves the workspace as it is, then restores `only` those paths, or everything.
    pub fn undo(&self, id: u64, only: &Selection, is_same: IsSameConfig) -> Result<Undone> {
        // A session that starts from here on waits for its first checkpoint until the lock is
        // released.
        let lock = self.lock()?;
        self.require_idle()?;
        let mut reader = self.objects.reader();
        let target = self.find(id)?;
        let (then, about) = target.load(&self.layout, &mut reader)?;

        let progress = Progress::default();
        let request = Request {
            restoring: Some(&then),
            ..Request::new(about.limits, &progress)
        };
        let saved = self
            .take(&lock, Reason::BeforeUndo, None, &request)
            .and_then(|saved| self.flush().map(|()| saved));
        let saved = saved.map_err(|error| {
            error.within("nothing was undone, as the workspace could not be saved first")
        })?;
        let saved_as = saved.checkpoint.id;
        let mut comparison = Comparison::new(&self.paths, saved.snapshot, then, reader, is_same);
        comparison.worked_in = self.worked_in_since(&target)?;
        let plan = comparison.plan(only)?;

        let mut tell = |change: Quarantined| output::warn(change.to_string());
        let mut quarantine_session = None;
        if !plan.is_empty()
            && let Some(trusted) = about.trusted
        {
            let enrolled =
                quarantine_session.insert(self.quarantine.enrol(trusted.roots.clone(), &mut tell)?);
            enrolled.trust_restored(&trusted, &plan.written().collect())?;
        }
        let set_aside =
            apply::apply(&plan, &comparison.now, &mut comparison.reader).map_err(|error| {
                let finish = self.undo_command(id);
                let back = self.undo_command(saved_as);
                error.hint(format!(
                    "nothing is lost: run `{finish}` to finish, or `{back}` to go back"
                ))
            });
        quarantine_session
            .map(|quarantine_session| quarantine_session.finish(&mut tell))
            .transpose()?;

        let layout = &comparison.then.layout;
        let set_aside = set_aside?.iter().map(|path| layout.display(path)).collect();
        Ok(Undone {
            saved_as,
            changes: Changes::new(&plan, layout, Direction::Back),
            set_aside,
        })
    }
}
