//! Getting the organisation's file.

use std::fmt;
use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::program::output_within;
use scc_base::store::Paths;
use scc_base::workspace::is_within_reach;
use url::Url;

use super::cache::{Cache, Fetchable, Meta, Refresh};
use super::https::{Download, Request, read_limited, timeout};
use crate::Warn;
use crate::format::{Auth, MAX_FILE_BYTES, OrgFile, OrgSource, shown_url};

const AUTH_COMMAND_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Https(Url),
    File(PathBuf),
}

impl Location {
    pub fn parse(written: &str, home: &Path) -> Result<Self> {
        let written = written.trim();
        if let Some(path) = local_path(written, home) {
            // Links stay links, so that they can be repointed, but `..` would tie it to this
            // directory.
            let climbs = path.components().any(|part| part == Component::ParentDir);
            let direct = climbs.then(|| path.canonicalize().ok()).flatten();
            return direct
                .map_or_else(|| std::path::absolute(&path), Ok)
                .map(Self::File)
                .cannot("find", &path);
        }
        match Url::parse(&expand_shorthand(written).unwrap_or_else(|| written.into())) {
            Ok(url) if url.scheme() == "https" => Ok(Self::Https(url)),
            _ => Err(Error::new(
                Kind::Config,
                format!("`{}` is not an HTTPS address or a file", shown_url(written)),
            )
            .hint("use `https://…`, `github:owner/repo:path`, `gitlab:group/repo:path` or a path")),
        }
    }

    /// The form to store, credentials included.
    pub fn canonical(&self) -> String {
        match self {
            Self::Https(url) => url.to_string(),
            Self::File(path) => path.display().to_string(),
        }
    }

    /// GitLab takes its token in a header of its own.
    pub fn token_header(&self) -> Option<&'static str> {
        let Self::Https(url) = self else { return None };
        let by_path = ["/-/raw/", "/-/files/", "/api/v4/"]
            .iter()
            .any(|marker| url.path().contains(marker));
        (by_path || url.host_str()?.contains("gitlab")).then_some("PRIVATE-TOKEN")
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown_url(&self.canonical()))
    }
}

/// Decided by the text alone: an agent could create a directory called `https:` in the workspace.
fn local_path(written: &str, home: &Path) -> Option<PathBuf> {
    let is_path = written.starts_with(['/', '.', '~']) || !written.contains(':');
    let path = written
        .strip_prefix("file://")
        .or(written.strip_prefix("file:"))
        .or(is_path.then_some(written))?;
    Some(
        path.strip_prefix("~/")
            .map_or(path.into(), |below| home.join(below)),
    )
}

/// `github:owner/repo[@ref]:path`, `gitlab:group/repo[@ref]:path` or
/// `host.tld:group/repo[@ref]:path`.
fn expand_shorthand(written: &str) -> Option<String> {
    let (host, rest) = written
        .split_once(':')
        .filter(|(host, rest)| !host.contains('@') && !rest.starts_with('/'))?;
    let (repository, path) = rest
        .split_once(':')
        .filter(|(repository, _)| repository.contains('/'))?;
    let (repository, reference) = repository
        .split_once('@')
        .map_or((repository, None), |(name, at)| (name, Some(at)));
    let path = path.trim_start_matches('/');
    let gitlab = |host| {
        format!(
            "https://{host}/{repository}/-/raw/{}/{path}",
            reference.unwrap_or("main")
        )
    };
    match host {
        "github" => Some(format!(
            "https://raw.githubusercontent.com/{repository}/{}/{path}",
            reference.unwrap_or("HEAD")
        )),
        "gitlab" => Some(gitlab("gitlab.com")),
        _ => host.contains('.').then(|| gitlab(host)),
    }
}

/// An organisation's file, where it lives.
#[derive(Clone, Debug)]
pub struct Origin {
    pub location: Location,
    pub source: OrgSource,
}

impl Origin {
    pub fn new(paths: &Paths, source: OrgSource) -> Result<Self> {
        Ok(Self {
            location: Location::parse(&source.url, &paths.home)?,
            source,
        })
    }

    /// A local file is read afresh, unless it lies in a workspace: there an agent could have
    /// changed it, so only the copy that `scc setup` or `scc org update` took counts.
    pub fn obtain(
        &self,
        paths: &Paths,
        workspace: Option<&Path>,
        refresh: Refresh,
        warn: Warn<'_>,
    ) -> Result<OrgFile> {
        let cache = self.cache(paths);
        let (Location::File(path), Refresh::Never | Refresh::WhenExpired) =
            (&self.location, refresh)
        else {
            return cache.obtain(self, refresh, warn);
        };
        if !is_within_reach(paths, workspace, path) {
            return self.current(warn);
        }
        let stale = format!(
            "`{}` is inside a workspace, where an agent can change it",
            path.display()
        );
        let (_, copy) = cache.read().ok_or_else(|| {
            Error::new(Kind::Config, &stale).hint("review it, then run `scc org update`")
        })?;
        if path
            .is_file()
            .then(|| self.content(warn).ok())
            .flatten()
            .as_ref()
            != Some(&copy)
        {
            warn(format!(
                "{stale}, and it has changed; the earlier policy holds until `scc org update`"
            ));
        }
        self.parse(&copy)
    }

    /// The policy as it is now, bypassing the cache.
    pub fn current(&self, warn: Warn<'_>) -> Result<OrgFile> {
        self.parse(&self.content(warn)?)
    }

