//! Downloads over HTTPS.

use std::fmt::Display;
use std::io::{self, Read};
use std::time::Duration;

use scc_base::error::{Error, Kind, Result};
use ureq::Agent;
use ureq::http::{HeaderName, HeaderValue, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use crate::format::{Headers, shown_url};

const MAX_REDIRECTS: usize = 5;

pub struct Request<'a> {
    pub url: &'a Url,
    /// Sent to the origin of `url` and to no other, wherever redirects lead.
    pub credentials: &'a [(String, String)],
    pub etag: Option<&'a str>,
    pub timeout: Duration,
    pub max_bytes: u64,
}

pub enum Download {
    Unchanged,
    Content {
        bytes: Vec<u8>,
        etag: Option<String>,
    },
}

impl Download {
    pub fn etag(&self) -> Option<&str> {
        match self {
            Self::Content { etag, .. } => etag.as_deref(),
            Self::Unchanged => None,
        }
    }

    /// For an answer to a request with no ETag, which is never `Unchanged`.
    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Content { bytes, .. } => bytes,
            Self::Unchanged => Vec::new(),
        }
    }
}

/// How long a request may take. A launch that has a cached copy does not wait long for a newer one.
pub(super) fn timeout(long_timeout: bool) -> Duration {
    Duration::from_secs(if long_timeout { 30 } else { 5 })
}

/// Trusts the system's authorities, honours the proxy variables, and follows no redirect.
pub fn client(timeout: Duration) -> Agent {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to compile"
    )]
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    Agent::config_builder()
        .tls_config(tls.root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("scc/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        // The library would carry a header such as `PRIVATE-TOKEN` along to another host.
        .max_redirects(0)
        .build()
        .new_agent()
}

impl Request<'_> {
    pub fn send(&self) -> Result<Download> {
        let agent = client(self.timeout);

        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = agent.get(url.as_str());
            if url.origin() == self.url.origin() {
                for (name, value) in self.credentials {
                    let pair = HeaderName::try_from(name)
                        .ok()
                        .zip(HeaderValue::try_from(value).ok());
                    let (name, value) = pair
                        .ok_or_else(|| self.failure(format!("the header `{name}` is not valid")))?;
                    request = request.header(name, value);
                }
            }
            if let Some(etag) = self.etag {
                request = request.header(header::IF_NONE_MATCH, etag);
            }
            let mut response = request
                .call()
                .map_err(|error| self.transport_failure(&error))?;
            let header = |name| {
                response
                    .headers()
                    .get(name)
                    .and_then(|value| value.to_str().ok())
                    .map(String::from)
            };
            let etag = header(header::ETAG);
            let location = header(header::LOCATION);
            match (response.status(), location) {
                (StatusCode::OK, _) => {
                    let bytes = read_limited(response.body_mut().as_reader(), self.max_bytes);
                    return bytes
                        .map(|bytes| Download::Content { bytes, etag })
                        .map_err(|error| self.failure(error));
                }
                (StatusCode::NOT_MODIFIED, _) if self.etag.is_some() => {
                    return Ok(Download::Unchanged);
                }
                (status, Some(location)) if status.is_redirection() => {
                    let next = url
                        .join(&location)
                        .ok()
                        .filter(|next| next.scheme() == "https");
                    url = next.ok_or_else(|| {
                        self.failure("it redirects to an address that is not `https://`")
                    })?;
                }
                (status, _) => return Err(self.refusal(status)),
            }
        }
        Err(self.failure(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    fn refusal(&self, status: StatusCode) -> Error {
        let error = self.failure(answered(status));
        match (status.as_u16(), self.credentials.is_empty()) {
            (401 | 403, false) => error.cause("it refused the token").hint("renew the token"),
            (401 | 403, true) => error
                .cause("it wants a token")
                .hint("give one with `scc setup --auth env:VARIABLE`"),
            (404, _) => error.hint(
                "check the address; a private repository also answers 404 without a valid token",
            ),
            _ => error,
        }
    }

    fn transport_failure(&self, error: &ureq::Error) -> Error {
        match error {
            ureq::Error::Timeout(_) => {
                self.failure(format!("it timed out after {} s", self.timeout.as_secs()))
            }
            other => self.failure(other),
        }
    }

    fn failure(&self, cause: impl Display) -> Error {
        Error::new(
            Kind::Config,
            format!("cannot fetch `{}`", shown_url(self.url.as_str())),
        )
        .cause(cause)
    }
}

/// Whether the server's answer is one that a token could change.
pub fn may_need_token(error: &Error) -> bool {
    let statuses = [
        StatusCode::UNAUTHORIZED,
        StatusCode::FORBIDDEN,
        StatusCode::NOT_FOUND,
    ];
    statuses
        .iter()
        .any(|status| error.causes.contains(&answered(*status)))
}

fn answered(status: StatusCode) -> String {
    format!("the server answered {status}")
}

/// All of the input, unless that is more than `max_bytes`.
pub fn read_limited(reader: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!(
            "it is larger than {} MiB",
            max_bytes >> 20
        )));
    }
    Ok(bytes)
}

/// The headers with each `${VAR}` filled in from the environment.
pub(super) fn expand(headers: &Headers) -> Result<Vec<(String, String)>> {
    let expanded = headers.iter().map(|(name, value)| {
        match value.expand(|variable| std::env::var(variable).ok()) {
            Ok(value) => Ok((name.clone(), value)),
            Err(variable) => Err(Error::new(
                Kind::Config,
                format!("the header `{name}` needs `{variable}`, which is not set"),
            )
            .hint(format!("export `{variable}`"))),
        }
    });
    expanded.collect()
}
