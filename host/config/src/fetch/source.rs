//! Downloads from a source, whichever kind it is.

use scc_base::error::{Error, Kind, Result};

use super::https::{self, Download, Request, timeout};
use super::repository::Snapshot;
use crate::format::Source;

/// Git transfers a whole commit, so it gets this many times as long as one request.
const GIT_TIMEOUT_FACTOR: u32 = 4;

/// `extract` takes what is wanted out of a git repository. An address gives its content as it is.
pub fn download(
    source: &Source,
    etag: Option<&str>,
    long_timeout: bool,
    max_bytes: u64,
    extract: impl FnOnce(&Snapshot) -> Result<Vec<u8>>,
) -> Result<Download> {
    let git_timeout = timeout(long_timeout) * GIT_TIMEOUT_FACTOR;
    let snapshot = match source {
        Source::Url { url, headers, .. } => {
            let credentials = &https::expand(headers)?;
            return Request {
                url: &url.0,
                credentials,
                etag,
                timeout: timeout(long_timeout),
                max_bytes,
            }
            .send();
        }
        Source::Github {
            owner,
            repo,
            branch,
            path,
            headers,
        } => Snapshot::fetch(
            &repo.url(owner),
            branch.as_deref(),
            path,
            &https::expand(headers)?,
            git_timeout,
        ),
        Source::Git { url, branch, path } => {
            Snapshot::fetch(url.as_str(), branch.as_deref(), path, &[], git_timeout)
        }
        Source::Directory { .. } => {
            Err(Error::new(Kind::Config, "a directory cannot be downloaded"))
        }
    };
    let within_limit = |bytes: Vec<u8>| {
        https::read_limited(&bytes[..], max_bytes)
            .map_err(|error| Error::new(Kind::Config, error.to_string()))
    };
    let bytes = snapshot
        .and_then(|snapshot| extract(&snapshot))
        .and_then(within_limit);
    bytes
        .map(|bytes| Download::Content { bytes, etag: None })
        .map_err(|error| error.within(format!("cannot fetch `{}`", source.shown())))
}

/// Runs each fetch on a thread of its own, and gives the results in order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], fetch: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let running: Vec<_> = items
            .iter()
            .map(|item| scope.spawn(|| fetch(item)))
            .collect();
        running
            .into_iter()
            .map(|it| {
                it.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}
