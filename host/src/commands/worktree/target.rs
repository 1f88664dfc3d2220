//! The arguments and questions by which a user says which worktree they mean.

use std::path::{Path, PathBuf};

use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::Report;
use serde_json::json;

use crate::commands::Context;
use crate::worktree::{self, Exactness, Repository, Worktree};

#[derive(Args)]
pub struct TargetArgs {
    /// A name or part of one, a branch, `^` for the default branch, or `-` for the previous
    /// directory [default: ask]
    target: Option<String>,
    /// A directory of the repository [default: the current one]
    #[arg(short, long)]
    workspace: Option<PathBuf>,
}

impl TargetArgs {
    pub fn resolve(&self, context: &Context) -> Result<PathBuf> {
        if self.target.as_deref() == Some("-") {
            return previous_directory();
        }
        let repository = Repository::locate(&context.paths, self.workspace.as_deref())?;
        let Some(target) = self.target.as_deref() else {
            return pick(&repository, &[], context);
        };
        let worktrees = present_worktrees(&repository)?;
        if target == "^" {
            let default = repository.default_branch()?;
            let on_default = worktrees
                .iter()
                .find(|worktree| default.is_some() && worktree.branch == default);
            return on_default
                .or(worktrees.first())
                .map(|found| found.path.clone())
                .ok_or_else(|| no_match(target));
        }
        match worktree::find(&worktrees, target, Exactness::Fuzzy)[..] {
            [] => offer_to_create(&repository, target, context),
            [only] => Ok(only.path.clone()),
            ref several if context.prompter.is_interactive() => {
                let labels: Vec<_> = several.iter().map(|worktree| worktree.label()).collect();
                Ok(
                    several[context.prompter.select("Which worktree?", &labels, "")?]
                        .path
                        .clone(),
                )
            }
            ref several => Err(ambiguous(target, several)),
        }
    }
}

/// Asks for one of the worktrees, or one of `branches`, which then gets a worktree.
pub fn pick(repository: &Repository, branches: &[String], context: &Context) -> Result<PathBuf> {
    let worktrees = present_worktrees(repository)?;
    let new = branches
        .iter()
        .map(|branch| format!("{branch}  (new worktree)"));
    let labels: Vec<_> = worktrees.iter().map(Worktree::label).chain(new).collect();
    let choice = context.prompter.select(
        "Which worktree?",
        &labels,
        "name it: `scc worktree switch NAME`",
    )?;
    match worktrees.get(choice) {
        Some(worktree) => Ok(worktree.path.clone()),
        None => Ok(repository
            .check_out(&context.paths, &branches[choice - worktrees.len()])?
            .path),
    }
}

/// Only the path goes to stdout, for `cd "$(…)"`.
pub fn path_report(path: &Path) -> Result<Report> {
    Report::new(
        "WorktreePath",
        json!({ "path": path.to_string_lossy() }),
        path.to_string_lossy(),
    )
}

pub fn no_match(target: &str) -> Error {
    Error::new(Kind::General, format!("no worktree matches `{target}`"))
        .hint("`scc worktree list` shows them")
}

pub fn ambiguous(target: &str, candidates: &[&Worktree]) -> Error {
    let error = Error::new(
        Kind::General,
        format!("`{target}` matches {} worktrees", candidates.len()),
    );
    candidates
        .iter()
        .fold(error, |error, candidate| error.cause(candidate.label()))
        .hint("give the whole branch name")
}

fn present_worktrees(repository: &Repository) -> Result<Vec<Worktree>> {
    Ok(repository
        .worktrees()?
        .into_iter()
        .filter(|worktree| worktree.checkout.is_some())
        .collect())
}

fn previous_directory() -> Result<PathBuf> {
    std::env::var_os("OLDPWD")
        .map(PathBuf::from)
        .filter(|path| path.is_dir())
        .ok_or_else(|| {
            Error::new(Kind::General, "there is no previous directory")
                .cause("`OLDPWD` is not exported, or its directory is gone")
                .hint("name the worktree instead")
        })
}

fn offer_to_create(repository: &Repository, target: &str, context: &Context) -> Result<PathBuf> {
    let branch = target.strip_prefix("origin/").unwrap_or(target);
    if !context.prompter.is_interactive()
        || !repository
            .branches_without_worktree()?
            .iter()
            .any(|name| name == branch)
    {
        return Err(no_match(target));
    }
    context.prompter.agree(
        false,
        &format!("The branch `{branch}` has no worktree. Create one?"),
    )?;
    Ok(repository.check_out(&context.paths, branch)?.path)
}
