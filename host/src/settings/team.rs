//! Asking the developer which team is meant.

use std::path::Path;

use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Prompter};
use scc_base::store::Paths;
use scc_config::format::OrgFile;
use scc_config::{profile, user};

/// The team to start with in an organisation: the one named, the only one, the answer, or the
/// earlier one.
pub fn settle_team(
    org: &OrgFile,
    named: Option<&str>,
    earlier: Option<&str>,
    prompter: Prompter,
) -> Result<Option<String>> {
    let team = match (named, org.profiles.len()) {
        (Some(name), _) => profile(org, name).map(|_| Some(name))?,
        (None, 0 | 1) => org.profiles.keys().next().map(String::as_str),
        (None, _) if prompter.is_interactive() => Some(pick_team(org, prompter)?),
        (None, _) => earlier.filter(|team| org.profiles.contains_key(*team)),
    };
    Ok(team.map(String::from))
}

pub fn pick_team(org: &OrgFile, prompter: Prompter) -> Result<&str> {
    let teams: Vec<_> = org.profiles.iter().collect();
    if teams.is_empty() {
        return Err(Error::new(Kind::Config, "the organisation has no teams"));
    }
    let labels: Vec<String> = teams
        .iter()
        .map(|(name, profile)| format!("{name}  {}", profile.description()))
        .collect();
    Ok(teams[prompter.select(
        "Which team?",
        &labels,
        "name the team; `scc team list` shows them",
    )?]
    .0)
}

/// Asks which team is meant, if the selected one is not the one that last ran in this workspace.
pub fn settle_differing_teams(
    paths: &Paths,
    workspace: &Path,
    prompter: Prompter,
) -> Result<Option<String>> {
    if !prompter.is_interactive() {
        return Ok(None);
    }
    let mut user = user::read(paths, &output::warn)?;
    let (Some(selected), Some(last)) = (
        user.selected_profile,
        user.workspace_team_map.remove(workspace),
    ) else {
        return Ok(None);
    };
    if selected == last {
        return Ok(None);
    }
    let labels = [
        format!("{selected} (selected)"),
        format!("{last} (last used here)"),
    ];
    Ok([selected, last].into_iter().nth(prompter.select(
        "Which team?",
        &labels,
        "pass `--team`",
    )?))
}
