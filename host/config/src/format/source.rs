//! Where a marketplace or a federated team's file comes from.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::map::Map;
use super::plugin::Name;
use super::secret::{Secret, shown_url};

pub type Headers = Map<String, Secret>;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(tag = "source", rename_all = "lowercase", deny_unknown_fields)]
pub enum Source {
    Github {
        /// The user or organisation on GitHub.
        owner: Name,
        /// The repository's name.
        repo: Repository,
        /// The repository's default branch if left out.
        branch: Option<String>,
        /// The marketplace's root, or the team's file, within the repository.
        #[serde(default)]
        path: String,
        /// Sent with each request. A value may hold `${VAR}`.
        #[serde(default)]
        headers: Headers,
    },
    Git {
        /// An HTTPS or SSH address.
        url: GitUrl,
        /// The repository's default branch if left out.
        branch: Option<String>,
        /// The marketplace's root, or the team's file, within the repository.
        #[serde(default)]
        path: String,
    },
    Url {
        /// A team's file, a `marketplace.json` or a tar archive, over HTTPS.
        url: HttpsUrl,
        /// Sent with each request. A value may hold `${VAR}`.
        #[serde(default)]
        headers: Headers,
        /// What to do about a plugin that cannot be fetched.
        #[serde(default)]
        materialization_mode: Materialization,
    },
    Directory {
        /// Absolute, or relative to the file that names it.
        path: PathBuf,
    },
}

impl Source {
    /// `host/path`, the form that trust patterns are written in. A directory has none.
    pub fn address(&self) -> Option<String> {
        match self {
            Self::Github { owner, repo, .. } => Some(format!("github.com/{owner}/{}", repo.0)),
            Self::Git { url, .. } => Some(url.address.clone()),
            Self::Url { url, .. } => Some(address(&url.0)),
            Self::Directory { .. } => None,
        }
    }

    /// Everything that selects the content, as a key for the cache.
    pub fn identity(&self) -> String {
        match self {
            Self::Github { branch, path, .. } | Self::Git { branch, path, .. } => {
                format!("{:?}", (self.shown(), branch, path))
            }
            Self::Url { url, .. } => url.0.to_string(),
            Self::Directory { .. } => self.shown(),
        }
    }

    /// Makes a relative directory relative to the file that names it.
    pub fn anchor(&mut self, file: &Path) {
        if let (Self::Directory { path }, Some(base)) = (self, file.parent()) {
            *path = base.join(&path);
        }
    }

    /// For messages: holds no credentials.
    pub fn shown(&self) -> String {
        match self {
            Self::Directory { path } => path.display().to_string(),
            remote => remote.address().unwrap_or_default(),
        }
    }
}

/// What to do about a marketplace's plugins that live in other repositories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Materialization {
    /// Fetch them, and leave the marketplace out if one fails.
    #[default]
    SelfContained,
    /// Fetch none.
    MetadataOnly,
    /// Fetch them, and leave out those that fail.
    BestEffort,
}

/// A GitHub repository's name.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Repository(String);

impl Repository {
    pub fn url(&self, owner: &Name) -> String {
        format!("https://github.com/{owner}/{}.git", self.0)
    }
}

impl TryFrom<String> for Repository {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        // Unlike other names, this one may begin with a dot, as `.github` does.
        Name::try_from(name.trim_start_matches(['.', '-']).to_owned())?;
        Ok(Self(name.trim().trim_end_matches(".git").into()))
    }
}

/// An address that begins with `https://`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct HttpsUrl(pub Url);

impl TryFrom<String> for HttpsUrl {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        match Url::parse(&written) {
            Ok(url) if url.scheme() == "https" => Ok(Self(url)),
            _ => Err(format!(
                "`{}` is not an `https://` address",
                shown_url(&written)
            )),
        }
    }
}

/// A repository: `https://host/path`, `ssh://host/path` or `git@host:path`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct GitUrl {
    written: String,
    address: String,
}

impl GitUrl {
    pub fn as_str(&self) -> &str {
        &self.written
    }
}

impl TryFrom<String> for GitUrl {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let written = written.trim().to_owned();
        let scp_like = written
            .strip_prefix("git@")
            .and_then(|rest| rest.split_once(':'));
        let as_url = scp_like.map_or(written.clone(), |(host, path)| {
            format!("ssh://{host}/{}", path.trim_start_matches('/'))
        });
        // Git and `Url` must agree on the host and the path, or a trust pattern would judge another
        // repository.
        let unambiguous =
            !written.contains(['\\', '#', '?']) && !written.contains(char::is_whitespace);
        match Url::parse(&as_url) {
            Ok(url) if unambiguous && matches!(url.scheme(), "https" | "ssh") => Ok(Self {
                address: address(&url),
                written,
            }),
            _ => Err(format!(
                "`{}` is not a git address: begin it with `https://` or `git@`",
                shown_url(&written)
            )),
        }
    }
}

fn address(url: &Url) -> String {
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let path = url.path().trim_end_matches('/').trim_end_matches(".git");
    format!("{}{port}{path}", url.host_str().unwrap_or_default())
}
