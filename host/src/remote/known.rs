//! A remote as the developer configured it.

use std::path::{Path, PathBuf};

use scc_base::git_config::parts;
use scc_protocol::session::git_remote::wire::Direction;

use super::address::{Address, Credentials, public};
use super::settings::{self, Settings, entries};

#[derive(Clone, Debug)]
pub struct Remote {
    pub name: String,
    /// The workspace, whose place can select parts of the developer's global configuration.
    pub workspace: PathBuf,
    urls: Vec<String>,
    push_urls: Vec<String>,
    /// The developer's keys, helpers, certificates and rewrites for this repository.
    pub connection: Vec<(String, String)>,
}

/// One of a remote's URLs, with its secret if it has one.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint<'a> {
    pub remote: &'a Remote,
    pub url: &'a str,
    pub is_push_url: bool,
}

impl Remote {
    pub fn all_in(approved: &Settings, workspace: &Path) -> Vec<Self> {
        let connection: Vec<_> = entries(approved)
            .filter(|(key, _)| settings::is_about_connecting(key))
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect();
        let remote = |(key, urls): (&String, &Vec<String>)| {
            let ("remote", Some(name), "url") = parts(key) else {
                return None;
            };
            Some(Self {
                name: name.to_owned(),
                workspace: workspace.to_owned(),
                urls: urls.clone(),
                push_urls: approved
                    .get(&format!("remote.{name}.pushurl"))
                    .cloned()
                    .unwrap_or_default(),
                connection: connection.clone(),
            })
        };
        approved.iter().filter_map(remote).collect()
    }

    /// Whether reaching it takes the host. A path is left to git in the sandbox.
    pub fn is_on_network(&self) -> bool {
        self.urls
            .first()
            .is_some_and(|url| Address::parse(url).is_network())
    }

    pub fn endpoints(&self, direction: Direction) -> impl Iterator<Item = Endpoint<'_>> {
        let is_push_url = direction == Direction::Push && !self.push_urls.is_empty();
        let urls = if is_push_url {
            &self.push_urls
        } else {
            &self.urls
        };
        urls.iter().map(move |url| Endpoint {
            remote: self,
            url,
            is_push_url,
        })
    }
}

impl Endpoint<'_> {
    /// Whether git in a sandbox would know this endpoint as `url`, after the repository's rewrites.
    pub fn appears_as(&self, url: &str) -> bool {
        let own = public(self.url);
        let rewritten =
            self.remote
                .connection
                .iter()
                .filter_map(|(key, prefix)| match parts(key) {
                    ("url", Some(base), _) => {
                        Some(format!("{base}{}", own.strip_prefix(prefix.as_str())?))
                    }
                    _ => None,
                });
        rewritten
            .chain([own.clone()])
            .any(|known| known.trim_end_matches('/') == url.trim_end_matches('/'))
    }
}

/// Takes the secrets of `urls`, and whatever else looks like one, out of git's messages.
pub fn scrub<'a>(text: &str, urls: impl IntoIterator<Item = &'a str>) -> String {
    let secrets = urls
        .into_iter()
        .filter_map(Credentials::of)
        .flat_map(Credentials::secrets);
    let text = secrets.fold(text.to_owned(), |text, secret| {
        text.replace(secret, "[redacted]")
    });
    scc_protocol::event::redact(&text).to_string()
}
