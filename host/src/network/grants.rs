//! Adds hosts to the developer's own settings, within policy, and takes them out again.

use std::collections::BTreeSet;
use std::path::Path;

use scc_base::error::{Error, Kind, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_config::findings::Target;
use scc_config::{Layer, LoadOptions, user, workspace_hosts};
use scc_protocol::policy::{HostPattern, NetworkMode};
use serde::Serialize;
use serde_json::json;

use crate::audit::{AuditLog, Event, Severity};
use crate::settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Workspace,
    AllWorkspaces,
}

/// Stores all of the hosts, or none if policy refuses one.
pub fn allow(
    paths: &Paths,
    workspace: &Path,
    options: &LoadOptions,
    hosts: &[HostPattern],
    reach: Reach,
) -> Result<()> {
    if scc_gate::client::in_force() {
        return Err(Error::new(
            Kind::Governance,
            "a command under the exec gate cannot allow a host",
        )
        .hint("the developer runs `scc network allow` in a terminal of their own"));
    }
    let config = settings::load(
        paths,
        workspace,
        &LoadOptions {
            extra_hosts: hosts.to_owned(),
            ..options.clone()
        },
    )?;
    for host in hosts {
        if host.ip_address().is_some() && host.port().is_none() {
            return Err(Error::new(
                Kind::Usage,
                format!("`{host}` is an address, which is allowed only with a port"),
            )
            .hint(format!("write it like `{host}:443`")));
        }
        if config
            .allowed_hosts
            .iter()
            .any(|allowed| allowed.value == *host)
        {
            continue;
        }
        let is_it = |item: &str, target, by: &Layer| {
            item == host.to_string() && target == Target::Host && *by == Layer::User
        };
        let findings = &config.findings;
        let network = &config.network;
        let blocked = findings
            .blocked
            .iter()
            .find(|it| is_it(&it.item, it.target_type, &it.requested_by));
        let denied = findings
            .denied
            .iter()
            .find(|it| is_it(&it.item, it.target_type, &it.requested_by));
        let cause = (blocked
            .map(ToString::to_string)
            .or(denied.map(ToString::to_string)))
        .unwrap_or_else(|| format!("{} sets `{}`", network.source, NetworkMode::LockedDownWeb));
        return Err(
            Error::new(Kind::Governance, format!("cannot allow `{host}`"))
                .cause(cause)
                .hint("run `scc config explain --field network` to see who set what"),
        );
    }
    record(
        paths,
        workspace,
        "network.allowed",
        "the developer allowed a host",
        hosts,
        reach,
    )?;
    change(paths, workspace, reach, |stored| {
        stored.extend(hosts.iter().cloned())
    })
}

/// Fails, and changes nothing, unless the developer has allowed each of the hosts with that reach.
pub fn remove(paths: &Paths, workspace: &Path, hosts: &[HostPattern], reach: Reach) -> Result<()> {
    let stored = match reach {
        Reach::Workspace => workspace_hosts::read(paths, workspace)?,
        Reach::AllWorkspaces => user::read(paths, &output::warn)?
            .defaults
            .allowed_hosts
            .into_iter()
            .collect(),
    };
    if let Some(unknown) = hosts.iter().find(|host| !stored.contains(host)) {
        return Err(Error::new(
            Kind::Usage,
            format!("`{unknown}` is not among the hosts that you allowed there"),
        )
        .hint("`--global` chooses between this workspace's and those of your own config")
        .hint("run `scc config explain --field network` to see who allowed what"));
    }
    record(
        paths,
        workspace,
        "network.removed",
        "the developer took back a host",
        hosts,
        reach,
    )?;
    change(paths, workspace, reach, |stored| {
        stored.retain(|host| !hosts.contains(host))
    })
}

fn change(
    paths: &Paths,
    workspace: &Path,
    reach: Reach,
    edit: impl FnOnce(&mut BTreeSet<HostPattern>),
) -> Result<()> {
    match reach {
        Reach::Workspace => workspace_hosts::update(paths, workspace, edit),
        Reach::AllWorkspaces => user::update(paths, |content| {
            let mut hosts = user::read(paths, &output::warn)?
                .defaults
                .allowed_hosts
                .into_iter()
                .collect();
            edit(&mut hosts);
            user::slot(content, ["defaults", "allowed_hosts"]).map(|slot| *slot = json!(hosts))
        }),
    }
}

fn record(
    paths: &Paths,
    workspace: &Path,
    kind: &str,
    message: &str,
    hosts: &[HostPattern],
    reach: Reach,
) -> Result<()> {
    let event = Event::new(kind, Severity::Warning, message)
        .with("workspace_path", workspace.display())
        .with("global", reach == Reach::AllWorkspaces);
    hosts
        .iter()
        .try_for_each(|host| AuditLog::new(paths).append(event.clone().about(host.to_string())))
}
