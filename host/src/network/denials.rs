//! What the audit log says about hosts that a workspace's sandboxes could not reach.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use scc_base::error::Result;
use scc_base::store::Paths;
use scc_config::EffectiveConfig;
use scc_protocol::policy::HostPattern;
use serde::Serialize;

use crate::audit::{AuditLog, Entry, Event, Filter, HOST_DENIED, Reader};

#[derive(Clone, Debug, Serialize)]
pub struct Denial {
    /// What to allow.
    pub host: HostPattern,
    pub times: usize,
    pub last_at: Timestamp,
    pub allowed_now: bool,
    pub blocked: bool,
}

/// The latest first.
pub fn denials(paths: &Paths, config: &EffectiveConfig, since: Timestamp) -> Result<Vec<Denial>> {
    let metadata = vec![("workspace_path", config.workspace.display().to_string())];
    let filter = Filter {
        since: Some(since),
        metadata,
        ..Filter::default()
    };
    let (entries, _) = Reader::open(AuditLog::new(paths), filter, usize::MAX)?;
    let policy = config.guard_policy().network.clone();

    let mut granted = BTreeSet::new();
    let mut denials: BTreeMap<HostPattern, Denial> = BTreeMap::new();
    for Entry {
        event, occurred_at, ..
    } in entries
    {
        if event.event_type == "network.allowed" {
            granted.extend(
                event
                    .subject
                    .and_then(|host| host.parse::<HostPattern>().ok()),
            );
            continue;
        }
        let Some((mut host, port)) = refused_host(&event) else {
            continue;
        };
        // Refused while its name was allowed, so it is private, and needs its port.
        if granted.contains(&host)
            && event.event_type == HOST_DENIED
            && policy.allows(host.host(), port)
        {
            host = with_port(host.host(), port).unwrap_or(host);
        }
        let allowed_now = policy
            .allowed_hosts
            .iter()
            .any(|it| it.covers(&host) && it.port() == host.port());
        let blocked = policy.blocks(host.host(), port);
        let new = Denial {
            host: host.clone(),
            times: 0,
            last_at: occurred_at,
            allowed_now,
            blocked,
        };
        let denial = denials.entry(host).or_insert(new);
        (denial.times, denial.last_at) = (denial.times + 1, occurred_at);
    }
    let mut denials: Vec<Denial> = denials.into_values().collect();
    denials.sort_by_key(|denial| std::cmp::Reverse(denial.last_at));
    Ok(denials)
}

/// Each host that one session was refused, as it would have to be allowed, and the port that it
/// asked for.
pub fn denied_in_session(
    paths: &Paths,
    session: &str,
    since: Timestamp,
) -> Result<BTreeSet<(HostPattern, u16)>> {
    let filter = Filter {
        since: Some(since),
        metadata: vec![("session_id", session.to_owned())],
        ..Filter::default()
    };
    let (entries, _) = Reader::open(AuditLog::new(paths), filter, usize::MAX)?;
    Ok(entries
        .iter()
        .filter_map(|entry| refused_host(&entry.event))
        .collect())
}

/// The guard refuses curl and its like before they reach the proxy.
fn refused_host(event: &Event) -> Option<(HostPattern, u16)> {
    let named = match event.event_type.as_str() {
        HOST_DENIED => with_port(event.subject.as_deref()?, event.get("port")?.parse().ok()?)?,
        _ if event.get("verdict") == Some("block") => event.get("host")?.parse().ok()?,
        _ => return None,
    };
    let port = named.port().unwrap_or(443);
    let host = match port {
        _ if named.ip_address().is_some() => with_port(named.host(), port)?,
        80 | 443 => named.host().parse().ok()?,
        _ => named.clone(),
    };
    // The agent chooses the text, and must not get a wildcard offered.
    (!named.is_wildcard()).then_some((host, port))
}

pub fn with_port(host: &str, port: u16) -> Option<HostPattern> {
    let host = host.trim_matches(['[', ']']);
    let text = if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    };
    text.parse().ok()
}
