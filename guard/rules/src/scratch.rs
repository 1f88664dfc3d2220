//! Tells caches and scratch repositories from the developer's work.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use scc_protocol::generated::is_build_directory;

use super::case::Case;
use super::places::{Places, has_repository};
use super::repository::{Answer, Repository};

/// Where package managers keep their clones, below home.
const HOME_CACHES: [&str; 10] = [
    ".bundle",
    ".cache",
    ".cargo/git",
    ".gem",
    ".local/share/gem",
    ".mix",
    ".npm",
    ".pub-cache",
    "Library/Caches",
    "go/pkg/mod",
];

/// Bundler's clones, which can be installed anywhere, `vendor/bundle` included.
const CLONE_DIRECTORIES: [&str; 2] = ["bundler/gems", "cache/bundler/git"];

/// The file by which uv, cargo, pytest and others declare a directory to be a cache.
const CACHE_TAG: &str = "CACHEDIR.TAG";

/// How the names of directories for short-lived files end, as in `tmp`, `.test-tmp` or `.uv-cache`.
const SCRATCH_WORDS: [&str; 4] = ["cache", "scratch", "temp", "tmp"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Work,
    Scratch,
    /// A directory of the workspace whose name suggests it, as `build` does. Sources have such
    /// names too.
    ScratchIfIgnored,
}

/// Whether a repository at this resolved path could be a scratch one. This starts no process.
pub fn may_be_scratch(case: &Case, path: &Path) -> bool {
    place_of(case, path) != Place::Work
}

/// Whether every part of the repository is scratch. A linked worktree of the developer's is not,
/// wherever it lies.
pub fn is_scratch_repository(case: &Case, repository: &Repository) -> Answer<bool> {
    are_scratch(case, &repository.parts()?)
}

/// Whether all of these resolved paths lie in scratch space.
pub fn are_scratch(case: &Case, paths: &[PathBuf]) -> Answer<bool> {
    let places: Vec<Place> = paths.iter().map(|path| place_of(case, path)).collect();
    if places.contains(&Place::Work) {
        return Ok(false);
    }
    let Some(top) = case
        .places()
        .workspace
        .iter()
        .flat_map(|it| it.ancestors())
        .find(|it| has_repository(it))
    else {
        return Ok(!places.contains(&Place::ScratchIfIgnored));
    };
    let own = case.queries.working_tree(top);
    let remotes = own.local_remotes()?;
    for (path, place) in paths.iter().zip(places) {
        let is_remote = remotes.iter().any(|remote| path.starts_with(remote));
        if is_remote || place == Place::ScratchIfIgnored && !own.is_ignored(path)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn place_of(case: &Case, path: &Path) -> Place {
    let places = case.places();
    let holds_workspace = places
        .workspace
        .as_ref()
        .is_some_and(|workspace| workspace.starts_with(path));
    let is_own_git_data = places
        .git_directory
        .as_ref()
        .is_some_and(|own| path.starts_with(own));
    if holds_workspace || is_own_git_data {
        return Place::Work;
    }
    let relative = places.in_workspace(path);
    // With no workspace, the repository in a temp directory may be the very one that is worked on.
    let is_temporary = places.workspace.is_some() && places.is_temporary(path);
    if is_temporary || case.context.in_sandbox && relative.is_none() || is_in_cache(places, path) {
        Place::Scratch
    } else if relative.is_some_and(is_below_scratch_name) {
        Place::ScratchIfIgnored
    } else {
        Place::Work
    }
}

/// A cache that has the workspace in it does not count.
fn is_in_cache(places: &Places, path: &Path) -> bool {
    let lacks_workspace = |directory: &&Path| {
        !places
            .workspace
            .as_ref()
            .is_some_and(|it| it.starts_with(directory))
    };
    let is_cache = |directory: &Path| {
        let below_home = places
            .home
            .as_ref()
            .and_then(|home| directory.strip_prefix(home).ok());
        below_home
            .is_some_and(|relative| HOME_CACHES.iter().any(|cache| relative == Path::new(cache)))
            || places.cache_home.as_deref() == Some(directory)
            || CLONE_DIRECTORIES
                .iter()
                .any(|clones| directory.ends_with(clones))
            || directory.join(CACHE_TAG).is_file()
    };
    path.ancestors()
        .skip(1)
        .take_while(lacks_workspace)
        .any(is_cache)
}

/// A repository's own name says nothing: a service may well be called `cache`.
fn is_below_scratch_name(relative: &Path) -> bool {
    let working_tree: Vec<&OsStr> = relative.iter().take_while(|name| *name != ".git").collect();
    working_tree
        .iter()
        .rev()
        .skip(1)
        .any(|name| suggests_scratch(name))
}

fn suggests_scratch(name: &OsStr) -> bool {
    let last_word = name
        .to_str()
        .and_then(|name| name.rsplit(['.', '-', '_']).next());
    is_build_directory(name) || last_word.is_some_and(|word| SCRATCH_WORDS.contains(&word))
}
