use serde_json::json;

use crate::commands::Context;
use crate::config::fetch::Refresh;
use crate::config::profile;
use crate::config::setup::{self, Membership};
use crate::error::Result;
use crate::output::{self, Report};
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
