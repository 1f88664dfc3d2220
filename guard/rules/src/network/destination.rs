//! Where a network tool connects, read from URLs and `host:path` operands.

use std::net::{IpAddr, Ipv4Addr};

use scc_protocol::policy::HostPattern;
use scc_shell::Word;

use crate::words::{as_glob, finder};

pub const RSYNC_PORT: u16 = 873;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A file, a Unix socket or the loopback interface.
    Local,
    Remote {
        host: String,
        port: u16,
    },
    /// The command does not show it, or not in a form with one clear meaning.
    Unknown,
}

impl Destination {
    /// A URL, whose scheme may be left out.
    pub fn of_url(url: &Word) -> Self {
        let text = as_glob(url);
        let is_scheme = |scheme: &str| {
            scheme
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+-".contains(&byte))
        };
        let (scheme, rest) = match text.split_once(":/") {
            Some((scheme, rest)) if is_scheme(scheme) => {
                (scheme.to_ascii_lowercase(), rest.trim_start_matches('/'))
            }
            _ => ("http".to_owned(), text.as_str()),
        };
        let default_port = match scheme.as_str() {
            "file" => return Self::Local,
            "https" | "wss" => 443,
            "ssh" | "scp" | "sftp" => 22,
            "ftp" => 21,
            "rsync" => RSYNC_PORT,
            _ => 80,
        };
        Self::of_authority(
            rest.split(['/', '?', '#']).next().unwrap_or_default(),
            default_port,
        )
    }

    /// `[user@]host[:port]`.
    pub fn of_authority(authority: &str, default_port: u16) -> Self {
        // Programs disagree on whether a backslash ends the authority, and curl expands braces.
        if authority.contains(['\\', '{']) {
            return Self::Unknown;
        }
        let address = authority.rsplit('@').next().unwrap_or_default();
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                (host, port.parse().ok())
            }
            _ => (address, None),
        };
        match host.parse::<HostPattern>() {
            Ok(pattern) if is_loopback(&pattern) => Self::Local,
            Ok(pattern) if !pattern.is_wildcard() => Self::Remote {
                host: pattern.host().to_owned(),
                port: port.unwrap_or(default_port),
            },
            _ => Self::Unknown,
        }
    }

    /// An operand of scp or rsync, which is remote when a colon comes before any slash.
    pub fn of_path(operand: &Word, default_port: u16, daemon_port: u16) -> Option<Self> {
        let text = as_glob(operand);
        if text
            .split_once("://")
            .is_some_and(|(scheme, _)| ["scp", "sftp", "rsync"].contains(&scheme))
        {
            return Some(Self::of_url(operand));
        }
        let start = text.split('/').next().unwrap_or_default();
        let host_end = start
            .find("]:")
            .map(|bracket| bracket + 1)
            .or(start.find(':'))
            .filter(|&end| end > 0);
        match host_end {
            Some(end) if start[end..].starts_with("::") => {
                Some(Self::of_authority(&start[..end], daemon_port))
            }
            Some(end) => Some(Self::of_authority(&start[..end], default_port)),
            // `"$target"` may be either, but `"$dir"/file` is taken to be local.
            None if operand.known().is_none() && text == "*" && finder(operand).is_none() => {
                Some(Self::Unknown)
            }
            None => None,
        }
    }
}

fn is_loopback(pattern: &HostPattern) -> bool {
    let host = pattern.host();
    match pattern.ip_address().map(|address| address.to_canonical()) {
        Some(address) => address.is_loopback() || address == IpAddr::V4(Ipv4Addr::UNSPECIFIED),
        None => host == "localhost" || host.ends_with(".localhost") || host == "127.1",
    }
}

/// What a connection is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    /// A git process reaching its remote, as it does over HTTPS with no tool in between.
    GitTransport,
    Download,
    Upload,
    RemoteShell,
}

pub struct Connection {
    pub destination: Destination,
    pub traffic: Traffic,
}

pub fn connect(
    destinations: impl IntoIterator<Item = Destination>,
    traffic: Traffic,
) -> Vec<Connection> {
    destinations
        .into_iter()
        .map(|destination| Connection {
            destination,
            traffic,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_the_one_that_a_tool_would_reach() {
        let remote = |host: &str, port| Destination::Remote {
            host: host.to_owned(),
            port,
        };
        for (url, expected) in [
            ("HTTPS://Docs.Example./a@b", remote("docs.example", 443)),
            (
                "http://localhost@other.example",
                remote("other.example", 80),
            ),
            (
                "http://other.example#@localhost",
                remote("other.example", 80),
            ),
            (
                "127.0.0.1.other.example:81/?u=http://localhost",
                remote("127.0.0.1.other.example", 81),
            ),
            ("http://other.example\\@localhost", Destination::Unknown),
            ("http://{localhost,other.example}/", Destination::Unknown),
            ("http://[::1]:8080/", Destination::Local),
            ("localhost:3000", Destination::Local),
            ("file:///etc/hosts", Destination::Local),
        ] {
            assert_eq!(Destination::of_url(&url.into()), expected, "{url}");
        }
    }
}
