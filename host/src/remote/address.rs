//! The forms of a remote's URL.

/// A user name of at least this length is taken to be a token. Real names are rarely so long, and
/// tokens are never shorter.
const MIN_TOKEN_LENGTH: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub enum Address<'a> {
    Http {
        scheme: &'a str,
    },
    Ssh {
        destination: &'a str,
        port: Option<&'a str>,
        path: &'a str,
    },
    /// `git://`, and the spellings of SSH that are best left to git.
    OtherNetwork,
    Local(&'a str),
    /// One that needs a remote helper of its own.
    Foreign,
}

impl<'a> Address<'a> {
    pub fn parse(url: &'a str) -> Self {
        let ssh = |destination: &'a str, port, path: &'a str| {
            let unusual = url.contains(['[', '%', '\'', '!'])
                || destination.starts_with('-')
                || path.starts_with('-');
            if unusual {
                Self::OtherNetwork
            } else {
                Self::Ssh {
                    destination,
                    port,
                    path,
                }
            }
        };
        let Some((head, tail)) = url.split_once(':').filter(|(head, _)| !head.contains('/')) else {
            return Self::Local(url);
        };
        match (head, tail.strip_prefix("//")) {
            ("http" | "https", Some(_)) => Self::Http { scheme: head },
            ("file", Some(path)) => Self::Local(path),
            ("git", Some(_)) => Self::OtherNetwork,
            ("ssh" | "git+ssh" | "ssh+git", Some(rest)) => {
                let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                let path = if path.starts_with("/~") {
                    &path[1..]
                } else {
                    path
                };
                match authority.rsplit_once(':') {
                    Some((destination, port)) if port.parse::<u16>().is_ok() => {
                        ssh(destination, Some(port), path)
                    }
                    Some(_) => Self::OtherNetwork,
                    None => ssh(authority, None, path),
                }
            }
            (_, None) if !tail.starts_with(':') || head.contains('[') => ssh(head, None, tail),
            _ => Self::Foreign,
        }
    }

    pub fn is_network(&self) -> bool {
        !matches!(self, Self::Local(_) | Self::Foreign)
    }
}

/// A URL that holds a password or a token, taken apart.
#[derive(Debug)]
pub struct Credentials<'a> {
    scheme: &'a str,
    /// What stands before the `@`.
    login: &'a str,
    rest: &'a str,
}

impl<'a> Credentials<'a> {
    pub fn of(url: &'a str) -> Option<Self> {
        let (scheme, after) = url.split_once("://")?;
        let authority = after.split('/').next()?;
        let (login, rest) = after.split_at(authority.rfind('@')?);
        let is_secret =
            login.contains(':') || (scheme.starts_with("http") && login.len() >= MIN_TOKEN_LENGTH);
        is_secret.then_some(Self {
            scheme,
            login,
            rest: &rest[1..],
        })
    }

    /// The password, and a token that stands in for the name.
    pub fn secrets(self) -> impl Iterator<Item = &'a str> {
        let (user, password) = self.login.split_once(':').unwrap_or((self.login, ""));
        [password]
            .into_iter()
            .chain((user.len() >= MIN_TOKEN_LENGTH).then_some(user))
            .filter(|text| !text.is_empty())
    }

    /// Whether the URL goes on past its host, so that it is the prefix of no URL on another.
    pub fn has_path(&self) -> bool {
        self.rest.contains('/')
    }
}

/// The URL as a sandbox, a log or a terminal may see it.
pub fn public(url: &str) -> String {
    Credentials::of(url).map_or_else(
        || url.to_owned(),
        |parts| format!("{}://{}", parts.scheme, parts.rest),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_git_reads_them() {
        let ssh = |destination, port, path| Address::Ssh {
            destination,
            port,
            path,
        };
        for (url, address) in [
            (
                "git@example.com:team/app.git",
                ssh("git@example.com", None, "team/app.git"),
            ),
            (
                "ssh://git@example.com:2222/srv/app",
                ssh("git@example.com", Some("2222"), "/srv/app"),
            ),
            (
                "ssh://example.com/~dev/app",
                ssh("example.com", None, "~dev/app"),
            ),
            ("ssh://[::1]:22/app", Address::OtherNetwork),
            ("-oProxyCommand=x:app", Address::OtherNetwork),
            ("https://example.com/app", Address::Http { scheme: "https" }),
            ("../a:b.git", Address::Local("../a:b.git")),
            ("file:///srv/app", Address::Local("/srv/app")),
            ("ext::sh -c x", Address::Foreign),
            ("s3://bucket/app", Address::Foreign),
        ] {
            assert_eq!(Address::parse(url), address, "{url}");
        }
    }

    #[test]
    fn only_secrets_are_taken_out() {
        assert_eq!(
            public("https://dev:p@ss@example.com/a@b"),
            "https://example.com/a@b"
        );
        assert_eq!(
            public("https://0123456789abcdef0123@example.com/a"),
            "https://example.com/a"
        );
        for url in [
            "https://dev@example.com/a",
            "ssh://a-very-long-login-name@example.com/a",
            "git@example.com:a",
        ] {
            assert_eq!(public(url), url);
        }
    }
}
