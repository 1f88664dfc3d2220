//! Tells what git runs for itself from what it runs for someone else.
//!
//! `git stash` runs `git reset --hard` once the work is saved, and that must pass. The same command
//! from an alias, a hook or `submodule foreach` must not, though its parent may be git too. Git
//! runs anything with a space in it through a shell, whose own execs are judged. What is left is
//! the subcommands that pass a user's argv on directly, and they are not in the list below.

use std::ffi::OsString;

use scc_rules::git_subcommand;
use scc_shell::Invocation;

use crate::inspect::{Caller, Contents, Kind};

/// The subcommands that run git in ways that would be refused on their own. They were judged when
/// they started, for all that they go on to do.
const DELEGATING: &[&str] = &[
    "am",
    "checkout",
    "cherry-pick",
    "clone",
    "gc",
    "maintenance",
    "merge",
    "read-tree",
    "rebase",
    "receive-pack",
    "repack",
    "reset",
    "restore",
    "revert",
    "stash",
    "submodule--helper",
    "switch",
    "worktree",
];

/// The subcommands that reach a remote through a helper such as `git remote-https`.
const TRANSFERRING: &[&str] = &["archive", "clone", "fetch", "ls-remote", "push", "remote"];

/// Whether the caller is a git that runs `command` as a step of its own work.
pub fn is_internal_git_step(command: &[OsString], caller: Caller, contents: &Contents) -> bool {
    // Hooks and editors are called by their own names, even when they are links to git.
    let is_called_git = command.first().is_some_and(|name| name == "git");
    let step = subcommand(command);
    if let Some(helper) = step.as_deref().filter(|step| step.starts_with("remote-")) {
        // `git fetch` runs `git remote-https`, which runs `git-remote-https`.
        // That is a link to `git-remote-http`, so the exec is judged under both names.
        let is_itself =
            |own: &str| own == helper || (own, helper) == ("remote-https", "remote-http");
        let starts_it =
            |own: String| is_itself(&own) || is_called_git && TRANSFERRING.contains(&own.as_str());
        return contents.kind_of_caller(caller) == Some(Kind::Git)
            && subcommand(&caller.argv()).is_some_and(starts_it);
    }
    if !is_called_git {
        return false;
    }
    match contents.kind_of_caller(caller) {
        Some(Kind::GitTransport) => step.as_deref() == Some("send-pack"),
        // Any command can set off `gc`, which the repository's configuration can make destructive.
        Some(Kind::Git) => step.as_deref() != Some("gc") && delegates(&caller.argv()),
        _ => false,
    }
}

fn delegates(git: &[OsString]) -> bool {
    match subcommand(git).as_deref() {
        Some("submodule--helper") if git.iter().any(|arg| arg == "foreach") => false,
        subcommand => subcommand.is_some_and(|subcommand| DELEGATING.contains(&subcommand)),
    }
}

fn subcommand(argv: &[OsString]) -> Option<String> {
    git_subcommand(&Invocation::from_argv(argv, None)).map(str::to_owned)
}
