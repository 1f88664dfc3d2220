use std::collections::HashMap;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Report, count, table};
use scc_config::fetch::{Refresh, team_files};
use scc_config::setup::Membership;
use serde::Serialize;
use serde_json::json;

use crate::commands::Context;

/// List the teams
#[derive(Args)]
pub struct ListArgs {
    /// Name each team's plugins
    #[arg(short, long)]
    verbose: bool,
    /// Fetch the organisation's and the teams' files first
    #[arg(short, long)]
    sync: bool,
    /// Use cached copies, and no network
    #[arg(long, conflicts_with = "sync")]
    offline: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    description: &'a str,
    plugins: Vec<String>,
    is_current: bool,
    is_federated: bool,
}

pub fn run(args: &ListArgs, context: &Context) -> Result<Report> {
    let refresh = if args.sync {
        Refresh::Now
    } else {
        Refresh::unless(args.offline)
    };
    let membership = Membership::read(&context.paths, &output::warn)?;
    let Some(org) = membership.org(&context.paths, refresh, &output::warn)? else {
        let text = "There are no teams without an organisation. Connect to one with `scc setup --org URL`.";
        return Report::new("TeamList", json!({ "teams": [], "current": null }), text);
    };
    let files: HashMap<_, _> = (team_files(&context.paths, &org, refresh, &output::warn)
        .into_iter())
    .map(|(team, file)| {
        (
            team,
            file.inspect_err(|error| output::warn(error.to_string()))
                .unwrap_or_default(),
        )
    })
    .collect();

    let current = membership.team(&org);
    let listed = org.profiles.iter().map(|(name, profile)| {
        let plugins = files
            .get(name.as_str())
            .map_or(&profile.additional_plugins, |file| &file.enabled_plugins);
        Listed {
            name,
            description: profile.description(),
            plugins: plugins.iter().map(ToString::to_string).collect(),
            is_current: current == Some(name),
            is_federated: profile.config_source.is_some(),
        }
    });
    let teams: Vec<Listed<'_>> = listed.collect();
    let rows = teams.iter().map(|team| {
        let plugins = if args.verbose {
            team.plugins.join(", ")
        } else {
            count(team.plugins.len(), "plugin")
        };
        [
            format!("{} {}", if team.is_current { "*" } else { " " }, team.name),
            team.description.into(),
            plugins,
        ]
    });
    Report::new(
        "TeamList",
        json!({ "teams": teams, "current": current }),
        table(["  TEAM", "DESCRIPTION", "ASKS FOR"], rows),
    )
}
