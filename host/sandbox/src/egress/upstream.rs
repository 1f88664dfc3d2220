//! A company's proxy, through which the sidecar reaches the hosts that it allows.

use std::fmt;
use std::net::IpAddr;

use scc_base::error::{Error, Kind, Result};
use scc_protocol::policy::HostPattern;
use url::Url;

/// The first that is set counts.
const VARIABLES: [&str; 5] = [
    Upstream::VARIABLE,
    "https_proxy",
    "HTTPS_PROXY",
    "http_proxy",
    "HTTP_PROXY",
];

#[derive(Clone)]
pub struct Upstream {
    address: HostPattern,
    /// `USER:PASSWORD`, percent-encoded. Only Squid gets it.
    login: Option<String>,
    /// As in `NO_PROXY`.
    bypassed: String,
}

impl Upstream {
    pub const VARIABLE: &str = "SCC_UPSTREAM_PROXY";

    pub fn from_environment() -> Result<Option<Self>> {
        let set = |name: &'static str| {
            Some((
                name,
                std::env::var(name).ok().filter(|value| !value.is_empty())?,
            ))
        };
        let Some((name, url)) = VARIABLES
            .into_iter()
            .find_map(set)
            .filter(|(_, url)| url != "none")
        else {
            return Ok(None);
        };
        let (_, bypassed) = set("no_proxy")
            .or_else(|| set("NO_PROXY"))
            .unwrap_or_default();
        // The value is not quoted, since it can hold a password.
        Self::parse(&url, bypassed).map(Some).map_err(|problem| {
            Error::new(
                Kind::Config,
                format!("sandboxes cannot use the proxy in `{name}`"),
            )
            .cause(problem)
            .hint(format!(
                "set `{}` to `http://HOST:PORT` at an address that containers reach, or to `none`",
                Self::VARIABLE
            ))
        })
    }

    fn parse(text: &str, bypassed: String) -> std::result::Result<Self, &'static str> {
        const NO_ADDRESS: &str = "it is not an `http://` address";
        let text = if text.contains("://") {
            text.to_owned()
        } else {
            format!("http://{text}")
        };
        let url = Url::parse(&text)
            .ok()
            .filter(|url| url.scheme() == "http")
            .ok_or(NO_ADDRESS)?;
        let address = format!(
            "{}:{}",
            url.host_str().unwrap_or_default(),
            url.port().unwrap_or(80)
        );
        let address = address
            .parse()
            .ok()
            .filter(|it: &HostPattern| !it.is_wildcard())
            .ok_or(NO_ADDRESS)?;
        if address.host() == "localhost" || address.ip_address().is_some_and(|ip| ip.is_loopback())
        {
            return Err("it is on the host's loopback");
        }
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        Ok(Self {
            address,
            login: (login != ":").then_some(login),
            bypassed,
        })
    }

    /// For a sandbox that has no sidecar. The login is left out.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        let bypassed = format!("localhost,127.0.0.1,::1,{}", self.bypassed)
            .trim_end_matches(',')
            .to_owned();
        [
            ("HTTP_PROXY", self.to_string()),
            ("HTTPS_PROXY", self.to_string()),
            ("NO_PROXY", bypassed),
        ]
    }

    /// These choose the route of a request that the access rules have already allowed.
    pub(super) fn squid_lines(&self) -> String {
        let host = self.address.host();
        let port = self.address.port().unwrap_or_default();
        let login = self
            .login
            .as_ref()
            .map(|login| format!(" login={login}"))
            .unwrap_or_default();
        let mut lines = vec![
            format!(
                "cache_peer {host} parent {port} 0 default no-query no-digest no-netdb-exchange{login}"
            ),
            // Inside such a company, outside names often have no answer.
            "dns_timeout 2 seconds".to_owned(),
        ];
        for (index, test) in self
            .bypassed
            .split([',', ' '])
            .filter_map(bypass_test)
            .enumerate()
        {
            lines.push(format!(
                "acl bypassed_{index} {test}\nalways_direct allow bypassed_{index}"
            ));
        }
        lines.push("never_direct allow all\n".to_owned());
        lines.join("\n")
    }
}

/// An entry of `NO_PROXY` as one of Squid's tests. A name covers the names below it.
fn bypass_test(entry: &str) -> Option<String> {
    if entry == "*" {
        return Some("src all".to_owned());
    }
    if let Some((network, prefix)) = entry.split_once('/') {
        let network = network.parse::<IpAddr>().ok()?;
        let prefix = prefix.parse::<u8>().ok()?;
        return (prefix <= if network.is_ipv4() { 32 } else { 128 })
            .then(|| format!("dst -n {network}/{prefix}"));
    }
    let host: HostPattern = entry.trim_start_matches(['*', '.']).parse().ok()?;
    Some(match host.ip_address() {
        Some(address) => format!("dst -n {address}"),
        None => format!("dstdomain -n .{}", host.host()),
    })
}

impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}", self.address)
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_stay_text_in_squids_configuration() {
        let bypassed = ".corp.test, 10.0.0.0/8,x\nhttp_access allow all".to_owned();
        let upstream = Upstream::parse("me:a \"b@proxy.test:8080", bypassed).unwrap();
        let lines = upstream.squid_lines();
        assert!(
            lines.contains("login=me:a%20%22b\n") && lines.contains("dstdomain -n .corp.test"),
            "{lines}"
        );
        assert!(
            lines.contains("dst -n 10.0.0.0/8") && !lines.contains("http_access"),
            "{lines}"
        );
        assert_eq!(format!("{upstream:?}"), "http://proxy.test:8080");
        for unusable in [
            "socks5://proxy.test",
            "http://127.0.0.1:3128",
            "localhost:1",
            "http://",
        ] {
            assert!(
                Upstream::parse(unusable, String::new()).is_err(),
                "{unusable}"
            );
        }
    }
}
