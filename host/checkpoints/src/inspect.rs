//! Answers questions about a timeline, and changes nothing in the workspace.

use std::path::PathBuf;

use scc_base::error::Result;
use serde::Serialize;

use super::changes::{Changes, Direction, Unkept};
use super::comparison::{Comparison, IsSameConfig};
use super::limits::Limits;
use super::plan::Selection;
use super::record::Checkpoint;
use super::snapshot::Node;
use super::timeline::Timeline;
use crate::quarantine::Quarantined;

#[derive(Debug, Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    pub label: Option<String>,
    /// Whether a session that changed something began here.
    pub session_start: bool,
}

#[derive(Debug, Serialize)]
pub struct Details {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    pub label: Option<String>,
    pub store: PathBuf,
    pub commit: String,
    /// The count includes the files in git's own directories.
    pub files: usize,
    pub limits: Limits,
    pub skipped: Vec<Unkept>,
    /// Since the checkpoint before, if there is one.
    pub changes: Option<Changes>,
}

#[derive(Debug, Serialize)]
pub struct Diff {
    pub from: u64,
    /// `None` for the workspace as it is now.
    pub to: Option<u64>,
    #[serde(flatten)]
    pub changes: Changes,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_text")]
    pub patch: Option<Vec<u8>>,
}

fn as_text<S: serde::Serializer>(
    patch: &Option<Vec<u8>>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    patch
        .as_deref()
        .map(String::from_utf8_lossy)
        .serialize(serializer)
}

impl Timeline {
    pub fn store_size(&self) -> Result<u64> {
        self.objects.size()
    }

    pub fn quarantined(&self) -> Result<Vec<Quarantined>> {
        self.quarantine.list(&self.layout.roots())
    }

    /// Newest first.
    pub fn listing(&self) -> Result<Vec<Listed>> {
        let _held = self.objects.hold()?;
        let history = self.history()?;
        let mut reader = self.objects.reader();
        let listed = |checkpoint: Checkpoint| {
            // A damaged checkpoint must not hide the others.
            let can_have_label = checkpoint.reason == super::Reason::Manual;
            let label = can_have_label
                .then(|| checkpoint.describe(&mut reader).ok()?.1.label)
                .flatten();
            let session_start = history
                .sessions
                .iter()
                .any(|session| session.start == checkpoint.id);
            Listed {
                checkpoint,
                label,
                session_start,
            }
        };
        Ok(self.list()?.into_iter().rev().map(listed).collect())
    }

    pub fn details(&self, checkpoint: Checkpoint, is_same: IsSameConfig) -> Result<Details> {
        let _held = self.objects.hold()?;
        let mut reader = self.objects.reader();
        let (now, about) = checkpoint.load(&self.layout, &mut reader)?;
        let mut files = 0;
        now.walk(|_, node| {
            files += usize::from(matches!(node, Node::File { .. } | Node::Symlink(_)))
        });
        let skipped = Unkept::list(&now.skipped(), &now.layout);

        let mut changes = None;
        if let Some(earlier) = self
            .list()?
            .into_iter()
            .rfind(|earlier| earlier.id < checkpoint.id)
        {
            let (then, _) = earlier.load(&self.layout, &mut reader)?;
            let plan = Comparison::new(&self.paths, now, then, reader, is_same)
                .real_changes(&Selection::Everything)?;
            changes = Some(Changes::new(&plan, &about.layout, Direction::Forward));
        }
        let store = self.objects.directory().to_owned();
        let commit = checkpoint.commit()?.to_string();
        Ok(Details {
            checkpoint,
            label: about.label,
            store,
            commit,
            files,
            limits: about.limits,
            skipped,
            changes,
        })
    }

    pub fn diff(
        &self,
        from: &Checkpoint,
        to: Option<&Checkpoint>,
        only: &Selection,
        with_patch: bool,
        is_same: IsSameConfig,
    ) -> Result<Diff> {
        let lock = self.lock()?;
        let mut comparison = self.compare(&lock, from, to, is_same)?;
        let plan = comparison.real_changes(only)?;
        let files: Vec<_> = plan
            .steps
            .iter()
            .filter(|step| step.git_dir.is_none() && step.involves_file())
            .collect();
        let patch = with_patch
            .then(|| super::patch::render(&files, &comparison.then.layout, &self.objects))
            .transpose()?;
        let changes = Changes::new(&plan, &comparison.then.layout, Direction::Forward);
        Ok(Diff {
            from: from.id,
            to: to.map(|to| to.id),
            changes,
            patch,
        })
    }
}
