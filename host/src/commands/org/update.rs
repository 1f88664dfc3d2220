use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Report, count};
use scc_base::store::Paths;
use scc_config::fetch::{Refresh, team_file, team_files};
use scc_config::format::OrgFile;
use scc_config::profile;
use scc_config::setup::Membership;
use scc_config::validate::baseline;
use serde_json::json;

use crate::commands::Context;
use crate::marketplace;

/// Fetch the organisation's file, the team's file and their marketplaces now
#[derive(Args)]
pub struct UpdateArgs {
    /// The team [default: the selected one]
    #[arg(short, long)]
    team: Option<String>,
    /// Fetch every federated team's file
    #[arg(short, long, conflicts_with = "team")]
    all_teams: bool,
}

pub fn run(args: &UpdateArgs, context: &Context) -> Result<Report> {
    let paths = &context.paths;
    let membership = Membership::read(paths, &output::warn)?;
    let fingerprint = || {
        membership
            .authority
            .origin
            .as_ref()?
            .cached(paths)
            .map(|meta| meta.fingerprint)
    };
    let before = fingerprint();
    let org = membership.require_org(paths, Refresh::Now, &output::warn)?;
    let changed = fingerprint() != before;

    let team = args.team.as_deref().or(membership.team(&org));
    team.map(|team| profile(&org, team)).transpose()?;
    let teams = match team {
        _ if args.all_teams => team_files(paths, &org, Refresh::Now, &output::warn),
        Some(team) => team_file(paths, &org, team, Refresh::Now, &output::warn)
            .transpose()
            .map(|file| (team, file))
            .into_iter()
            .collect(),
        None => Vec::new(),
    };
    let failures: Vec<&Error> = teams
        .iter()
        .filter_map(|(_, file)| file.as_ref().err())
        .collect();
    if failures.is_empty() {
        refresh_marketplaces(paths, &org, team)?;
    }

    let refreshed: Vec<&str> = teams
        .iter()
        .filter(|(_, file)| file.is_ok())
        .map(|(team, _)| *team)
        .collect();
    let state = if changed {
        "has been updated"
    } else {
        "is up to date"
    };
    let text = refreshed.iter().fold(
        format!("The organisation's config {state}."),
        |text, team| format!("{text}\nFetched the config of team {team}."),
    );
    let report = Report::new(
        "OrgUpdate",
        json!({ "changed": changed, "teams_refreshed": refreshed }),
        text,
    )?;
    let failure = Error::new(
        Kind::Config,
        format!("{} could not be updated", count(failures.len(), "team")),
    );
    Ok(if failures.is_empty() {
        report
    } else {
        report.failed(failures.iter().fold(failure, Error::cause))
    })
}

fn refresh_marketplaces(paths: &Paths, org: &OrgFile, team: Option<&str>) -> Result<()> {
    let file = team
        .map(|team| team_file(paths, org, team, Refresh::Never, &output::warn))
        .transpose()?
        .flatten();
    marketplace::refresh(paths, &baseline(org, team, file.as_ref())?)?
        .into_iter()
        .for_each(output::warn);
    Ok(())
}
