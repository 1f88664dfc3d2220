//! Keeps a sandbox from harming the worktrees that share its repository.
//!
//! Their directories are not mounted, so to git in the sandbox they look deleted.

use crate::checkout::{Checkout, registered_tree, registrations};
use crate::sandbox::Mount;

/// `gc` would unregister the other worktrees, and fail on their read-only reflogs.
pub const SANDBOX_GIT_SETTINGS: [(&str, &str); 3] =
    [("gc.worktreePruneExpire", "never"), ("gc.reflogExpire", "never"), ("gc.reflogExpireUnreachable", "never")];

/// Makes the HEAD, index and registration of each worktree outside `checkout` read-only.
pub fn sibling_mounts(checkout: &Checkout) -> Vec<Mount> {
    let is_outside = |git_dir: &std::path::PathBuf| {
        registered_tree(git_dir).is_some_and(|tree| !tree.canonicalize().unwrap_or(tree).starts_with(&checkout.path))
    };
    registrations(&checkout.common_dir).into_iter().filter(is_outside).map(Mount::read_only).collect()
}
