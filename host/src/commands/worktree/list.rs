use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Format, Report, table};
use serde_json::{Value, json};

use super::target::{path_report, pick};
use crate::commands::Context;
use crate::worktree::{self, Changes, Repository, Status, Worktree};

/// List the repository's worktrees
#[derive(Args)]
pub struct ListArgs {
    /// A directory of the repository [default: the current one]
    workspace: Option<PathBuf>,
    /// Show each one's status: +staged, !modified, ?untracked, `.` if clean, `…` if git took too long
    #[arg(short, long)]
    verbose: bool,
    /// Pick one, and print its path
    #[arg(short, long, conflicts_with = "verbose")]
    interactive: bool,
}

struct Row<'a> {
    worktree: &'a Worktree,
    is_current: bool,
    /// `None` if nobody asked.
    status: Option<Status>,
}

pub fn run(args: &ListArgs, context: &Context) -> Result<Report> {
    let repository = Repository::locate(&context.paths, args.workspace.as_deref())?;
    if args.interactive {
        return path_report(&pick(&repository, &[], context)?);
    }
    let worktrees = repository.worktrees()?;
    // The JSON always has `has_changes`, and a script may remove a worktree on its word.
    let wants_status = args.verbose || context.format != Format::Text;
    let statuses = if wants_status {
        worktree::statuses(&repository, &worktrees)?
    } else {
        Vec::new()
    };
    let rows: Vec<_> = (worktrees.iter().enumerate())
        .map(|(index, worktree)| Row {
            worktree,
            is_current: worktree.git_dir == repository.current.git_dir,
            status: statuses
                .get(index)
                .copied()
                .or(worktree.checkout.is_none().then_some(Status::Missing)),
        })
        .collect();

    let data = json!({
        "worktrees": rows.iter().map(Row::json).collect::<Vec<_>>(),
        "count": rows.len(),
        "workspace": repository.current.path.to_string_lossy(),
    });
    let text = if rows.iter().any(|row| row.status.is_some()) {
        table(
            ["", "BRANCH", "STATUS", "PATH"],
            rows.iter().map(Row::cells),
        )
    } else {
        table(
            ["", "BRANCH", "PATH"],
            rows.iter()
                .map(Row::cells)
                .map(|[mark, branch, _, path]| [mark, branch, path]),
        )
    };
    Report::new("WorktreeList", data, text)
}

impl Row<'_> {
    fn status_text(&self) -> String {
        self.status
            .map(|status| status.to_string())
            .unwrap_or_default()
    }

    fn cells(&self) -> [String; 4] {
        [
            if self.is_current { "@" } else { "" }.to_owned(),
            self.worktree
                .branch
                .as_deref()
                .unwrap_or("(detached)")
                .to_owned(),
            self.status_text(),
            self.worktree.path.display().to_string(),
        ]
    }

    fn json(&self) -> Value {
        let changes = if let Some(Status::Known(changes)) = self.status {
            changes
        } else {
            Changes::default()
        };
        json!({
            "path": self.worktree.path.to_string_lossy(),
            "branch": self.worktree.branch.as_deref().unwrap_or_default(),
            "status": self.status_text(),
            "is_current": self.is_current,
            "has_changes": match self.status {
                Some(Status::Known(changes)) => !changes.is_clean(),
                Some(Status::Missing) => false,
                // What git could not look at must not pass for clean.
                _ => true,
            },
            "staged_count": changes.staged,
            "modified_count": changes.modified,
            "untracked_count": changes.untracked,
            "status_timed_out": self.status == Some(Status::TimedOut),
        })
    }
}
