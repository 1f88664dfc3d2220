//! Connecting to an organisation, leaving one, and choosing a team.

use std::path::PathBuf;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::Paths;
use serde_json::{Value, json};

use super::authority::{Authority, MachinePin};
use super::fetch::{self, Location, Origin, Refresh};
use super::format::{Auth, OrgFile, OrgSource, UserFile};
use super::load::profile;
use super::user;
use super::warnings::Warn;

/// The user's settings and the organisation that governs them.
pub struct Membership {
    pub user: UserFile,
    pub authority: Authority,
}

impl Membership {
    pub fn read(paths: &Paths, warn: Warn<'_>) -> Result<Self> {
        let user = user::read(paths, warn)?;
        Ok(Self {
            authority: Authority::find(paths, &user, &MachinePin::default())?,
            user,
        })
    }

    pub fn org(&self, paths: &Paths, refresh: Refresh, warn: Warn<'_>) -> Result<Option<OrgFile>> {
        self.authority.org(paths, None, false, refresh, warn)
    }

    pub fn require_org(&self, paths: &Paths, refresh: Refresh, warn: Warn<'_>) -> Result<OrgFile> {
        self.org(paths, refresh, warn)?.ok_or_else(no_organisation)
    }

    /// The team that applies where a workspace has none of its own.
    pub fn team<'a>(&'a self, org: &'a OrgFile) -> Option<&'a str> {
        self.user
            .selected_profile
            .as_deref()
            .or(org.default_profile())
    }
}

pub fn no_organisation() -> Error {
    Error::new(Kind::Config, "no organisation is set up")
        .hint("connect to one with `scc setup --org URL`")
}

/// The place that an address names, with the header that its kind of host takes a token in.
pub fn origin(
    paths: &Paths,
    address: &str,
    auth: Option<Auth>,
    auth_header: Option<String>,
) -> Result<Origin> {
    let location = Location::parse(address, &paths.home)?;
    let auth_header = if auth.is_some() {
        auth_header.or_else(|| location.token_header().map(String::from))
    } else {
        None
    };
    Ok(Origin {
        source: OrgSource {
            url: location.canonical(),
            auth,
            auth_header,
        },
        location,
    })
}

/// Fetches the file and settles the team. If either fails, the earlier setup stays as it was.
/// `settle_team` is given the file and the team that was selected until now.
pub fn connect(
    paths: &Paths,
    mut origin: Origin,
    settle_team: impl FnOnce(&OrgFile, Option<&str>) -> Result<Option<String>>,
    warn: Warn<'_>,
) -> Result<(OrgFile, Option<String>)> {
    let user = user::read(paths, warn)?;
    let pin = MachinePin::default();
    match Authority::find(paths, &user, &pin).map(|current| (current.is_pinned(), current.origin)) {
        Ok((_, Some(current)))
            if current.location == origin.location && origin.source.auth.is_none() =>
        {
            origin = current
        }
        Ok((true, Some(current))) if current.location != origin.location => {
            return Err(pin.refusal("change the organisation"));
        }
        Err(error) if pin.is_set() => return Err(error),
        _ => {}
    }

    let (org, team) = origin.adopt(paths, warn, |org| {
        settle_team(org, user.selected_profile.as_deref())
    })?;
    user::update(paths, |content| {
        *user::slot(content, ["organization_source"])? = json!(origin.source);
        content["standalone"] = false.into();
        content["selected_profile"] = json!(team);
        if let Some(Value::Object(teams)) = content.get_mut("workspace_team_map") {
            teams.retain(|_, team| {
                team.as_str()
                    .is_some_and(|team| org.profiles.contains_key(team))
            });
        }
        Ok(())
    })?;
    team.iter()
        .for_each(|team| prefetch(paths, &org, team, warn));
    Ok((org, team))
}

pub fn switch_team(paths: &Paths, org: &OrgFile, team: &str, warn: Warn<'_>) -> Result<()> {
    profile(org, team)?;
    user::set(paths, "selected_profile", team.into())?;
    prefetch(paths, org, team, warn);
    Ok(())
}

/// So that the first launch works offline, and a broken team file shows now.
fn prefetch(paths: &Paths, org: &OrgFile, team: &str, warn: Warn<'_>) {
    if let Err(error) = fetch::team_file(paths, org, team, Refresh::WhenExpired, warn) {
        warn(format!("launches will fail until this is mended: {error}"));
    }
}

pub fn go_standalone(paths: &Paths, warn: Warn<'_>) -> Result<()> {
    require_free_to_leave(paths, warn)?;
    user::update(paths, |content| {
        *user::slot(content, ["organization_source"])? = Value::Null;
        content["selected_profile"] = Value::Null;
        content["standalone"] = true.into();
        Ok(())
    })
}

/// Sets `config.json` aside, and returns where.
pub fn reset(paths: &Paths, warn: Warn<'_>) -> Result<Option<PathBuf>> {
    let path = user::path(paths);
    if !path.exists() {
        return Ok(None);
    }
    // A pin outlasts a reset, so under one there is nothing to leave.
    if MachinePin::default().read()?.is_none() {
        require_free_to_leave(paths, warn)?;
    }
    let aside =
        path.with_added_extension(format!("bak-{}", jiff::Timestamp::now().as_millisecond()));
    std::fs::rename(&path, &aside).cannot("set aside", &path)?;
    Ok(Some(aside))
}

/// Fails if the user may not leave their organisation. Settings that are too damaged to name one do
/// not stop them.
pub fn require_free_to_leave(paths: &Paths, warn: Warn<'_>) -> Result<()> {
    let pin = MachinePin::default();
    let authority = user::read(paths, warn).and_then(|user| Authority::find(paths, &user, &pin));
    authority
        .or_else(|_| Authority::find(paths, &UserFile::default(), &pin))?
        .require_free_to_leave(paths, warn)
}
