//! The offer to leave a protected branch before an agent commits to it.

use std::path::Path;

use scc_base::error::{Error, Result};
use scc_base::git::{self, Git};
use scc_base::output::{self, Prompter};
use scc_protocol::policy::Policy;

use super::smart_start::Start;

/// Branches that count as protected whatever the policy lists.
const SHARED_BRANCHES: [&str; 5] = ["main", "master", "develop", "production", "staging"];

fn is_protected(branch: &str, policy: &Policy) -> bool {
    SHARED_BRANCHES.contains(&branch)
        || policy
            .protected_branches
            .iter()
            .any(|pattern| pattern.matches(branch))
}

/// The branch that the agent will work on. A resumed session has had its offer already.
pub fn settle_branch(start: &Start, prompter: Prompter) -> Result<Option<String>> {
    let Some(branch) = current_branch(start.workspace.root())? else {
        return Ok(None);
    };
    let policy = start.config.guard_policy();
    let had_offer = start
        .resumed
        .as_ref()
        .is_some_and(|session| session.launched.branch.as_ref() == Some(&branch));
    if had_offer || !prompter.is_interactive() || !is_protected(&branch, &policy) {
        return Ok(Some(branch));
    }
    offer_to_leave(start.workspace.root(), branch, &policy, prompter).map(Some)
}

/// `None` outside a repository, or on a detached HEAD.
fn current_branch(workspace: &Path) -> Result<Option<String>> {
    if workspace.join(".git").symlink_metadata().is_err() {
        return Ok(None);
    }
    let answer =
        Git::in_workspace(workspace).and_then(|git| git.ask(&["symbolic-ref", "--quiet", "HEAD"]));
    let head = git::optional(answer)?.flatten();
    Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(String::from)))
}

fn offer_to_leave(
    workspace: &Path,
    branch: String,
    policy: &Policy,
    prompter: Prompter,
) -> Result<String> {
    let otherwise = "switch to another branch first";
    let options = [
        "Create a new branch".to_owned(),
        format!("Continue on {branch}"),
        "Cancel".to_owned(),
    ];
    match prompter.select(
        &format!("`{branch}` is a protected branch"),
        &options,
        otherwise,
    )? {
        0 => {}
        1 => return Ok(branch),
        _ => return Err(Error::cancelled()),
    }
    let git = Git::in_workspace(workspace)?;
    loop {
        let name = prompter
            .text("Name of the new branch:", otherwise)?
            .trim()
            .to_owned();
        if is_protected(&name, policy) {
            output::note(format!("`{name}` is protected too"));
            continue;
        }
        // The new branch starts at HEAD, so uncommitted work stays as it is.
        match git.run(&["switch", "--quiet", &format!("--create={name}")]) {
            Ok(_) => return Ok(name),
            Err(error) => output::note(error.causes.join(": ")),
        }
    }
}
