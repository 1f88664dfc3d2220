//! Where local exceptions are kept: with the user, or in the repository.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{self, Lock, Paths};

use super::expiry::MAX_LOCAL_LIFETIME;
use super::format::{Document, Exception, ExceptionsFile, Syntax};
use super::trust::{self, EXCEPTIONS_FILE};
use super::warnings::Warn;

/// How far ahead the clock may be of whoever made a shared exception.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Copy, Debug)]
pub enum Store<'a> {
    User,
    /// The repository with this root. Its exceptions apply only once `scc trust` has approved them.
    Shared(&'a Path),
}

#[derive(serde::Deserialize)]
struct Header {
    schema_version: u32,
}

/// `None` for a file that a newer `scc` wrote.
pub(super) fn parse(name: &str, bytes: &[u8]) -> Result<Option<ExceptionsFile>> {
    let document = Document::decode(name, bytes, Syntax::Json)?;
    if document.parse::<Header>()?.schema_version > ExceptionsFile::VERSION {
        return Ok(None);
    }
    let mut file: ExceptionsFile = document.parse()?;
    file.exceptions.iter_mut().for_each(cap_lifetime);
    Ok(Some(file))
}

/// The file may have been edited by hand, or written by scc-cli, which let `--expires-at` pass the
/// limit.
fn cap_lifetime(exception: &mut Exception) {
    let latest = exception
        .created_at
        .checked_add(MAX_LOCAL_LIFETIME)
        .unwrap_or(Timestamp::MAX);
    exception.expires_at = exception.expires_at.min(latest);
    // One that is dated ahead would otherwise last until then.
    if exception.expires_at > Timestamp::now() + MAX_LOCAL_LIFETIME + CLOCK_SKEW {
        exception.expires_at = Timestamp::UNIX_EPOCH;
    }
}

/// An exception only ever lets more through, so a file that cannot be used safely counts as empty.
pub(super) fn parse_or_warn(path: &Path, bytes: &[u8], warn: Warn<'_>) -> Vec<Exception> {
    let problem = match parse(&path.display().to_string(), bytes) {
        Ok(Some(file)) => return file.exceptions,
        Ok(None) => format!("`{}` was written by a newer scc", path.display()),
        Err(error) => error.to_string(),
    };
    warn(format!("{problem}; its exceptions do not apply"));
    Vec::new()
}

impl Store<'_> {
    pub fn path(self, paths: &Paths) -> PathBuf {
        match self {
            Self::User => paths.config.join("exceptions.json"),
            Self::Shared(workspace) => workspace.join(EXCEPTIONS_FILE),
        }
    }

    pub fn list(self, paths: &Paths, warn: Warn<'_>) -> Result<Vec<Exception>> {
        Ok(self
            .content(paths)?
            .map(|bytes| parse_or_warn(&self.path(paths), &bytes, warn))
            .unwrap_or_default())
    }

    /// Changes the list under a lock. A corrupt file is kept under another name.
    pub fn update<R>(
        self,
        paths: &Paths,
        warn: Warn<'_>,
        change: impl FnOnce(&mut Vec<Exception>) -> Result<R>,
    ) -> Result<R> {
        let path = self.path(paths);
        let _lock = Lock::exclusive(&paths.state.join("exceptions.lock"))?;
        if matches!(self, Self::Shared(_)) && path.parent().is_some_and(Path::is_symlink) {
            return Err(Error::new(
                Kind::Config,
                format!("refusing to write `{}` through a link", path.display()),
            ));
        }
        let mut file = match self.content(paths)?.map(|bytes| parse("", &bytes)) {
            None => ExceptionsFile::default(),
            Some(Ok(Some(file))) => file,
            Some(Ok(None)) => {
                let message = format!("`{}` was written by a newer scc", path.display());
                return Err(Error::new(Kind::Prerequisite, message).hint("upgrade scc"));
            }
            Some(Err(_)) => {
                let aside = path.with_added_extension(
                    Timestamp::now()
                        .strftime("bak-%Y%m%d-%H%M%S%.3f")
                        .to_string(),
                );
                std::fs::rename(&path, &aside).cannot("set aside the corrupt file", &path)?;
                warn(format!(
                    "`{}` is corrupt; it is kept as `{}`",
                    path.display(),
                    aside.display()
                ));
                ExceptionsFile::default()
            }
        };
        let result = change(&mut file.exceptions)?;
        let text = serde_json::to_string_pretty(&file).cannot("encode", &path)? + "\n";
        store::write_atomically(&path, text.as_bytes())?;
        Ok(result)
    }

    fn content(self, paths: &Paths) -> Result<Option<Vec<u8>>> {
        match self {
            Self::User => store::read_if_present(&self.path(paths)),
            Self::Shared(workspace) => {
                Ok(trust::read_untrusted(workspace, EXCEPTIONS_FILE)?.map(String::into_bytes))
            }
        }
    }
}

/// An id that says when it was made.
pub fn new_id(now: Timestamp) -> String {
    let unique = store::digest(format!(
        "{} {}",
        Timestamp::now().as_nanosecond(),
        std::process::id()
    ));
    format!("local-{}-{}", now.strftime("%Y%m%d"), &unique[..4])
}