    /// The file as it is now, bypassing the cache.
    pub fn content(&self, warn: Warn<'_>) -> Result<Vec<u8>> {
        self.download(None, true, warn).map(Download::into_bytes)
    }

    /// Fetches the file, and makes it the cached copy only if `check` passes.
    pub fn adopt<T>(
        &self,
        paths: &Paths,
        warn: Warn<'_>,
        check: impl FnOnce(&OrgFile) -> Result<T>,
    ) -> Result<(OrgFile, T)> {
        let download = self.download(None, true, warn)?;
        let etag = download.etag().map(String::from);
        let bytes = download.into_bytes();
        let org = self.parse(&bytes)?;
        let checked = check(&org)?;
        self.cache(paths).write(&bytes, etag, self.lifetime(&org))?;
        Ok((org, checked))
    }

    pub fn cached(&self, paths: &Paths) -> Option<Meta> {
        self.cache(paths).read().map(|(meta, _)| meta)
    }

    fn cache(&self, paths: &Paths) -> Cache {
        Cache::of_org(paths, self.location.canonical())
    }

    fn credentials(&self, warn: Warn<'_>) -> Option<(String, String)> {
        let token = token(self.source.auth.as_ref()?)
            .inspect_err(|why| {
                warn(format!(
                    "asking for the organisation's config without a token: {why}"
                ))
            })
            .ok()?;
        let header = self
            .source
            .auth_header
            .as_deref()
            .unwrap_or("Authorization");
        let bare = !header.eq_ignore_ascii_case("Authorization")
            || token.starts_with("Bearer ")
            || token.starts_with("Basic ");
        Some((
            header.into(),
            if bare {
                token
            } else {
                format!("Bearer {token}")
            },
        ))
    }
}

/// A config file that the user has named.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let bytes = File::open(path).and_then(|file| read_limited(file, MAX_FILE_BYTES));
    bytes.describe_as(Kind::Config, || format!("cannot read `{}`", path.display()))
}

fn token(auth: &Auth) -> std::result::Result<String, String> {
    let token = match auth {
        Auth::Variable(name) => std::env::var(name).map_err(|_| format!("`{name}` is not set"))?,
        Auth::Command(line) => {
            let words = shell_words::split(line)
                .map_err(|error| format!("the auth command does not parse: {error}"))?;
            let (program, arguments) = words.split_first().ok_or("the auth command is empty")?;
            // In the workspace, a program such as `python -m` would run what an agent left there.
            let output = output_within(
                scc_base::program::command(program)
                    .args(arguments)
                    .current_dir("/"),
                AUTH_COMMAND_LIMIT,
            )
            .map_err(|error| format!("`{program}` failed: {error}"))?;
            if !output.status.success() {
                return Err(format!("`{program}` failed: {}", output.status));
            }
            String::from_utf8_lossy(&output.stdout).into_owned()
        }
    };
    Some(token.trim().to_owned())
        .filter(|token| !token.is_empty())
        .ok_or_else(|| "the token is empty".into())
}

impl Fetchable for Origin {
    type Parsed = OrgFile;

    fn download(&self, etag: Option<&str>, long_timeout: bool, warn: Warn<'_>) -> Result<Download> {
        match &self.location {
            Location::Https(url) => {
                let credentials = self.credentials(warn);
                Request {
                    url,
                    credentials: credentials.as_slice(),
                    etag,
                    timeout: timeout(long_timeout),
                    max_bytes: MAX_FILE_BYTES,
                }
                .send()
            }
            Location::File(path) => {
                read_file(path).map(|bytes| Download::Content { bytes, etag: None })
            }
        }
    }

    fn parse(&self, bytes: &[u8]) -> Result<OrgFile> {
        let mut org = OrgFile::parse(&self.location.to_string(), bytes)?;
        if let Location::File(path) = &self.location {
            org.marketplaces
                .values_mut()
                .for_each(|source| source.anchor(path));
        }
        Ok(org)
    }

    fn lifetime(&self, org: &OrgFile) -> SignedDuration {
        SignedDuration::from_hours(
            org.defaults
                .cache_ttl_hours
                .map_or(24, |hours| hours.0.cast_signed()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_source_resolves() {
        let resolve = |written| {
            Location::parse(written, Path::new("/home/dev"))
                .map(|it| it.canonical())
                .ok()
        };
        for (written, expected) in [
            (
                "github:acme/scc:org.json",
                "https://raw.githubusercontent.com/acme/scc/HEAD/org.json",
            ),
            (
                "github:acme/scc@v2:a/org.json",
                "https://raw.githubusercontent.com/acme/scc/v2/a/org.json",
            ),
            (
                "gitlab:acme/sub/scc:org.json",
                "https://gitlab.com/acme/sub/scc/-/raw/main/org.json",
            ),
            (
                "git.acme.test:acme/scc@x:org.json",
                "https://git.acme.test/acme/scc/-/raw/x/org.json",
            ),
            (
                "https://acme.test:8443/a:b.json",
                "https://acme.test:8443/a:b.json",
            ),
            ("file:///srv/org.json", "/srv/org.json"),
            ("~/org.json", "/home/dev/org.json"),
        ] {
            assert_eq!(resolve(written).as_deref(), Some(expected));
        }
        for refused in [
            "http://acme.test/org.json",
            "git@acme.test:a/b:org.json",
            "ssh://acme.test/a",
            "github:acme",
        ] {
            assert_eq!(resolve(refused), None, "{refused}");
        }
    }
}
