//! Which organisation governs this user: the one that the machine pins, or the one they set up.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{self, Paths};

use super::fetch::{Location, Origin, Refresh};
use super::format::{Document, MachineFile, OrgFile, Syntax, UserFile};
use super::warnings::Warn;

/// Where a machine's admin can fix the organisation. No flag or variable moves it.
#[derive(Clone, Debug)]
pub struct MachinePin {
    pub path: PathBuf,
    /// The only user who may have write access to the file.
    pub owner: u32,
}

impl Default for MachinePin {
    fn default() -> Self {
        Self {
            path: "/etc/scc/machine.json".into(),
            owner: 0,
        }
    }
}

impl MachinePin {
    pub fn read(&self) -> Result<Option<MachineFile>> {
        let Some(bytes) = store::read_if_present(&self.path)? else {
            return Ok(None);
        };
        self.require_protected(&self.path)?;
        let name = self.path.display().to_string();
        let document = Document::decode(&name, &bytes, Syntax::Json)?;
        let file: MachineFile = document.parse()?;
        // Any other path would depend on the user's directory or home.
        let url = file
            .organization_source
            .url
            .trim()
            .trim_start_matches("file://")
            .trim_start_matches("file:");
        if !url.starts_with('/') && (url.starts_with(['.', '~']) || !url.contains(':')) {
            return Err(document.error_at(
                &["organization_source", "url"],
                "use an address or an absolute path",
            ));
        }
        Ok(Some(file))
    }

    pub fn is_set(&self) -> bool {
        self.path.exists()
    }

    fn require_protected(&self, file: &Path) -> Result<()> {
        for path in file.ancestors().take(2) {
            let metadata = path
                .metadata()
                .describe_as(Kind::Config, || format!("cannot read `{}`", path.display()))?;
            if metadata.uid() != self.owner || metadata.mode() & 0o022 != 0 {
                let message = format!(
                    "`{}` can be changed by users other than root",
                    path.display()
                );
                return Err(Error::new(Kind::Config, message)
                    .hint("ask the machine's admin to give it to root, writable by no one else"));
            }
        }
        Ok(())
    }

    pub fn refusal(&self, what: &str) -> Error {
        Error::new(Kind::Governance, format!("cannot {what} on this machine"))
            .cause(format!("`{}` pins its organisation", self.path.display()))
            .hint("ask the machine's admin")
    }
}

/// Where the organisation's file is, if there is one.
pub struct Authority {
    pub origin: Option<Origin>,
    pin: Option<MachinePin>,
    /// The cache is the user's to write, so under a pin it counts only if the admin says so.
    trusts_cache: bool,
}

impl Authority {
    pub fn find(paths: &Paths, user: &UserFile, pin: &MachinePin) -> Result<Self> {
        let own = user
            .organization_source
            .clone()
            .map(|source| Origin::new(paths, source))
            .transpose();
        let Some(machine) = pin.read()? else {
            return Ok(Self {
                origin: own?,
                pin: None,
                trusts_cache: true,
            });
        };
        let pinned = Origin::new(paths, machine.organization_source)?;
        if let Location::File(path) = &pinned.location {
            pin.require_protected(path)?;
        }
        let trusts_cache =
            machine.allow_cached_copy && matches!(pinned.location, Location::Https(_));
        // The user's token was given for the user's address, so it is used only if that is the
        // pinned one.
        let own = own
            .ok()
            .flatten()
            .filter(|own| own.location == pinned.location && own.source.auth.is_some());
        Ok(Self {
            origin: Some(own.unwrap_or(pinned)),
            pin: Some(pin.clone()),
            trusts_cache,
        })
    }

    /// For a command that grants nothing, and so loses nothing by a forged copy.
    #[must_use]
    pub fn trusting_cache(self) -> Self {
        Self {
            trusts_cache: true,
            ..self
        }
    }

    pub fn is_pinned(&self) -> bool {
        self.pin.is_some()
    }

    /// The governing file, or `None` to run on the user's own config.
    pub fn org(
        &self,
        paths: &Paths,
        workspace: Option<&Path>,
        standalone: bool,
        refresh: Refresh,
        warn: Warn<'_>,
    ) -> Result<Option<OrgFile>> {
        let Some(origin) = &self.origin else {
            return Ok(None);
        };
        if standalone && let Some(pin) = self.pin.as_ref() {
            return Err(pin.refusal("run standalone"));
        }
        // Even to run standalone, since only the file can say whether that is allowed.
        let obtained = match &self.pin {
            Some(pin) if !self.trusts_cache => from_the_source(paths, origin, pin, refresh, warn),
            _ => origin.obtain(paths, workspace, refresh, warn),
        };
        let org = obtained.map_err(|error| match refresh {
            Refresh::Now => error,
            _ => error.within("the organisation's policy is not available"),
        })?;
        if standalone {
            require_standalone_allowed(&org).map(|()| None)
        } else {
            Ok(Some(org))
        }
    }

    /// Fails if the user may not replace this organisation with another, or with none.
    pub fn require_free_to_leave(&self, paths: &Paths, warn: Warn<'_>) -> Result<()> {
        if let Some(pin) = &self.pin {
            return Err(pin.refusal("change the organisation"));
        }
        // If the address no longer answers, its users must still be able to leave the organisation.
        let org = self
            .origin
            .as_ref()
            .and_then(|origin| origin.obtain(paths, None, Refresh::WhenExpired, warn).ok());
        org.as_ref().map_or(Ok(()), require_standalone_allowed)
    }
}

/// Fetches the file without the cache. It sends no ETag, since a 304 would confirm whatever the
/// user has put in the cache.
fn from_the_source(
    paths: &Paths,
    origin: &Origin,
    pin: &MachinePin,
    refresh: Refresh,
    warn: Warn<'_>,
) -> Result<OrgFile> {
    let no_copy = |error: Error| {
        error.hint(format!(
            "no copy counts unless `{}` sets `allow_cached_copy`",
            pin.path.display()
        ))
    };
    let adopt = || origin.adopt(paths, warn, |_| Ok(())).map(|(org, ())| org);
    match (&origin.location, refresh) {
        (_, Refresh::Now) => adopt(),
        (Location::File(_), _) => origin.current(warn),
        (Location::Https(_), Refresh::WhenExpired) => adopt().map_err(no_copy),
        (Location::Https(_), Refresh::Never) => Err(no_copy(Error::new(
            Kind::Config,
            "`--offline` forbids fetching it",
        ))),
    }
}

fn require_standalone_allowed(org: &OrgFile) -> Result<()> {
    if org.security.allow_standalone != Some(false) {
        return Ok(());
    }
    let contact = org
        .organization
        .as_ref()
        .and_then(|header| header.contact.as_deref());
    Err(Error::new(
        Kind::Governance,
        "the organisation does not allow running standalone",
    )
    .cause("its `security.allow_standalone` is false")
    .hint(format!(
        "ask {}",
        contact.unwrap_or("the organisation's admin")
    )))
}
