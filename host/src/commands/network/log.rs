use clap::Args;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use scc_base::error::Result;
use scc_base::output::{self, Report, table};
use serde_json::json;

use super::allow::{self, HostArgs};
use crate::commands::Context;
use crate::commands::scope::ScopeArgs;
use crate::commands::sessions::parse_age;
use crate::network::{self, Denial};

/// An agent can be denied any number of hosts.
const MAX_OFFERED: usize = 10;

/// List the hosts that this workspace's sandboxes were denied, and offer to allow them
#[derive(Args)]
pub struct LogArgs {
    /// How far back to look
    #[arg(long, value_name = "AGE", default_value = "7d", value_parser = parse_age)]
    since: SignedDuration,
    #[command(flatten)]
    scope: ScopeArgs,
}

pub fn run(args: LogArgs, context: &Context) -> Result<Report> {
    let config = args.scope.load(context)?;
    let since = Timestamp::now()
        .checked_sub(args.since)
        .unwrap_or(Timestamp::MIN);
    let denials = network::denials(&context.paths, &config, since)?;
    let data = json!({ "workspace": config.workspace, "denials": denials });
    if denials.is_empty() {
        return Report::new("NetworkLog", data, "No host was denied here.");
    }

    let listing = table(["HOST", "TIMES", "LAST", "NOW"], denials.iter().map(row));
    let open: Vec<&Denial> = denials
        .iter()
        .filter(|it| !it.allowed_now && !it.blocked)
        .take(MAX_OFFERED)
        .collect();
    if open.is_empty() {
        return Report::new("NetworkLog", data, listing);
    } else if !context.prompter.is_interactive() {
        return Report::new(
            "NetworkLog",
            data,
            format!("{listing}\n\nTo allow one: scc network allow HOST"),
        );
    }
    output::note(format!("denied here:\n{listing}"));
    let mut hosts = Vec::new();
    for Denial { host, .. } in open {
        if context.prompter.confirm(
            &format!("Allow {host} for this workspace?"),
            "run `scc network allow HOST`",
        )? {
            hosts.push(host.clone());
        }
    }
    if hosts.is_empty() {
        return Report::new("NetworkLog", data, "");
    }
    allow::run(
        &HostArgs {
            hosts,
            global: false,
            scope: args.scope,
        },
        context,
    )
}

fn row(denial: &Denial) -> [String; 4] {
    let last = denial
        .last_at
        .to_zoned_datetime(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string();
    let state = match denial {
        Denial { blocked: true, .. } => "blocked by policy",
        Denial {
            allowed_now: true, ..
        } => "allowed",
        _ => "denied",
    };
    [
        denial.host.to_string(),
        denial.times.to_string(),
        last,
        state.to_owned(),
    ]
}
