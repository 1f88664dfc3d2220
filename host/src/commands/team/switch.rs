use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_config::fetch::Refresh;
use scc_config::profile;
use scc_config::setup::{self, Membership};
use serde_json::json;

use crate::commands::Context;
use crate::settings;

pub fn run(name: Option<&str>, context: &Context) -> Result<Report> {
    let membership = Membership::read(&context.paths, &output::warn)?;
    let org = membership.require_org(&context.paths, Refresh::WhenExpired, &output::warn)?;
    let team = name.map_or_else(|| settings::pick_team(&org, context.prompter), Ok)?;
    setup::switch_team(&context.paths, &org, team, &output::warn)?;
    let data = json!({
        "success": true,
        "previous": membership.user.selected_profile,
        "current": team,
        "is_federated": profile(&org, team)?.config_source.is_some(),
    });
    Report::new("TeamSwitch", data, format!("Switched to team {team}."))
}
