//! Gathers the files that bear on a workspace, and hands them to the resolver.

use std::path::Path;

use scc_base::error::{Error, Kind, Result};
use scc_base::store::Paths;
use scc_protocol::policy::{HostPattern, NetworkMode};

use super::authority::{Authority, MachinePin};
use super::devcontainer::DevContainer;
use super::effective::{EffectiveConfig, Team, TeamSource};
use super::exceptions::{self, Store};
use super::fetch::{self, Refresh};
use super::findings::Layer;
use super::format::{
    Exception, OrgFile, PROJECT_FILE, Profile, ProjectFile, Threshold, UserFile, nearest,
};
use super::resolve::{Inputs, TeamInput, resolve};
use super::trust::{self, EXCEPTIONS_FILE, ProjectFiles, Record};
use super::warnings::{Warn, WithWarnings};
use super::{user, workspace_hosts};

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub team: Option<String>,
    pub standalone: bool,
    pub offline: bool,
    /// Only the limits of checkpoints are wanted, so a cached copy will do under a pin too.
    pub grants_nothing: bool,
    pub network: Option<NetworkMode>,
    /// Hosts to judge as if the developer had allowed them.
    pub extra_hosts: Vec<HostPattern>,
    pub threshold: Option<Threshold>,
    /// The agent is to run on the host, where the network is open unless someone restricts it.
    pub no_container: bool,
    pub pin: MachinePin,
}

/// The settings in force, and what a launch under them has to say and remember.
pub struct Loaded {
    pub config: EffectiveConfig,
    /// The names of what the dev container asks for and a sandbox does not give.
    pub left_out_briefly: Option<String>,
    /// Whether the team differs from the one that last ran in the workspace.
    is_new_team: bool,
    /// Each `.scc.yaml` whose restrictions hold, if the present one is not yet on record.
    unrecorded: Vec<String>,
}

impl Loaded {
    /// Remembers the team and the project's restrictions. Call it before an agent can change the
    /// workspace.
    pub fn remember_launch(&self, paths: &Paths) -> Result<()> {
        let workspace = &self.config.workspace;
        if self.is_new_team
            && let Some(team) = self.config.team_name()
        {
            user::remember_team(paths, workspace, team)?;
        }
        trust::note_launch(paths, workspace, &self.unrecorded)
    }
}

/// The settings in force in a workspace, given its canonical root. It needs no setup.
pub fn load(paths: &Paths, workspace: &Path, options: &LoadOptions) -> WithWarnings<Loaded> {
    WithWarnings::collect(|warn| {
        let files = ProjectFiles::read(workspace)?;
        let record = Record::read(paths, workspace)?;
        let loaded = gather(paths, workspace, options, &files, &record, warn)?;
        warn_of_unapproved_changes(&loaded.config, &files, &record, warn);
        Ok(loaded)
    })
}

fn warn_of_unapproved_changes(
    config: &EffectiveConfig,
    files: &ProjectFiles,
    record: &Record,
    warn: Warn<'_>,
) {
    if config
        .findings
        .decisions
        .iter()
        .any(|decision| decision.source == Layer::EarlierProject)
    {
        warn(format!(
            "`{PROJECT_FILE}` has changed or gone, and its earlier restrictions still hold; review that with `scc trust`"
        ));
    }
    if let Some(path) = &config.environment.devcontainer
        && files.devcontainer != record.approved.devcontainer
    {
        warn(format!(
            "`{path}` or a file that it uses has changed, so the approved text is used; review that with `scc trust`"
        ));
    }
    if config.environment.build.is_some() && files.build != record.approved.build {
        warn(
            "the Dockerfile or its files have changed, so the approved image is used; review them with `scc trust`"
                .into(),
        );
    }
}

/// Like [`load`], for project files and approvals that the caller supplies.
pub fn load_with(
    paths: &Paths,
    workspace: &Path,
    options: &LoadOptions,
    files: &ProjectFiles,
    record: &Record,
) -> WithWarnings<Loaded> {
    WithWarnings::collect(|warn| gather(paths, workspace, options, files, record, warn))
}

