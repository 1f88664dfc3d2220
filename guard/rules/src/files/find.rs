//! Deletion by `find`: walks what it would walk, and judges the files that it would select.

use std::path::{Path, PathBuf};

use scc_protocol::generated::is_generated_directory;
use scc_protocol::policy::Rule;
use scc_shell::{Invocation, Word};

use super::deletion::{self, NAME_WHAT_GOES};
use super::find_expression::{Candidate, Find, Selecting};
use crate::case::Case;
use crate::places::below;
use crate::tree::Entry;

/// Loose objects all get the same verdict, so only a few are examined.
const OBJECT_DIRECTORIES_VISITED: usize = 4;

#[derive(Default)]
struct Selection {
    files: Vec<PathBuf>,
    directories: Vec<PathBuf>,
    /// Whether a visible file of the workspace, outside its generated directories, stays.
    spares_work: bool,
}

/// `recursive` says whether a selected directory goes with all that it holds.
pub fn check(case: &mut Case, invocation: &Invocation, selecting: Selecting, recursive: bool) {
    let find = Find::parse(invocation.args(), selecting);
    let current = [&Word::from(".")];
    for start in if find.starts.is_empty() {
        &current[..]
    } else {
        &find.starts
    } {
        let directory = invocation
            .directory
            .as_deref()
            .or(start.prefix().starts_with('/').then_some(Path::new("/")));
        match start.known().zip(directory) {
            Some((start, directory)) => {
                let roots = deletion::entries(case, directory, start, true);
                let mut moved_in = deletion::moved_to(case, &roots);
                // What is moved within a start is walked anyway, and what comes from outside is no
                // work.
                moved_in.retain(|origin| {
                    case.places().in_workspace(origin).is_some()
                        && !roots.iter().any(|root| origin.starts_with(root))
                });
                for root in [roots, moved_in].concat() {
                    check_start(case, &find, start, &root, recursive);
                }
            }
            None => {
                let reason = "the text does not show where `find` would delete";
                case.report_unseen(Rule::DeleteUnresolved, reason, NAME_WHAT_GOES);
            }
        }
    }
}

fn check_start(case: &mut Case, find: &Find, start: &str, root: &Path, recursive: bool) {
    // Whatever find selects lies at or below its start.
    deletion::check_outside(
        case,
        &if root.is_dir() {
            root.join("*")
        } else {
            root.to_owned()
        },
    );
    if case.is_settled() {
        return;
    }
    let selection = select(case, find, start, root);
    let places = case.places();
    if let Some(workspace) = places
        .workspace
        .as_ref()
        .filter(|workspace| workspace.starts_with(root))
    {
        let is_work =
            |file: &&PathBuf| places.in_workspace(file).is_some() && !places.is_generated(file);
        let has_history = places.git_directory.is_some();
        if has_history
            && !selection.spares_work
            && selection.files.iter().filter(is_work).count() > 1
        {
            deletion::report_everything_deleted(case, workspace);
        }
    }
    deletion::check_files(case, &selection.files);
    for link in selection.files.iter().filter(|file| file.ends_with(".git")) {
        deletion::check_working_tree(case, link.parent().unwrap_or(link));
    }
    if recursive {
        deletion::check_trees(case, &selection.directories);
    } else if selection
        .directories
        .iter()
        .any(|directory| directory == root)
        && !selection.spares_work
    {
        deletion::check_root(case, root);
    }
    deletion::check_edits(
        case,
        &selection
            .files
            .iter()
            .map(PathBuf::as_path)
            .collect::<Vec<_>>(),
    );
}

fn select(case: &Case, find: &Find, start: &str, root: &Path) -> Selection {
    let places = case.places();
    let mut selection = Selection::default();
    let mut object_directories = 0;
    let mut shown = String::new();
    case.tree.walk(root, |Entry { path, kind }, depth| {
        shown.clear();
        if depth == 0 {
            shown.push_str(start);
        } else {
            shown.extend([
                start.trim_end_matches('/'),
                "/",
                &below(path, root).unwrap_or(path).to_string_lossy(),
            ]);
        }
        let outcome = find.evaluate(&Candidate {
            path,
            shown: &shown,
            kind: *kind,
            depth,
        });

        let relative = places
            .in_workspace(path)
            .map(|relative| relative.as_os_str().as_encoded_bytes());
        let is_hidden = relative.is_some_and(|relative| relative.starts_with(b"."));
        let is_generated = kind.is_dir()
            && relative.is_some()
            && path.file_name().is_some_and(is_generated_directory);
        if outcome.selected {
            if kind.is_dir() {
                &mut selection.directories
            } else {
                &mut selection.files
            }
            .push(path.clone());
        } else {
            selection.spares_work |=
                !(is_hidden || is_generated || kind.is_dir() && outcome.descends);
        }
        if !kind.is_dir() || is_generated || !outcome.descends {
            return false;
        }
        match relative {
            Some(relative)
                if relative
                    .strip_prefix(b".git/objects/")
                    .is_some_and(|name| name.len() == 2) =>
            {
                object_directories += 1;
                object_directories <= OBJECT_DIRECTORIES_VISITED
            }
            Some(_) => true,
            None => places
                .workspace
                .as_ref()
                .is_some_and(|workspace| below(workspace, path).is_some()),
        }
    });
    selection
}
