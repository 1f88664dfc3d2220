//! Fetched copies, and the one rule for when to use, renew and keep them.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Error, Kind, Result};
use scc_base::store::{self, Lock, Paths};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::https::Download;
use crate::Warn;

const META_VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    /// Use the copy, however old, and no network.
    Never,
    /// Ask again once the copy has expired, and fall back on it if that fails.
    WhenExpired,
    /// Ask now, and fail if that fails.
    Now,
}

impl Refresh {
    pub fn unless(offline: bool) -> Self {
        if offline {
            Self::Never
        } else {
            Self::WhenExpired
        }
    }
}

/// The place of one fetched thing. The organisation's is laid out as scc-cli has it.
pub struct Cache {
    content: PathBuf,
    meta: PathBuf,
    /// The key of the entry in the `meta` file.
    section: &'static str,
    /// Where the content is from. A copy from anywhere else does not count.
    source: String,
    /// What it is, for messages.
    label: String,
    /// The age past which a copy no longer stands in for a failed fetch.
    max_age: Option<SignedDuration>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Meta {
    source_url: String,
    pub fetched_at: Timestamp,
    pub expires_at: Timestamp,
    pub etag: Option<String>,
    /// SHA-256 of the content.
    pub fingerprint: String,
}

/// What a fetched thing must be, before it may replace a copy.
pub trait Fetchable {
    type Parsed;

    /// `long_timeout` is false when there is a cached copy to fall back on.
    fn download(&self, etag: Option<&str>, long_timeout: bool, warn: Warn<'_>) -> Result<Download>;

    fn parse(&self, bytes: &[u8]) -> Result<Self::Parsed>;

    fn lifetime(&self, _parsed: &Self::Parsed) -> SignedDuration {
        SignedDuration::from_hours(24)
    }
}

impl Cache {
    pub(super) fn of_org(paths: &Paths, source: String) -> Self {
        let content = paths.cache.join("org_config.json");
        let meta = paths.cache.join("cache_meta.json");
        Self {
            content,
            meta,
            section: "org_config",
            source,
            label: "the organisation's config".into(),
            max_age: None,
        }
    }

    /// `identity` is everything that selects the content. Only its digest is stored.
    pub fn new(paths: &Paths, directory: &'static str, identity: &str, label: String) -> Self {
        let source = store::short_digest(identity);
        let content = paths.cache.join(directory).join(&source);
        Self {
            meta: content.with_added_extension("meta.json"),
            content,
            section: directory,
            source,
            label,
            max_age: None,
        }
    }

    #[must_use]
    pub(super) fn with_max_age(self, max_age: SignedDuration) -> Self {
        Self {
            max_age: Some(max_age),
            ..self
        }
    }

    /// A bad download never replaces the copy.
    pub fn obtain<F: Fetchable>(
        &self,
        thing: &F,
        refresh: Refresh,
        warn: Warn<'_>,
    ) -> Result<F::Parsed> {
        let now = Timestamp::now();
        let copy = self
            .read()
            .and_then(|(meta, bytes)| Some((thing.parse(&bytes).ok()?, meta, bytes)));
        let Some((parsed, meta, bytes)) = copy else {
            if refresh == Refresh::Never {
                return Err(Error::new(
                    Kind::Config,
                    format!("there is no cached copy of {}", self.label),
                )
                .hint("run once with a network, or run `scc org update`"));
            }
            return self.accept(thing, thing.download(None, true, warn)?, None, warn);
        };
        if refresh == Refresh::WhenExpired && (meta.fetched_at..meta.expires_at).contains(&now) {
            return Ok(parsed);
        }

        let too_old = self
            .max_age
            .is_some_and(|max_age| now.duration_since(meta.fetched_at) > max_age);
        let fetched = meta.fetched_at.strftime("%Y-%m-%d %H:%M UTC").to_string();
        let renewed = match refresh {
            Refresh::Never if !too_old => return Ok(parsed),
            Refresh::Never => Err(Error::new(Kind::Config, "`--offline` forbids fetching it")),
            _ => (thing.download(
                meta.etag.as_deref(),
                refresh == Refresh::Now || too_old,
                warn,
            ))
            .and_then(|download| self.accept(thing, download, Some((bytes, meta.etag)), warn)),
        };
        match renewed {
            Err(error) if refresh == Refresh::Now => {
                Err(error.hint(format!("the copy from {fetched} is kept")))
            }
            Err(error) if too_old => Err(error.within(format!(
                "the copy of {} from {fetched} is too old to use",
                self.label
            ))),
            Err(error) => {
                warn(format!(
                    "using the copy of {} from {fetched}: {error}",
                    self.label
                ));
                Ok(parsed)
            }
            renewed => renewed,
        }
    }

    fn accept<F: Fetchable>(
        &self,
        thing: &F,
        download: Download,
        copy: Option<(Vec<u8>, Option<String>)>,
        warn: Warn<'_>,
    ) -> Result<F::Parsed> {
        let (bytes, etag) = match download {
            Download::Content { bytes, etag } => (bytes, etag),
            Download::Unchanged => copy.unwrap_or_default(),
        };
        let parsed = thing.parse(&bytes)?;
        // What was fetched is good for this run even if the disk is full.
        if let Err(error) = self.write(&bytes, etag, thing.lifetime(&parsed)) {
            warn(format!("cannot cache {}: {error}", self.label));
        }
        Ok(parsed)
    }

    /// `None` unless there is a whole copy, from this source.
    pub(super) fn read(&self) -> Option<(Meta, Vec<u8>)> {
        let _lock = Lock::shared(&self.lock_path());
        let file: Value = serde_json::from_slice(&std::fs::read(&self.meta).ok()?).ok()?;
        let meta = Meta::deserialize(file.get(self.section)?).ok()?;
        let known_format = file
            .get("version")
            .is_none_or(|version| *version == META_VERSION);
        let bytes = std::fs::read(&self.content).ok()?;
        (known_format
            && meta.source_url == self.source
            && meta.fingerprint == store::digest(&bytes))
        .then_some((meta, bytes))
    }

    pub(super) fn write(
        &self,
        bytes: &[u8],
        etag: Option<String>,
        lifetime: SignedDuration,
    ) -> Result<()> {
        let now = Timestamp::now();
        let meta = Meta {
            source_url: self.source.clone(),
            fetched_at: now,
            expires_at: now + lifetime,
            etag,
            fingerprint: store::digest(bytes),
        };
        let _lock = Lock::exclusive(&self.lock_path())?;
        store::write_atomically(&self.content, bytes)?;
        store::write_atomically(
            &self.meta,
            json!({ "version": META_VERSION, self.section: meta })
                .to_string()
                .as_bytes(),
        )
    }

    fn lock_path(&self) -> PathBuf {
        self.content.with_added_extension("lock")
    }
}
