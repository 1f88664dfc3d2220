//! A network policy as Squid's access rules.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use scc_base::error::{Error, Kind, Result};
use scc_protocol::policy::{HostPattern, NetworkPolicy};

pub const PORT: u16 = 3128;

const COMMON: &str = include_str!("../../../../images/proxy/squid.conf");

/// The whole configuration of a Squid that listens at `address`, given as `IP/PREFIX`.
///
/// Squid stops at the first rule that matches, and only a `dst` test makes it look a name up. So
/// all rules about names come first, and a name off the list never reaches a resolver.
pub fn squid_config(address: &str, policy: &NetworkPolicy) -> Result<String> {
    let (ip, subnet) = parse_address(address).ok_or_else(|| {
        Error::new(
            Kind::General,
            "the egress proxy has no address on the sandbox's network",
        )
    })?;

    // An exact host with its port is trusted wherever it leads. That is how a private one is named.
    let (named, public): (Vec<_>, Vec<_>) = policy
        .allowed_hosts
        .iter()
        .partition(|host| host.port().is_some() && !host.is_wildcard());
    let public = public
        .into_iter()
        .filter(|host| host.ip_address().is_none());

    let mut lines = vec![
        COMMON.to_owned(),
        format!("http_port {ip}:{PORT}"),
        format!("acl sandbox src {subnet}"),
        "http_access deny !sandbox".to_owned(),
    ];
    lines.extend(host_acl("blocked", &policy.blocked_hosts, "all"));
    lines.extend(host_acl("named", named, "web"));
    lines.extend(host_acl("public", public, "web"));
    lines.extend(
        [
            "http_access deny blocked",
            "http_access deny !named !public",
        ]
        .map(String::from),
    );
    for (index, host) in policy.blocked_hosts.iter().enumerate() {
        let Some(ip) = host.ip_address() else {
            continue;
        };
        let ports = host
            .port()
            .map_or("1-65535".to_owned(), |port| port.to_string());
        lines.push(format!(
            "acl blocked_address_{index} dst {ip}\nacl blocked_ports_{index} port {ports}"
        ));
        lines.push(format!(
            "http_access deny blocked_ports_{index} blocked_address_{index}"
        ));
    }
    lines.extend(
        [
            "http_access allow named",
            "http_access deny private",
            "http_access allow public",
        ]
        .map(String::from),
    );
    lines.push("http_access deny all\n".to_owned());
    Ok(lines.join("\n"))
}

/// The reason why allowing this host will have no effect, if there is one.
pub fn why_ineffective(host: &HostPattern) -> Option<String> {
    if host.host() == "localhost" || host.ip_address().is_some_and(|ip| ip.is_loopback()) {
        Some(format!(
            "in a sandbox, `{host}` is not this machine; use an address of it that containers can reach"
        ))
    } else if host.ip_address().is_some() && host.port().is_none() {
        Some(format!(
            "the proxy allows an address only with its port; write `{host}:443`"
        ))
    } else {
        None
    }
}

/// Defines `name` as any of `hosts`. Those that give no port get the ACL `default_ports`.
fn host_acl<'a>(
    name: &str,
    hosts: impl IntoIterator<Item = &'a HostPattern>,
    default_ports: &str,
) -> Vec<String> {
    let mut groups: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for host in hosts {
        groups
            .entry((host.port(), host.is_wildcard()))
            .or_default()
            .insert(host);
    }

    // Repeating an `all-of` ACL adds an alternative. The first matches nothing, for an empty list.
    let mut lines = vec![format!("acl {name} all-of !all")];
    for (index, ((port, _), hosts)) in groups.into_iter().enumerate() {
        let names = format!("{name}_names_{index}");
        let ports = format!("{name}_port_{index}");
        lines.extend(
            hosts
                .into_iter()
                .map(|host| format!("acl {names} {}", name_test(host))),
        );
        lines.extend(port.map(|port| format!("acl {ports} port {port}")));
        lines.push(format!(
            "acl {name} all-of {names} {}",
            if port.is_some() {
                &ports
            } else {
                default_ports
            }
        ));
    }
    lines
}

/// `-n` stops Squid from looking up the name of an address, which its owner could set to anything.
fn name_test(host: &HostPattern) -> String {
    match host.ip_address() {
        // Squid's own `.domain` would match the domain itself too.
        _ if host.is_wildcard() => {
            format!(r"dstdom_regex -n -i \.{}$", host.host().replace('.', r"\."))
        }
        Some(IpAddr::V6(address)) => format!("dstdomain -n [{address}]"),
        _ => format!("dstdomain -n {}", host.host()),
    }
}

fn parse_address(address: &str) -> Option<(Ipv4Addr, String)> {
    let (ip, prefix) = address.split_once('/')?;
    let ip: Ipv4Addr = ip.parse().ok()?;
    let prefix: u32 = prefix.parse().ok()?;
    let mask = u32::MAX.checked_shl(32u32.checked_sub(prefix)?)?;
    Some((
        ip,
        format!("{}/{prefix}", Ipv4Addr::from_bits(ip.to_bits() & mask)),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(allowed: &[&str]) -> String {
        let allowed_hosts = allowed.iter().map(|host| host.parse().unwrap()).collect();
        squid_config(
            "172.30.0.2/16",
            &NetworkPolicy {
                allowed_hosts,
                ..Default::default()
            },
        )
        .unwrap()
    }

    #[test]
    fn names_are_refused_before_any_rule_that_resolves_them() {
        let config = config(&["example.com"]);
        let rules: Vec<_> = config
            .lines()
            .filter_map(|line| line.strip_prefix("http_access "))
            .collect();
        let expected = [
            "deny !named !public",
            "allow named",
            "deny private",
            "allow public",
            "deny all",
        ];
        assert!(rules.ends_with(&expected), "{rules:?}");
        assert!(config.contains("http_port 172.30.0.2:3128\nacl sandbox src 172.30.0.0/16\n"));
    }

    #[test]
    fn private_loopback_and_link_local_ranges_are_listed() {
        let config = config(&[]);
        let lines = config
            .lines()
            .filter_map(|line| line.strip_prefix("acl private dst "));
        let listed: Vec<_> = lines.flat_map(str::split_whitespace).collect();
        let ranges = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 127.0.0.0/8 169.254.0.0/16 ::1/128 fc00::/7 fe80::/10";
        assert!(
            ranges.split(' ').all(|range| listed.contains(&range)),
            "{listed:?}"
        );
    }

    #[test]
    fn entries_that_cannot_work_are_pointed_out() {
        let is_futile = |host: &str| why_ineffective(&host.parse().unwrap()).is_some();
        assert!(
            ["localhost:4000", "127.0.0.1:80", "[::1]:80", "203.0.113.9"]
                .into_iter()
                .all(is_futile)
        );
        assert!(
            !["example.com", "203.0.113.9:443"]
                .into_iter()
                .any(is_futile)
        );
    }

    #[test]
    fn only_an_exact_host_with_a_port_may_be_private() {
        let config = config(&[
            "gateway.corp:8443",
            "*.corp:8443",
            "203.0.113.9",
            "203.0.113.7:80",
        ]);
        let hosts_of = |acl: &str| -> Vec<_> {
            let definitions = config
                .lines()
                .filter(|line| line.starts_with(&format!("acl {acl}_names_")));
            definitions
                .filter_map(|line| line.rsplit(' ').next())
                .collect()
        };
        assert_eq!(hosts_of("named"), ["203.0.113.7", "gateway.corp"]);
        assert_eq!(hosts_of("public"), [r"\.corp$"]);
    }
}
