//! Connecting to an organisation, leaving one, and choosing a team.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::authority::{Authority, MachinePin};
use super::fetch::{self, Location, Origin, Refresh};
use super::format::{Auth, OrgFile, OrgSource, UserFile};
use super::load::profile;
use super::user;
use crate::error::{Describe, Error, Kind, Result};
use crate::output::{self, Prompter};
use crate::store::Paths;

/// The user's settings and the organisation that governs them.
pub struct Membership {
    pub user: UserFile,
    pub authority: Authority,
}

impl Membership {
    pub fn read(paths: &Paths) -> Result<Self> {
        let user = user::read(paths)?;
        Ok(Self { authority: Authority::find(paths, &user, &MachinePin::default())?, user })
    }

    pub fn org(&self, paths: &Paths, refresh: Refresh) -> Result<Option<OrgFile>> {
        self.authority.org(paths, None, false, refresh)
    }

    pub fn require_org(&self, paths: &Paths, refresh: Refresh) -> Result<OrgFile> {
        self.org(paths, refresh)?.ok_or_else(no_organisation)
    }

    /// The team that applies where a workspace has none of its own.
    pub fn team<'a>(&'a self, org: &'a OrgFile) -> Option<&'a str> {
        self.user.selected_profile.as_deref().or(org.default_profile())
    }
}

pub fn no_organisation() -> Error {
    Error::new(Kind::Config, "no organisation is set up").hint("connect to one with `scc setup --org URL`")
}

/// The place that an address names, with the header that its kind of host takes a token in.
pub fn origin(paths: &Paths, address: &str, auth: Option<Auth>, auth_header: Option<String>) -> Result<Origin> {
    let location = Location::parse(address, &paths.home)?;
    let auth_header = auth_header.or_else(|| location.token_header().map(String::from)).filter(|_| auth.is_some());
    Ok(Origin { source: OrgSource { url: location.canonical(), auth, auth_header }, location })
}

/// Fetches the file and settles the team. If either fails, the earlier setup stays as it was.
pub fn connect(
    paths: &Paths,
    mut origin: Origin,
    team: Option<&str>,
    prompter: Prompter,
) -> Result<(OrgFile, Option<String>)> {
    let user = user::read(paths)?;
    let pin = MachinePin::default();
    match Authority::find(paths, &user, &pin).map(|current| (current.is_pinned(), current.origin)) {
        Ok((_, Some(current))) if current.location == origin.location && origin.source.auth.is_none() => {
            origin = current
        }
        Ok((true, Some(current))) if current.location != origin.location => {
            return Err(pin.refusal("change the organisation"));
        }
        Err(error) if pin.is_set() => return Err(error),
        _ => {}
    }

    let (org, team) = origin.adopt(paths, |org| settle_team(org, team, user.selected_profile.as_deref(), prompter))?;
    user::update(paths, |content| {
        *user::slot(content, ["organization_source"])? = json!(origin.source);
        content["standalone"] = false.into();
        content["selected_profile"] = json!(team);
        if let Some(Value::Object(teams)) = content.get_mut("workspace_team_map") {
            teams.retain(|_, team| team.as_str().is_some_and(|team| org.profiles.contains_key(team)));
        }
        Ok(())
    })?;
    team.iter().for_each(|team| prefetch(paths, &org, team));
    Ok((org, team))
}

fn settle_team(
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
    let labels: Vec<String> =
        teams.iter().map(|(name, profile)| format!("{name}  {}", profile.description())).collect();
    Ok(teams[prompter.select("Which team?", &labels, "name the team; `scc team list` shows them")?].0)
}

/// Asks which team is meant, if the selected one is not the one that last ran in this workspace.
pub fn settle_differing_teams(paths: &Paths, workspace: &Path, prompter: Prompter) -> Result<Option<String>> {
    if !prompter.is_interactive() {
        return Ok(None);
    }
    let mut user = user::read(paths)?;
    let (Some(selected), Some(last)) = (user.selected_profile, user.workspace_team_map.remove(workspace)) else {
        return Ok(None);
    };
    if selected == last {
        return Ok(None);
    }
    let labels = [format!("{selected} (selected)"), format!("{last} (last used here)")];
    Ok([selected, last].into_iter().nth(prompter.select("Which team?", &labels, "pass `--team`")?))
}

pub fn switch_team(paths: &Paths, org: &OrgFile, team: &str) -> Result<()> {
    profile(org, team)?;
    user::set(paths, "selected_profile", team.into())?;
    prefetch(paths, org, team);
    Ok(())
}

/// So that the first launch works offline, and a broken team file shows now.
fn prefetch(paths: &Paths, org: &OrgFile, team: &str) {
    if let Err(error) = fetch::team_file(paths, org, team, Refresh::WhenExpired) {
        output::warn(format!("launches will fail until this is mended: {error}"));
    }
}

pub fn go_standalone(paths: &Paths) -> Result<()> {
    require_free_to_leave(paths)?;
    user::update(paths, |content| {
        *user::slot(content, ["organization_source"])? = Value::Null;
        content["selected_profile"] = Value::Null;
        content["standalone"] = true.into();
        Ok(())
    })
}

/// Sets `config.json` aside, and returns where.
pub fn reset(paths: &Paths) -> Result<Option<PathBuf>> {
    let path = user::path(paths);
    if !path.exists() {
        return Ok(None);
    }
    // A pin outlasts a reset, so under one there is nothing to leave.
    if MachinePin::default().read()?.is_none() {
        require_free_to_leave(paths)?;
    }
    let aside = path.with_added_extension(format!("bak-{}", jiff::Timestamp::now().as_millisecond()));
    std::fs::rename(&path, &aside).cannot("set aside", &path)?;
    Ok(Some(aside))
}

/// Settings too broken to name an organisation do not hold anyone to one.
pub fn require_free_to_leave(paths: &Paths) -> Result<()> {
    let pin = MachinePin::default();
    let authority = user::read(paths).and_then(|user| Authority::find(paths, &user, &pin));
    authority.or_else(|_| Authority::find(paths, &UserFile::default(), &pin))?.require_free_to_leave(paths)
}
