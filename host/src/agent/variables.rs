//! `scc`'s own environment, as far as an agent is concerned.

use std::collections::BTreeMap;

use scc_base::error::{Error, Kind, Result};
use scc_protocol::policy::HostPattern;
use scc_sandbox::HOME;
use url::Url;

const SANDBOX_PLACES: [(&str, &str); 3] = [
    ("HOME", HOME),
    (
        "PATH",
        "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    ),
    ("SHELL", "/bin/bash"),
];

/// The variables that have a value. It has no `Debug`, since many are secrets.
#[derive(Clone, Default)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn of_this_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// What a `${VAR}` in an MCP server stands for. The host's own paths mean nothing in a sandbox.
    pub(super) fn for_server(&self, name: &str) -> Option<&str> {
        SANDBOX_PLACES
            .iter()
            .find(|(own, _)| *own == name)
            .map(|(_, value)| *value)
            .or_else(|| self.get(name))
    }

    /// Whether an MCP server that names this variable needs it brought from the host.
    pub(super) fn is_passed_to_servers(&self, name: &str) -> bool {
        self.has(name) && SANDBOX_PLACES.iter().all(|(own, _)| *own != name)
    }

    /// The host and port of the base URL in the variable, if it is set.
    pub(super) fn host_in(&self, name: &str) -> Result<Option<HostPattern>> {
        let Some(text) = self.get(name) else {
            return Ok(None);
        };
        let host = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .and_then(|url| {
                let pattern: HostPattern =
                    format!("{}:{}", url.host_str()?, url.port_or_known_default()?)
                        .parse()
                        .ok()?;
                (!pattern.is_wildcard()).then_some(pattern)
            });
        // The value is not quoted, since a URL can hold a password.
        host.map(Some).ok_or_else(|| {
            Error::new(
                Kind::Config,
                format!("`{name}` is not an `http://` or `https://` address"),
            )
            .hint("write it like `https://gateway.example.com:8443`, or unset it")
        })
    }
}

impl FromIterator<(String, String)> for Variables {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(
            pairs
                .into_iter()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
    }
}

/// One of a provider's public hosts.
pub(super) fn public_host(name: &str) -> Result<HostPattern> {
    name.parse()
        .map_err(|problem: String| Error::new(Kind::Config, problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host_in(url: &str) -> Result<Option<String>> {
        let variables: Variables = [("URL".to_owned(), url.to_owned())].into_iter().collect();
        Ok(variables.host_in("URL")?.map(|host| host.to_string()))
    }

    #[test]
    fn a_base_url_names_one_host_and_port() {
        assert_eq!(
            host_in("https://me:pw@Gateway.test/v1").unwrap().unwrap(),
            "gateway.test:443"
        );
        assert_eq!(
            host_in("http://[fd00::1]:4000").unwrap().unwrap(),
            "[fd00::1]:4000"
        );
        assert_eq!(host_in("").unwrap(), None);
        for bad in [
            "gateway.test:443",
            "ftp://me:hunter2@gateway.test",
            "https://*.test",
        ] {
            assert!(!host_in(bad).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
