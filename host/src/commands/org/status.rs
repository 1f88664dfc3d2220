use jiff::Timestamp;
use scc_base::error::Result;
use scc_base::output::{self, Report, one_line};
use scc_config::fetch::Refresh;
use scc_config::format::Organization;
use scc_config::setup::Membership;
use serde_json::json;

use crate::commands::Context;

/// Uses no network.
pub fn run(context: &Context) -> Result<Report> {
    let Membership { user, authority } = Membership::read(&context.paths, &output::warn)?;
    let membership = Membership {
        user,
        authority: authority.trusting_cache(),
    };
    let Some(origin) = &membership.authority.origin else {
        return Report::new(
            "OrgStatus",
            json!({ "mode": "standalone", "organization": null }),
            "Standalone: your own config decides.",
        );
    };
    let org = membership
        .org(&context.paths, Refresh::Never, &output::warn)
        .inspect_err(|error| output::warn(error.to_string()))
        .ok()
        .flatten();
    let organization = org
        .as_ref()
        .map(|org| org.organization().unwrap_or_else(Organization::unnamed));
    let team = org.as_ref().and_then(|org| membership.team(org));
    let cached = origin.cached(&context.paths);
    let pinned = membership.authority.is_pinned();
    let expired = cached
        .as_ref()
        .is_none_or(|meta| meta.expires_at <= Timestamp::now());

    let copy = cached.as_ref().map_or("none".into(), |meta| {
        format!(
            "fetched {:.0}, {} {:.0}",
            meta.fetched_at,
            if expired { "expired" } else { "expires" },
            meta.expires_at
        )
    });
    let text = format!(
        "Organisation: {}\nSource: {}{}\nTeam: {}\nCached copy: {copy}",
        one_line(organization.as_ref().map_or("unknown", |it| &it.name)),
        origin.location,
        if pinned {
            " (pinned for this machine)"
        } else {
            ""
        },
        one_line(team.unwrap_or("none")),
    );
    let cache = cached.map(|meta| {
        json!({ "fetched_at": meta.fetched_at, "expires_at": meta.expires_at, "etag": meta.etag, "valid": !expired })
    });
    let data = json!({
        "mode": "organization",
        "organization": organization,
        "source": origin.location.to_string(),
        "pinned": pinned,
        "selected_profile": team,
        "available_profiles": org.iter().flat_map(|org| org.profiles.keys()).collect::<Vec<_>>(),
        "cache": cache,
    });
    Report::new("OrgStatus", data, text)
}
