//! What may be deleted, whichever program does it.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Duration;

use scc_protocol::generated::{is_build_directory, is_generated_directory};
use scc_protocol::policy::{MAX_UNIGNORED_FILE_BYTES, Rule};

use crate::case::{Case, Saved, Stage};
use crate::places::{has_repository, holds_history, is_git_directory, resolve_entry};
use crate::repository::{CannotTell, Location, Repository};
use crate::scratch::{is_scratch_repository, may_be_scratch};
use crate::unsaved;
use crate::words::name_some;

const TRANSIENT_FOR: Duration = Duration::from_secs(60);

pub const NAME_WHAT_GOES: &str = "name what should go, as in `rm -rf build`";

/// The entries that a path may name, on the disk and through the links that the text makes.
pub fn entries(case: &mut Case, directory: &Path, path: &str, recursive: bool) -> Vec<PathBuf> {
    let behind_links = case
        .prior
        .rearranged
        .behind_links(case.tree, directory, path);
    if behind_links.is_none() && recursive {
        let reason = format!("the text does not show where the link in `{path}` leads");
        case.report_unseen(Rule::DeleteUnresolved, reason, NAME_WHAT_GOES);
    }
    behind_links
        .into_iter()
        .flatten()
        .chain([resolve_entry(directory, path)])
        .collect()
}

/// The present paths of whatever earlier steps move to `targets`, or into them.
pub fn moved_to(case: &mut Case, targets: &[PathBuf]) -> Vec<PathBuf> {
    case.prior
        .rearranged
        .moved_to(case.tree, targets)
        .unwrap_or_else(|| {
            let reason =
                "the text moves too many files for the guard to follow what this would delete";
            case.report_unseen(
                Rule::DeleteUnresolved,
                reason,
                "delete in a command of its own, after the moves",
            );
            Vec::new()
        })
}

/// Judges the deletion of `targets`, which are resolved, and of everything in them.
pub fn check_trees(case: &mut Case, targets: &[PathBuf]) {
    for target in targets {
        check_root(case, target);
    }
    check_all_entries_deleted(case, targets);
    check_files(case, targets);

    let moved_in = moved_to(case, targets);
    for origin in &moved_in {
        check_git_data(case, origin);
    }
    let existing: Vec<&Path> = targets
        .iter()
        .chain(&moved_in)
        .map(PathBuf::as_path)
        .filter(|path| path.symlink_metadata().is_ok())
        .collect();
    for directory in existing.iter().filter(|path| is_directory(path)) {
        check_contents(case, directory);
    }
    check_edits(case, &existing);
}

/// Judges the deletion of these entries alone.
pub fn check_files(case: &mut Case, targets: &[PathBuf]) {
    for target in targets {
        if case.is_settled() {
            return;
        }
        check_git_data(case, target);
        check_outside(case, target);
        check_size(case, target);
    }
}

fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_dir())
}

pub fn check_root(case: &mut Case, target: &Path) {
    let places = case.places();
    let holds = |place: &Option<PathBuf>| {
        place
            .as_ref()
            .is_some_and(|place| place.starts_with(target))
    };
    let what = match target.parent() {
        None => "the whole filesystem",
        _ if holds(&places.workspace) => "the whole workspace",
        _ if holds(&places.home) => "the home directory",
        _ => return,
    };
    case.report(
        Rule::DeleteRoot,
        format!("removing {} takes {what} with it", target.display()),
        NAME_WHAT_GOES,
    );
}

/// Deleting every entry of a directory, as `rm -rf *` does, is judged like deleting the directory.
fn check_all_entries_deleted(case: &mut Case, targets: &[PathBuf]) {
    let targets: BTreeSet<&Path> = targets.iter().map(PathBuf::as_path).collect();
    let parents: BTreeSet<&Path> = targets
        .iter()
        .filter_map(|target| target.parent())
        .collect();
    let places = case.places();
    for parent in parents {
        let is_top = [&places.workspace, &places.home]
            .into_iter()
            .flatten()
            .any(|place| place == parent);
        if !is_top && (places.in_workspace(parent).is_none() || !has_repository(parent)) {
            continue;
        }
        let is_work = |path: &PathBuf| {
            path.file_name().is_some_and(|name| {
                !name.as_encoded_bytes().starts_with(b".") && !is_generated_directory(name)
            })
        };
        let work: Vec<PathBuf> = case
            .tree
            .children(parent)
            .iter()
            .map(|child| child.path.clone())
            .filter(is_work)
            .collect();
        if work.len() > 1 && work.iter().all(|path| targets.contains(path.as_path())) {
            if is_top {
                report_everything_deleted(case, parent)
            } else {
                check_working_tree(case, parent)
            }
        }
    }
}

