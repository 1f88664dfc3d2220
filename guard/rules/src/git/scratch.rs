//! Lifts the git rules for a command that acts only on caches and scratch repositories.

use std::path::PathBuf;

use super::call::Call;
use super::push;
use crate::case::{Case, Stage};
use crate::places::{has_repository, resolve};
use crate::repository::{Answer, CannotTell};
use crate::scratch::{are_scratch, is_scratch_repository, may_be_scratch};

/// Applies a subcommand's rule. Git is asked where the repository lies only if the rule fires.
pub fn check_unless_scratch(case: &mut Case, call: Call, check: fn(&mut Case, Call)) {
    if !may_act_on_scratch(case, call) {
        return check(case, call);
    }
    let findings = case.withholding(|case| check(case, call));
    if findings.is_empty() {
        return;
    }
    let is_unsettled =
        case.prior.may_have_changed_anything || call.repository.location.directory.is_none();
    if case.gate_follows() && is_unsettled {
        findings.into_iter().for_each(|(rule, _)| case.defer(rule));
    } else if !acts_only_on_scratch(case, call) {
        findings
            .into_iter()
            .for_each(|(_, finding)| case.record(finding));
    }
}

/// Whether the command's own repository is a scratch one.
pub fn is_in_scratch(case: &Case, call: Call) -> bool {
    may_act_on_scratch(case, call) && repository_is_scratch(case, call) == Ok(true)
}

fn may_act_on_scratch(case: &Case, call: Call) -> bool {
    let location = &call.repository.location;
    let Some(directory) = &location.directory else {
        return case.gate_follows();
    };
    call.repository.is_named_explicitly() || may_be_scratch(case, &resolve(directory))
}

fn acts_only_on_scratch(case: &mut Case, call: Call) -> bool {
    if repository_is_scratch(case, call) != Ok(true) {
        return false;
    }
    match call.name {
        "push" | "send-pack" => push::local_destinations(case, call).is_some_and(|destinations| {
            destinations
                .iter()
                .all(|it| is_scratch_repository(case, &case.queries.repository_at(it)) == Ok(true))
        }),
        "worktree" => call.repository.worktrees().is_ok_and(|worktrees| {
            let paths: Vec<PathBuf> = worktrees
                .iter()
                .map(|worktree| resolve(&worktree.path))
                .collect();
            are_scratch(case, &paths) == Ok(true)
        }),
        name => !name.starts_with("remote-") && name != "http-push",
    }
}

fn repository_is_scratch(case: &Case, call: Call) -> Answer<bool> {
    let location = &call.repository.location;
    let Some(directory) = location.directory.as_deref().map(resolve) else {
        return Ok(false);
    };
    if case.stage == Stage::Text {
        let prior = &case.prior;
        let is_untouched =
            |found: Option<Vec<PathBuf>>| found.is_some_and(|paths| paths.is_empty());
        let sets_work_tree = prior.settings.iter().any(|(key, _)| key == "core.worktree");
        // An earlier step may have put the developer's repository, or a way into it, in this place.
        if sets_work_tree
            || prior.rewrote_config
            || prior.added_worktree
            || !is_untouched(prior.rearranged.behind_links(case.tree, &directory, ""))
            || !is_untouched(
                prior
                    .rearranged
                    .moved_to(case.tree, std::slice::from_ref(&directory)),
            )
        {
            return Ok(false);
        }
        if let Some(&is_certain) = prior.new_repositories.get(&directory)
            && !has_repository(&directory)
            && !call.repository.is_named_explicitly()
        {
            // Where the step that makes it fails or is skipped, git finds the repository around it.
            let has_none_around = call.repository.parts() == Err(CannotTell::NoRepository);
            return Ok((is_certain || has_none_around) && are_scratch(case, &[directory])?);
        }
    }
    match is_scratch_repository(case, call.repository) {
        // Git is about to fail, which may be what a test wants to see.
        Err(CannotTell::NoRepository) => Ok(case.stage == Stage::Exec),
        answer => answer,
    }
}
