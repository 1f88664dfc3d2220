use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_base::workspace::Workspace;
use scc_config::explain::Explanation;
use scc_config::fetch::{Refresh, team_file};
use scc_config::format::Source;
use scc_config::setup::Membership;
use scc_config::validate::baseline;
use scc_config::{choose_team, profile};
use serde_json::json;

use crate::commands::Context;

pub fn current(context: &Context) -> Result<Report> {
    let membership = Membership::read(&context.paths, &output::warn)?;
    let org = membership.org(&context.paths, Refresh::WhenExpired, &output::warn)?;
    let workspace = Workspace::locate(&context.paths, None)?;
    let Some((team, profile)) =
        choose_team(org.as_ref(), &membership.user, Some(workspace.root()), None)?
    else {
        return Report::new(
            "TeamCurrent",
            json!({ "team": null }),
            "No team is selected.",
        );
    };
    let data =
        json!({ "team": team.name, "source": team.source, "description": profile.description() });
    Report::new("TeamCurrent", data, team.name)
}

pub fn run(name: &str, context: &Context) -> Result<Report> {
    let org = Membership::read(&context.paths, &output::warn)?.require_org(
        &context.paths,
        Refresh::WhenExpired,
        &output::warn,
    )?;
    let profile = profile(&org, name)?;
    let file = team_file(
        &context.paths,
        &org,
        name,
        Refresh::WhenExpired,
        &output::warn,
    )?;
    let config = baseline(&org, Some(name), file.as_ref())?;
    let explanation = Explanation::new(&config, None)?;

    let source = profile.config_source.as_ref().map(Source::shown);
    let about = [
        profile.description.clone(),
        source
            .as_ref()
            .map(|source| format!("Its own file is at {source}.")),
    ];
    let text = about
        .into_iter()
        .flatten()
        .filter(|line| !line.is_empty())
        .chain([explanation.text()])
        .collect::<Vec<_>>();
    let data = json!({
        "team": name,
        "description": profile.description(),
        "plugins": config.plugin_ids(),
        "is_federated": source.is_some(),
        "config_source": source,
        "config": explanation,
    });
    Report::new("TeamInfo", data, text.join("\n"))
}