fn gather(
    paths: &Paths,
    workspace: &Path,
    options: &LoadOptions,
    files: &ProjectFiles,
    record: &Record,
    warn: Warn<'_>,
) -> Result<Loaded> {
    let mut user = user::read(paths, warn)?;
    user.defaults
        .allowed_hosts
        .extend(workspace_hosts::read(paths, workspace)?);
    user.defaults
        .allowed_hosts
        .extend(options.extra_hosts.iter().cloned());
    let refresh = Refresh::unless(options.offline);
    let authority = Authority::find(paths, &user, &options.pin)?;
    let authority = if options.grants_nothing {
        authority.trusting_cache()
    } else {
        authority
    };
    let standalone = options.standalone || (user.standalone && !authority.is_pinned());
    let org = authority.org(paths, Some(workspace), standalone, refresh, warn)?;

    let team = choose_team(
        org.as_ref(),
        &user,
        Some(workspace),
        options.team.as_deref(),
    )?;
    let team_file = match org.as_ref().zip(team.as_ref()) {
        Some((org, (team, _))) => fetch::team_file(paths, org, &team.name, refresh, warn)?,
        None => None,
    };
    let mut project = files
        .config
        .as_deref()
        .map(|text| project_file(workspace, text, warn))
        .transpose()?;
    let project_approved = files.config == record.approved.config;
    let devcontainer = match project.as_mut() {
        Some(project) if project_approved => {
            add_devcontainer(workspace, project, &record.approved)?
        }
        _ => None,
    };
    let earlier = record
        .configs()
        .filter(|text| Some(*text) != files.config.as_deref());
    let earlier =
        earlier.map(|text| Ok(ProjectFile::parse("an earlier .scc.yaml", text.as_bytes())?.0));
    let earlier = earlier
        .collect::<Result<Vec<_>>>()
        .map_err(|error| error.hint("approve the present one with `scc trust`"))?;

    let config = resolve(&Inputs {
        workspace,
        org: org.as_ref(),
        team: team.as_ref().map(|(team, profile)| TeamInput {
            team,
            profile,
            file: team_file.as_ref(),
        }),
        project: project.as_ref(),
        project_approved,
        earlier_projects: &earlier,
        user: &user,
        local_exceptions: &local_exceptions(paths, workspace, files, record, warn)?,
        network: options.network,
        threshold: options.threshold,
        no_container: options.no_container,
        approved: Some(&record.approved),
        devcontainer: devcontainer.as_ref(),
    })?;
    let devcontainer = if config.environment.devcontainer.is_some() {
        devcontainer
    } else {
        None
    };
    Ok(Loaded {
        left_out_briefly: devcontainer.and_then(|it| it.left_out_briefly),
        is_new_team: config.team_name()
            != user.workspace_team_map.get(workspace).map(String::as_str),
        unrecorded: files
            .config
            .as_deref()
            .map(|text| record.configs_with_new(text))
            .unwrap_or_default(),
        config,
    })
}

/// Gives the project the settings of the dev container that it names, as that was approved.
fn add_devcontainer(
    workspace: &Path,
    project: &mut ProjectFile,
    approved: &ProjectFiles,
) -> Result<Option<DevContainer>> {
    let Some(path) = &project.environment.devcontainer else {
        return Ok(None);
    };
    let mut devcontainer = DevContainer::approved(workspace, path, &approved.devcontainer)?;
    devcontainer.add_to(&mut project.environment);
    Ok(Some(devcontainer))
}

fn project_file(workspace: &Path, text: &str, warn: Warn<'_>) -> Result<ProjectFile> {
    let (file, warnings) = ProjectFile::parse(
        &workspace.join(PROJECT_FILE).display().to_string(),
        text.as_bytes(),
    )?;
    warnings.into_iter().for_each(warn);
    Ok(file)
}

fn local_exceptions(
    paths: &Paths,
    workspace: &Path,
    files: &ProjectFiles,
    record: &Record,
    warn: Warn<'_>,
) -> Result<Vec<Exception>> {
    let mut all = Store::User.list(paths, warn)?;
    match &files.exceptions {
        Some(text) if files.exceptions == record.approved.exceptions => {
            all.extend(exceptions::parse_or_warn(
                &workspace.join(EXCEPTIONS_FILE),
                text.as_bytes(),
                warn,
            ));
        }
        Some(_) => warn(format!(
            "`{EXCEPTIONS_FILE}` does not apply until you approve it with `scc trust`"
        )),
        None => {}
    }
    Ok(all)
}

/// The team named on the command line, the selected one, the workspace's last, or the default.
pub fn choose_team<'a>(
    org: Option<&'a OrgFile>,
    user: &UserFile,
    workspace: Option<&Path>,
    named: Option<&str>,
) -> Result<Option<(Team, &'a Profile)>> {
    let Some(org) = org else {
        let no_teams = |name| {
            Error::new(
                Kind::Config,
                format!("there is no team `{name}` without an organisation"),
            )
        };
        return named.map_or(Ok(None), |name| {
            Err(no_teams(name).hint("connect to one with `scc setup --org URL`"))
        });
    };
    let last_here = workspace.and_then(|workspace| user.workspace_team_map.get(workspace));
    let candidates = [
        (named, TeamSource::Cli),
        (
            user.selected_profile.as_deref(),
            TeamSource::SelectedProfile,
        ),
        (last_here.map(String::as_str), TeamSource::Workspace),
        (org.default_profile(), TeamSource::DefaultProfile),
    ];
    let Some((name, source)) = candidates
        .into_iter()
        .find_map(|(name, source)| Some((name?, source)))
    else {
        return Ok(None);
    };
    Ok(Some((
        Team {
            name: name.into(),
            source,
        },
        profile(org, name)?,
    )))
}

pub fn profile<'a>(org: &'a OrgFile, name: &str) -> Result<&'a Profile> {
    org.profiles.get(name).ok_or_else(|| {
        let meant = nearest(name, org.profiles.keys().map(String::as_str))
            .map(|meant| format!("did you mean `{meant}`?"));
        let error = Error::new(
            Kind::Config,
            format!("the organisation has no team `{name}`"),
        );
        meant
            .into_iter()
            .fold(error, Error::hint)
            .hint("see `scc team list`, and choose with `scc team switch NAME`")
    })
}
