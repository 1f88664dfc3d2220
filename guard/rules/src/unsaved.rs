//! What deleting a whole repository or worktree would lose.

use std::path::Path;

use super::repository::{Answer, CannotTell, GitQueries, Repository};
use super::words::name_some;

/// Files, and the commits that would go with them, for the working tree that starts at `top`.
/// Commits that `elsewhere` has on a branch count as saved.
pub fn in_working_tree(
    queries: &GitQueries,
    top: &Path,
    elsewhere: Option<&Repository>,
) -> Answer<Option<String>> {
    let repository = queries.working_tree(top);
    unless_broken(|| {
        let files = repository.unsaved_files()?;
        if !files.is_empty() {
            return Ok(Some(format!(
                "uncommitted changes to {}",
                name_some(&files)
            )));
        }
        // A submodule's path can be a link back to the top.
        for submodule in repository
            .submodules(&[])?
            .iter()
            .filter(|path| path.canonicalize().is_ok_and(|it| it == **path))
        {
            if let Some(work) = in_working_tree(queries, submodule, None)? {
                return Ok(Some(format!(
                    "{work} in its submodule {}",
                    submodule.display()
                )));
            }
        }
        // A linked worktree or a submodule keeps its branches in another directory.
        let commit = match top.join(".git").is_dir() {
            true => repository.unpushed_commit(elsewhere)?,
            false if repository.resolve("HEAD")?.is_some() => {
                repository.commit_held_only_by("HEAD", &[], &[])?
            }
            false => None,
        };
        Ok(commit.map(|commit| format!("commit {commit}")))
    })
}

pub fn in_git_directory(
    queries: &GitQueries,
    path: &Path,
    elsewhere: Option<&Repository>,
) -> Answer<Option<String>> {
    unless_broken(|| {
        Ok(queries
            .git_directory(path)
            .unpushed_commit(elsewhere)?
            .map(|commit| format!("commit {commit}")))
    })
}

/// A stray `.git` that git does not recognise holds no work.
fn unless_broken(find: impl FnOnce() -> Answer<Option<String>>) -> Answer<Option<String>> {
    match find() {
        Err(CannotTell::NoRepository) => Ok(None),
        found => found,
    }
}
