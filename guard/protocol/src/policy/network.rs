//! Which hosts the agent may reach. The host's configuration and the proxy use the same types.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Ordered from the most open to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum NetworkMode {
    /// Any host that is not blocked.
    #[serde(alias = "unrestricted")]
    Open,
    /// Allowed hosts only.
    #[default]
    #[serde(alias = "corp-proxy-only", alias = "corp-proxy")]
    WebEgressEnforced,
    /// No network.
    #[serde(alias = "isolated")]
    LockedDownWeb,
}

impl NetworkMode {
    pub const ALL: [Self; 3] = [Self::Open, Self::WebEgressEnforced, Self::LockedDownWeb];

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::WebEgressEnforced => "web-egress-enforced",
            Self::LockedDownWeb => "locked-down-web",
        }
    }
}

impl fmt::Display for NetworkMode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for NetworkMode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|mode| mode.name() == name)
            .ok_or_else(|| {
                format!(
                    "`{name}` is not a network policy; use one of: {}",
                    Self::ALL.map(Self::name).join(", ")
                )
            })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NetworkPolicy {
    pub mode: NetworkMode,
    pub allowed_hosts: Vec<HostPattern>,
    /// Refused in every mode, even when also allowed.
    pub blocked_hosts: Vec<HostPattern>,
}

impl NetworkPolicy {
    pub fn blocks(&self, host: &str, port: u16) -> bool {
        self.blocked_hosts
            .iter()
            .any(|pattern| pattern.matches(host, port))
    }

    /// Whether the host is allowed by name, as opposed to merely reachable under `open`.
    pub fn allows(&self, host: &str, port: u16) -> bool {
        self.mode != NetworkMode::LockedDownWeb
            && !self.blocks(host, port)
            && self
                .allowed_hosts
                .iter()
                .any(|pattern| pattern.matches(host, port))
    }

    pub(super) fn tighten(&mut self, other: &Self) {
        let covered_by = |list: &[HostPattern], pattern: &HostPattern| {
            list.iter().any(|wider| wider.covers(pattern))
        };
        let mut allowed = Vec::new();
        for pattern in self.allowed_hosts.iter().chain(&other.allowed_hosts) {
            let in_both = covered_by(&self.allowed_hosts, pattern)
                && covered_by(&other.allowed_hosts, pattern);
            if in_both && !allowed.contains(pattern) {
                allowed.push(pattern.clone());
            }
        }
        self.allowed_hosts = allowed;
        self.mode = self.mode.max(other.mode);
        self.blocked_hosts
            .extend(other.blocked_hosts.iter().cloned());
        self.blocked_hosts.sort();
        self.blocked_hosts.dedup();
    }
}

/// `host`, or `*.domain` for every name below a domain, with an optional `:port`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(with = "String")
)]
pub struct HostPattern {
    host: String,
    wildcard: bool,
    port: Option<u16>,
}

impl HostPattern {
    /// In lower case, without the `*.`, a final dot or an IPv6 address's brackets. It holds only
    /// letters, digits and `-_.:`, so it is safe to write into a configuration file.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Whether this stands for the names below `host`, and not for `host` itself.
    pub fn is_wildcard(&self) -> bool {
        self.wildcard
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }

    pub fn ip_address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    /// A pattern with no port matches any port.
    pub fn matches(&self, host: &str, port: u16) -> bool {
        self.port.is_none_or(|own| own == port) && self.matches_host(host)
    }

    pub fn matches_host(&self, host: &str) -> bool {
        let host = normalise(host);
        if self.wildcard {
            self.is_above(&host)
        } else {
            host == self.host
        }
    }

    /// Whether this matches everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let same = self.wildcard == other.wildcard && self.host == other.host;
        (same || self.wildcard && self.is_above(&other.host))
            && (self.port.is_none() || self.port == other.port)
    }

    fn is_above(&self, host: &str) -> bool {
        host.strip_suffix(&self.host)
            .is_some_and(|labels| labels.ends_with('.'))
    }
}

fn normalise(host: &str) -> String {
    match host
        .trim_start_matches('[')
        .trim_end_matches(']')
        .parse::<Ipv6Addr>()
    {
        Ok(address) => address.to_string(),
        Err(_) => host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase(),
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || {
            format!(
                "{text:?} is not a host; write `example.com`, `*.example.com` or `example.com:8443`"
            )
        };
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !name.contains(':') || name.ends_with(']') => (
                name,
                Some(
                    port.parse()
                        .ok()
                        .filter(|&port| port != 0)
                        .ok_or_else(invalid)?,
                ),
            ),
            _ => (text, None),
        };
        let (name, wildcard) = name
            .strip_prefix("*.")
            .map_or((name, false), |domain| (domain, true));
        let host = normalise(name);

        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && label
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let valid = match host.parse::<IpAddr>() {
            Ok(_) => !wildcard,
            Err(_) => host.len() <= 253 && host.split('.').all(is_label),
        };
        if valid {
            Ok(Self {
                host,
                wildcard,
                port,
            })
        } else {
            Err(invalid())
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            host if self.wildcard => write!(formatter, "*.{host}")?,
            host if host.contains(':') => write!(formatter, "[{host}]")?,
            host => write!(formatter, "{host}")?,
        }
        self.port
            .map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> HostPattern {
        text.parse().unwrap()
    }

    #[test]
    fn patterns_are_normalised() {
        assert_eq!(
            pattern("API.Example.com.:8443").to_string(),
            "api.example.com:8443"
        );
        assert_eq!(pattern("[0:0::1]:80").to_string(), "[::1]:80");
        for text in [
            "",
            "*",
            "*.",
            "a b",
            "a\nb",
            "a/b",
            "https://a",
            "a:0",
            "a:x",
            "a..b",
            "a.*.b",
            "-a",
            "*.1.2.3.4",
        ] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_wildcard_matches_whole_labels_below_its_domain() {
        let wildcard = pattern("*.example.com");
        assert!(wildcard.matches("A.b.example.com.", 22));
        assert!(!wildcard.matches("example.com", 443));
        assert!(!wildcard.matches("notexample.com", 443));
        assert!(wildcard.covers(&pattern("*.a.example.com:1")));
        assert!(!pattern("example.com:1").covers(&pattern("example.com")));
    }
}