pub fn report_everything_deleted(case: &mut Case, directory: &Path) {
    case.report(
        Rule::DeleteRoot,
        format!("this can delete everything in {}", directory.display()),
        NAME_WHAT_GOES,
    );
}

pub fn check_git_data(case: &mut Case, target: &Path) {
    let places = case.places();
    let is_own = places
        .workspace
        .as_ref()
        .is_some_and(|workspace| target == workspace.join(".git"))
        || places.git_directory.as_ref().is_some_and(|own| {
            own.starts_with(target) || target.strip_prefix(own).is_ok_and(holds_history)
        });
    if is_own {
        let reason = format!(
            "{} holds the repository's history, branches or stashes",
            places.show(target)
        );
        return case.report(
            Rule::DeleteGit,
            reason,
            "change the repository through git, as in `git branch -d NAME`",
        );
    }

    let is_nested = |path: &&Path| {
        places
            .in_workspace(path)
            .is_some_and(|relative| relative != Path::new(""))
    };
    let is_named_like_one = |path: &&Path| path.as_os_str().as_encoded_bytes().ends_with(b".git");
    if let Some(nested) = target
        .ancestors()
        .take_while(is_nested)
        .find(is_named_like_one)
        && places.git_directory.as_deref() != Some(nested)
        && target.strip_prefix(nested).is_ok_and(holds_history)
        && is_git_directory(nested)
    {
        check_git_directory(case, nested);
    }
}

pub fn check_outside(case: &mut Case, target: &Path) {
    let places = case.places();
    if case.context.in_sandbox
        || places.in_workspace(target).is_some()
        || places.is_temporary(target)
    {
        return;
    }
    if case.stage == Stage::Text
        || target
            .symlink_metadata()
            .is_ok_and(|file| !is_transient(case, &file))
    {
        let reason = format!(
            "{} lies outside the workspace and the temp directories",
            target.display()
        );
        case.report(
            Rule::DeleteOutside,
            reason,
            "leave it, and tell the developer what you would delete and why",
        );
    }
}

/// Tools keep locks and drafts outside the workspace. Refusing to remove one would leave the tool
/// locked for the developer too.
fn is_transient(case: &Case, file: &Metadata) -> bool {
    let (Some(gate_started), Ok(created)) = (case.context.gate_started, file.created()) else {
        return false;
    };
    !file.is_dir()
        && created >= gate_started
        && created.elapsed().is_ok_and(|age| age < TRANSIENT_FOR)
}

fn check_size(case: &mut Case, target: &Path) {
    let Some(limit) = case.policy.largest_kept_file else {
        return;
    };
    let places = case.places();
    let is_work = places
        .in_workspace(target)
        .is_some_and(|relative| !relative.iter().any(|name| name == ".git"))
        && !target
            .parent()
            .is_some_and(|parent| places.is_generated(parent));
    let is_large = |file: &Metadata| file.is_file() && file.len() > limit;
    let Some(file) = is_work
        .then(|| target.symlink_metadata().ok())
        .flatten()
        .filter(is_large)
    else {
        return;
    };
    let repository = case.queries.repository(Location {
        directory: target.parent().map(Path::to_owned),
        ..Location::default()
    });
    let alternative =
        "leave it for the developer to delete, or move it aside with `mv FILE FILE.old`";
    case.ask(Rule::DeleteLarge, alternative, |_| {
        let is_skipped = file.len() > MAX_UNIGNORED_FILE_BYTES
            || match repository.is_ignored(target) {
                Err(CannotTell::NoRepository) => false,
                is_ignored => is_ignored?,
            };
        let size = file.len();
        Ok(is_skipped.then(|| {
            format!(
                "no checkpoint could bring back {}, of {size} bytes",
                places.show(target)
            )
        }))
    });
}

