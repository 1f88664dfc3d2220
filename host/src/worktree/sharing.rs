//! Keeps a sandbox from harming the worktrees that share its repository.
//!
//! Their directories are not mounted, so to git in the sandbox they look deleted.

use std::path::{Path, PathBuf};

use scc_base::checkout::{Checkout, registered_tree, registrations};
use scc_sandbox::Mount;

/// `gc` would unregister the other worktrees, and fail on their read-only reflogs.
pub const SANDBOX_GIT_SETTINGS: [(&str, &str); 3] = [
    ("gc.worktreePruneExpire", "never"),
    ("gc.reflogExpire", "never"),
    ("gc.reflogExpireUnreachable", "never"),
];

/// What the main checkout keeps among the shared files: its HEAD, its index and its submodules.
const MAIN_CHECKOUT_FILES: [&str; 3] = ["HEAD", "index", "modules"];

/// What git in a sandbox needs beside the workspace: the repository, if it lies elsewhere, with the
/// HEAD, index and registration of each worktree that is out of sight made read-only.
pub fn sandbox_mounts(workspace: &Path) -> Vec<Mount> {
    let Some(checkout) = Checkout::at(workspace) else {
        return Vec::new();
    };
    let is_out_of_sight = |git_dir: &PathBuf| {
        registered_tree(git_dir)
            .is_some_and(|tree| !tree.canonicalize().unwrap_or(tree).starts_with(workspace))
    };
    let others = registrations(&checkout.common_dir)
        .into_iter()
        .filter(is_out_of_sight)
        .map(Mount::read_only);
    let is_mountable = |path: &PathBuf| {
        path.symlink_metadata()
            .is_ok_and(|it| it.is_file() || it.is_dir())
    };
    let shared = checkout.outside_repository();
    let main_git_dir = if checkout.is_linked() { shared } else { None };
    let mains = main_git_dir
        .into_iter()
        .flat_map(|it| MAIN_CHECKOUT_FILES.map(|name| it.join(name)));
    let mains = mains.filter(is_mountable).map(Mount::read_only);
    shared
        .map(Mount::writable)
        .into_iter()
        .chain(mains)
        .chain(others)
        .collect()
}
