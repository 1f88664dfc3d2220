//! Compares a checkpoint with a later state of its workspace.

use std::path::{Path, PathBuf};

use scc_base::checkout::normalized;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::Paths;

use super::format::read_file;
use super::objects::Reader;
use super::plan::{Plan, Selection, UNREADABLE};
use super::record::Checkpoint;
use super::scan::Progress;
use super::snapshot::{Entry, Snapshot};
use super::timeline::{Request, Timeline, TimelineLock, WorkedIn, absolute, current_directory};

/// Whether two texts of a repository's `config` are the same but for the secrets that a session
/// took out.
pub type IsSameConfig = fn(&Paths, [&[u8]; 2]) -> Result<bool>;

pub struct Comparison {
    pub now: Snapshot,
    pub then: Snapshot,
    pub reader: Reader,
    pub worked_in: WorkedIn,
    paths: Paths,
    is_same: IsSameConfig,
}

impl Comparison {
    pub fn new(
        paths: &Paths,
        now: Snapshot,
        then: Snapshot,
        reader: Reader,
        is_same: IsSameConfig,
    ) -> Self {
        Self {
            now,
            then,
            reader,
            worked_in: WorkedIn::default(),
            paths: paths.clone(),
            is_same,
        }
    }

    pub fn plan(&mut self, only: &Selection) -> Result<Plan> {
        let unknown =
            |path: &&PathBuf| self.now.get(path).is_none() && self.then.get(path).is_none();
        if let Some(path) = only.named().iter().find(unknown) {
            let message = format!(
                "`{}` is in neither the checkpoint nor what is kept now",
                self.then.layout.display(path)
            );
            return Err(Error::new(Kind::Validation, message)
                .hint("run `scc diff --name-status` to see what changed"));
        }
        let mut plan = Plan::new(
            &self.now,
            &self.then,
            only,
            &self.worked_in,
            &mut self.reader,
        )?;
        self.pass_over_concealed_secrets(&mut plan)?;
        Ok(plan)
    }

    /// The changes, without those that git and `scc` make in passing.
    pub fn real_changes(&mut self, only: &Selection) -> Result<Plan> {
        self.plan(only)?
            .without_traces(&self.now, &self.then, &mut self.reader)
    }

    /// A session removes the tokens from `config` and later puts them back. That is not reported as
    /// a change.
    fn pass_over_concealed_secrets(&mut self, plan: &mut Plan) -> Result<()> {
        let in_git = plan.steps.iter().filter(|step| {
            let sides = (step.before, step.after);
            matches!(sides, (Some(Entry::File { mode: now, .. }), Some(Entry::File { mode, .. })) if now == mode)
                && step.git_dir.is_some()
        });
        let written = in_git.map(|step| &step.path).chain(plan.merged.keys());
        let configs: Vec<PathBuf> = written
            .filter(|path| path.ends_with("config"))
            .cloned()
            .collect();
        for path in configs {
            let mut read =
                |side: &Snapshot| read_file(side.get(&path), &mut self.reader).describe(UNREADABLE);
            let now = read(&self.now)?;
            let then = read(&self.then)?;
            if let Some((now, then)) = now.as_ref().zip(plan.merged.get(&path).or(then.as_ref()))
                && (self.is_same)(&self.paths, [now, then])?
            {
                plan.steps.retain(|step| step.path != path);
                plan.merged.remove(&path);
            }
        }
        Ok(())
    }
}

impl Timeline {
    /// Compares with a later checkpoint, or else with the workspace.
    pub(super) fn compare(
        &self,
        lock: &TimelineLock,
        then: &Checkpoint,
        later: Option<&Checkpoint>,
        is_same: IsSameConfig,
    ) -> Result<Comparison> {
        let mut reader = self.objects.reader();
        let worked_in = self.worked_in_since(then)?;
        let (then, about) = then.load(&self.layout, &mut reader)?;
        let now = match later {
            Some(later) => later.load(&self.layout, &mut reader)?.0,
            None => self.scan_now(
                lock,
                &Request {
                    restoring: Some(&then),
                    ..Request::new(about.limits, &Progress::default())
                },
            )?,
        };
        Ok(Comparison {
            worked_in,
            ..Comparison::new(&self.paths, now, then, reader, is_same)
        })
    }

    /// Makes paths from the command line absolute. No symlink inside the workspace is resolved,
    /// since the agent may have put one where the path used to lead.
    pub fn select(&self, given: &[PathBuf]) -> Result<Selection> {
        let current = current_directory()?;
        let workspace = self.workspace();
        let base = if current.starts_with(workspace) {
            &current
        } else {
            workspace
        };
        let is_workspace = |path: &&Path| absolute(path).is_ok_and(|real| real == workspace);
        let select = |path: &PathBuf| {
            let path = normalized(&base.join(path));
            let alias = path.ancestors().filter(is_workspace).last();
            alias
                .and_then(|alias| path.strip_prefix(alias).ok())
                .map_or(path.clone(), |rest| workspace.join(rest))
        };
        Ok(match given {
            [] => Selection::Everything,
            _ => Selection::Named {
                paths: given.iter().map(select).collect(),
                own_git_dir: workspace.join(".git"),
            },
        })
    }
}
