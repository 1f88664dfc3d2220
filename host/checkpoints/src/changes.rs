//! A set of changes as a person or a script reads it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use scc_base::output::{self, count, one_line};
use serde::Serialize;

use super::layout::Layout;
use super::limits::Limits;
use super::plan::Plan;
use super::snapshot::{Entry, Skip, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// What happened since the checkpoint.
    Forward,
    /// What an undo does.
    Back,
}

#[derive(Debug, Default, Serialize)]
pub struct Changes {
    pub files: Vec<FileChange>,
    /// What changed in git's own data, such as `index` or `branch main`.
    pub git: BTreeSet<String>,
    /// New, and not kept by checkpoints.
    pub not_kept: Vec<Unkept>,
    /// Gone or replaced, and never kept.
    pub lost: Vec<Unkept>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FileChange {
    pub path: String,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unkept {
    pub path: String,
    pub reason: Skip,
}

impl Unkept {
    /// The paths that a snapshot does not keep, and that no build could make again.
    pub(super) fn work_in(snapshot: &Snapshot) -> Vec<Self> {
        let mut skipped = snapshot.skipped();
        skipped.retain(|(_, skip)| skip.may_be_work());
        Self::list(&skipped, &snapshot.layout)
    }

    /// Says what is not kept, and what the caps are.
    pub fn warn(unkept: &[Self], limits: Limits) {
        if let Some(names) = listing(unkept.iter().map(Self::to_string).collect(), 5) {
            output::warn(format!(
                "checkpoints do not keep {names}; {}",
                limits.describe_caps()
            ));
        }
    }

    pub(super) fn list(skipped: &[(PathBuf, Skip)], layout: &Layout) -> Vec<Self> {
        skipped
            .iter()
            .map(|(path, reason)| Self {
                path: layout.display(path),
                reason: *reason,
            })
            .collect()
    }
}

impl std::fmt::Display for Unkept {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", one_line(&self.path), self.reason.reason())
    }
}

impl Changes {
    pub(super) fn new(plan: &Plan, layout: &Layout, direction: Direction) -> Self {
        let mut files = Vec::new();
        let mut git = BTreeSet::new();
        let common = layout.common_dir();
        git.extend(
            plan.merged
                .keys()
                .map(|path| git_part(path, &common, layout)),
        );
        for (index, step) in plan.steps.iter().enumerate() {
            // A directory is worth a line only if nothing inside it has one.
            let has_inner_step = plan
                .steps
                .get(index + 1)
                .is_some_and(|next| next.path.starts_with(&step.path));
            if !step.involves_file() && has_inner_step {
                continue;
            }
            if let Some(git_dir) = &step.git_dir {
                git.insert(git_part(&step.path, git_dir, layout));
                continue;
            }
            let (old, new) = if direction == Direction::Back {
                (step.before, step.after)
            } else {
                (step.after, step.before)
            };
            let status = match (old, new) {
                (None, _) => Status::Added,
                (_, None) => Status::Deleted,
                _ => Status::Modified,
            };
            let is_directory =
                !step.involves_file() && matches!(old.or(new), Some(Entry::Directory { .. }));
            files.push(FileChange {
                path: layout.display(&step.path) + if is_directory { "/" } else { "" },
                status,
            });
        }
        let not_kept = Unkept::list(&plan.left, layout);
        let lost = Unkept::list(&plan.lost, layout);
        let notes = if direction == Direction::Back {
            plan.notes.clone()
        } else {
            Vec::new()
        };
        Self {
            files,
            git,
            not_kept,
            lost,
            notes,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.git.is_empty()
    }

    /// `3 files and git's data`.
    pub fn headline(&self) -> String {
        match (self.files.len(), self.git.is_empty()) {
            (0, false) => "git's data".into(),
            (files, false) => format!("{} and git's data", count(files, "file")),
            (files, true) => count(files, "file"),
        }
    }

    /// A line for each of the first `most` files, then [`Changes::remarks`].
    pub fn lines(&self, most: usize) -> Vec<String> {
        let line = |file: &FileChange| {
            let letter = match file.status {
                Status::Added => 'A',
                Status::Modified => 'M',
                Status::Deleted => 'D',
            };
            format!("{letter} {}", one_line(&file.path))
        };
        let mut lines: Vec<String> = self.files.iter().take(most).map(line).collect();
        lines.extend(
            (self.files.len() > most).then(|| format!("and {} more", self.files.len() - most)),
        );
        lines.extend(self.remarks(most));
        lines
    }

    /// All that a patch does not show.
    pub fn remarks(&self, most: usize) -> Vec<String> {
        let git = self
            .git
            .iter()
            .map(|part| one_line(part).into_owned())
            .collect();
        let texts = |unkept: &[Unkept]| unkept.iter().map(Unkept::to_string).collect();
        let lists = [
            ("git", git),
            ("new, and not kept", texts(&self.not_kept)),
            ("cannot be restored", texts(&self.lost)),
        ];
        let lists = lists
            .into_iter()
            .filter_map(|(label, items)| Some(format!("{label}: {}", listing(items, most)?)));
        lists
            .chain(self.notes.iter().map(|note| one_line(note).into_owned()))
            .collect()
    }
}

/// The first `most` items on one line, or `None` if there are none.
pub fn listing(mut items: Vec<String>, most: usize) -> Option<String> {
    if items.len() > most {
        let more = items.split_off(most).len();
        items.push(format!("and {more} more"));
    }
    (!items.is_empty()).then(|| items.join(", "))
}

/// What a file in a git directory is to the repository's user.
fn git_part(path: &Path, git_dir: &Path, layout: &Layout) -> String {
    let Ok(inside) = path
        .strip_prefix(layout.git_dir())
        .or_else(|_| path.strip_prefix(layout.common_dir()))
    else {
        return format!("repository {}", layout.display(git_dir));
    };
    let names: Vec<_> = inside.iter().map(|name| name.to_string_lossy()).collect();
    let names: Vec<&str> = names.iter().map(|name| &**name).collect();
    match names[..] {
        ["refs", "stash"] | ["logs", "refs", "stash"] => "stash".into(),
        ["refs", "heads", ref name @ ..] if !name.is_empty() => {
            format!("branch {}", name.join("/"))
        }
        ["refs", "tags", ref name @ ..] if !name.is_empty() => format!("tag {}", name.join("/")),
        ["refs" | "packed-refs" | "reftable", ..] => "refs".into(),
        ["logs", ..] => "reflogs".into(),
        ["modules", ..] => "submodules".into(),
        [
            name @ ("HEAD" | "config" | "hooks" | "index" | "objects" | "worktrees"),
            ..,
        ] => name.into(),
        _ => "other files".into(),
    }
}