/// Looks for repositories and large files, in the workspace only: scratch space goes freely.
fn check_contents(case: &mut Case, directory: &Path) {
    let places = case.places();
    if places.in_workspace(directory).is_none() {
        return;
    }
    case.tree.walk(directory, |entry, _| {
        let path = &entry.path;
        if case.is_settled() || path.ends_with(".git") {
            return false;
        }
        if !entry.kind.is_dir() {
            check_size(case, path);
            return false;
        }
        if is_git_directory(path) {
            check_git_directory(case, path);
            return false;
        }
        if has_repository(path) && Some(path) != places.workspace.as_ref() {
            check_working_tree(case, path);
        }
        // In a generated directory, only its own entries are looked at.
        !path
            .parent()
            .is_some_and(|parent| places.is_generated(parent))
    });
}

/// Whether a repository here is one that a build or a test has made for itself.
fn is_throwaway(case: &Case, path: &Path) -> bool {
    case.places()
        .in_workspace(path)
        .into_iter()
        .flatten()
        .any(is_build_directory)
}

fn is_scratch(case: &Case, path: &Path, repository: &Repository) -> bool {
    may_be_scratch(case, path) && is_scratch_repository(case, repository) == Ok(true)
}

fn own_repository<'a>(case: &Case<'a>) -> Option<Repository<'a>> {
    case.places()
        .git_directory
        .as_ref()
        .map(|path| case.queries.git_directory(path))
}

const SAVE_FIRST: &str = "commit and push that work first, or move the directory aside with `mv DIRECTORY DIRECTORY.old`";

pub fn check_working_tree(case: &mut Case, top: &Path) {
    let is_linked = top.join(".git").is_file();
    if (is_linked || !is_throwaway(case, top))
        && !is_scratch(case, top, &case.queries.working_tree(top))
    {
        let queries = case.queries;
        let own = own_repository(case);
        let shown = case.places().show(top);
        case.ask(Rule::DeleteRepository, SAVE_FIRST, |_| {
            Ok(unsaved::in_working_tree(queries, top, own.as_ref())?
                .map(|work| format!("{shown} holds {work}")))
        });
    }
}

pub fn check_git_directory(case: &mut Case, path: &Path) {
    if !is_throwaway(case, path) && !is_scratch(case, path, &case.queries.git_directory(path)) {
        let queries = case.queries;
        let own = own_repository(case);
        let shown = case.places().show(path);
        case.ask(Rule::DeleteRepository, SAVE_FIRST, |_| {
            Ok(unsaved::in_git_directory(queries, path, own.as_ref())?
                .map(|work| format!("only {shown} holds {work}")))
        });
    }
}

/// Untracked files may well be the agent's own scratch, but edits to tracked ones are work.
pub fn check_edits(case: &mut Case, targets: &[&Path]) {
    let places = case.places();
    let is_source =
        |path: &&Path| places.in_workspace(path).is_some() && !places.is_generated(path);
    let targets: BTreeSet<&Path> = targets.iter().copied().filter(is_source).collect();
    if targets.is_empty()
        || case.policy.largest_kept_file.is_some()
        || places.git_directory.is_none()
    {
        return;
    }
    if places
        .workspace
        .as_ref()
        .and_then(|workspace| case.prior.saved_in(workspace))
        == Some(Saved::InHistory)
    {
        return;
    }
    let repository = case.queries.repository(Location {
        directory: places.workspace.clone(),
        ..Location::default()
    });
    case.ask(
        Rule::DeleteUnsaved,
        "commit the changes, or set them aside first: `git stash push -u -- PATH`",
        |_| {
            let edited = match repository.edited_files() {
                Err(CannotTell::NoRepository) => return Ok(None),
                edited => edited?,
            };
            let deleted = edited
                .iter()
                .filter(|file| file.ancestors().any(|ancestor| targets.contains(ancestor)));
            let lost: Vec<String> = deleted.map(|file| places.show(file)).collect();
            Ok((!lost.is_empty())
                .then(|| format!("this deletes uncommitted changes to {}", name_some(&lost))))
        },
    );
}
