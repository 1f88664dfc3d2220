//! The checks that need no engine.

use scc_base::checkout::{Checkout, registered_tree, registrations};
use scc_base::error::{Describe, Result};
use scc_base::git::Git;
use scc_base::output::{self, count};
use scc_base::store::{self, Paths};
use scc_base::workspace::Workspace;
use scc_config::{EffectiveConfig, Provider};
use scc_protocol::policy::Action;
use scc_sandbox::Upstream;

use super::check::{Check, Subject};
use crate::agent::{self, Variables};
use crate::login::{Login, LoginState};

const OLDEST_GIT: [u32; 2] = [2, 31];

pub fn git() -> Check {
    const GIT: Subject = Subject("Git", "backend");
    const FIX: &str = "install git 2.31 or later";
    let answer = match Git::private("/").text(&["version"]) {
        Ok(answer) => answer,
        Err(error) => return GIT.fails_with(&error, FIX),
    };
    let version = answer.split(' ').nth(2).unwrap_or_default();
    let numbers: Vec<u32> = version
        .split('.')
        .map_while(|number| number.parse().ok())
        .collect();
    let check = if numbers[..] >= OLDEST_GIT[..] {
        GIT.passes(&answer)
    } else {
        GIT.fails(format!("{answer} is too old"), FIX)
    };
    Check {
        version: Some(version.to_owned()),
        ..check
    }
}

pub fn directories(paths: &Paths) -> Check {
    const DIRECTORY: Subject = Subject("Config Directory", "config");
    let writable = paths
        .own_directories()
        .into_iter()
        .try_for_each(|directory| {
            store::create_private_dir(directory)?;
            tempfile::tempfile_in(directory)
                .map(drop)
                .cannot("write in", directory)
        });
    match writable {
        Ok(()) => DIRECTORY.passes(format!(
            "{} and scc's cache and state are writable",
            paths.config.display()
        )),
        Err(error) => DIRECTORY.fails_with(
            &error,
            "make it a directory that you own, on a disk with room",
        ),
    }
}

pub fn user_config(paths: &Paths) -> Check {
    const USER: Subject = Subject("User Config", "config");
    let path = scc_config::user::path(paths);
    match scc_config::user::read(paths, &output::warn) {
        Ok(_) if path.exists() => USER.passes(format!("{} is valid", path.display())),
        Ok(_) => USER.passes("there is none, so the defaults apply"),
        Err(error) => USER.fails_with(&error, "correct the file"),
    }
}

pub fn configuration(config: &Result<EffectiveConfig>) -> Check {
    const CONFIG: Subject = Subject("Effective Config", "config");
    let config = match config {
        Ok(config) => config,
        Err(error) => {
            return CONFIG.fails_with(
                error,
                "correct the file, and check it with `scc config validate`",
            );
        }
    };
    let refusals: Vec<String> = config.findings.refusals().collect();
    let Some(first) = refusals.first() else {
        let organization = config
            .organization
            .as_ref()
            .map_or("no organisation", |it| &it.name);
        let team = config
            .team_name()
            .map(|team| format!(", team {team}"))
            .unwrap_or_default();
        return CONFIG.passes(format!(
            "{organization}{team}, network {}",
            config.network.value
        ));
    };
    let fix = if config.findings.await_approval() {
        "run `scc trust`"
    } else {
        "see `scc config explain`"
    };
    CONFIG.warns(
        format!(
            "{} left out, such as: {first}",
            count(refusals.len(), "setting")
        ),
        fix,
    )
}

pub fn safety_policy(config: &EffectiveConfig) -> Check {
    const POLICY: Subject = Subject("Safety Policy", "config");
    match config.guard_policy().action {
        Action::Block => POLICY.passes("destructive commands are refused"),
        _ => POLICY.warns(
            "destructive commands may run",
            "set `security.safety_net.action` to `block`",
        ),
    }
}

pub fn login(paths: &Paths, provider: Provider) -> Check {
    const LOGIN: Subject = Subject("Login", "provider");
    let agent = agent::of(provider);
    let fix = format!("run `scc login {provider}`");
    let title = agent.profile().title;
    let key = agent.profile().sign_in.key_variable;
    if agent.has_key(&Variables::of_this_process()) {
        return LOGIN.passes(format!("{title} gets a key from the environment"));
    }
    match Login::of(paths, provider).state() {
        Ok(LoginState::Account | LoginState::ApiKey) => {
            LOGIN.passes(format!("{title} is logged in"))
        }
        Ok(LoginState::None) => LOGIN.warns(
            format!("{title} is not logged in"),
            format!("{fix}, or set `{key}`"),
        ),
        Ok(LoginState::Ended) => LOGIN.warns(format!("the login of {title} has ended"), fix),
        Err(error) => LOGIN.fails_with(&error, &fix),
    }
}

pub fn company_proxy() -> Check {
    const PROXY: Subject = Subject("Company Proxy", "backend");
    match Upstream::from_environment() {
        Ok(Some(upstream)) => PROXY.passes(format!("allowed hosts are reached through {upstream}")),
        Ok(None) => PROXY.passes("none is set, so allowed hosts are reached directly"),
        Err(error) => PROXY.warns_of(&error, "correct the variable"),
    }
}

/// Checks the workspace. `scc doctor` is often run in the home directory, where nobody means to
/// launch.
pub fn workspace(workspace: &Workspace, usable: &Result<()>) -> Check {
    const PATH: Subject = Subject("Workspace Path", "workspace");
    match usable {
        Ok(()) => PATH.passes(workspace.root().display().to_string()),
        Err(error) => PATH.warns_of(error, "run scc in a project"),
    }
}

pub fn worktrees(workspace: &Workspace) -> Option<Check> {
    const WORKTREES: Subject = Subject("Worktrees", "workspace");
    let all = registrations(&Checkout::at(workspace.root())?.common_dir);
    Some(
        match all
            .iter()
            .filter(|it| !registered_tree(it).is_some_and(|tree| tree.exists()))
            .count()
        {
            0 => WORKTREES.passes(count(all.len(), "linked worktree")),
            stale => WORKTREES.warns(
                format!("{} cannot be found", count(stale, "worktree")),
                "run `scc worktree prune`",
            ),
        },
    )
}
