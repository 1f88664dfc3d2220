//! Runs git in a repository that an agent can write, without running anything it configures.
//!
//! Even `git status` starts programs: an fsmonitor, clean filters, a promisor remote's transport.
//! Keys with a fixed name are overridden outright. Filters, diff and merge drivers and hooks have
//! names of the repository's choosing, so they are listed first and overridden one by one.
//!
//! Submodules have configuration of their own, which this does not list: pass
//! `--ignore-submodules=dirty` to `status` and `diff`, and ask each submodule separately.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Output, Stdio};

/// Which configuration files an agent may have written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distrust {
    /// The repository's own. The user's and the system's drivers, such as LFS, keep working.
    Repository,
    /// Every file of the revision arrives. The agent may share the home directory, and any driver
    /// may run a file of the workspace.
    Everything,
}

const FIXED_OVERRIDES: &[(&str, &str)] = &[
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.alternateRefsCommand", "true"),
    ("core.askPass", ""),
    ("commit.gpgSign", "false"),
    ("tag.gpgSign", "false"),
    ("log.showSignature", "false"),
    ("merge.verifySignatures", "false"),
    ("gpg.program", "false"),
    ("gpg.x509.program", "false"),
    ("gpg.ssh.program", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("submodule.recurse", "false"),
    ("status.submoduleSummary", "false"),
    ("diff.submodule", "short"),
];

const DRIVER_KEYS: &str = concat!(
    r"^(filter\..*\.(clean|smudge|process|required)|diff\.external|diff\..*\.(command|textconv)",
    r"|merge\..*\.driver|hook\..*\.(command|event)|gc\.recentobjectshook",
    r"|lfs\.(extension|customtransfer)\..*)$",
);

/// Switches off every program that git's configuration can name under a fixed key, and every
/// transport. This is enough for commands that never read or write working-tree files.
pub fn disarm(git: &mut Command) -> &mut Command {
    for (key, value) in FIXED_OVERRIDES {
        git.arg("-c").arg(format!("{key}={value}"));
    }
    git.arg("--no-pager")
        .env("GIT_ALLOW_PROTOCOL", "")
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_EDITOR", "false")
        .stdin(Stdio::null())
}

/// Overrides for the drivers that distrusted configuration defines.
#[derive(Clone, Debug, Default)]
pub struct DriverOverrides(Vec<(Vec<u8>, Vec<u8>)>);

impl DriverOverrides {
    pub const LISTING_ARGS: [&str; 5] =
        ["config", "--show-scope", "-z", "--get-regexp", DRIVER_KEYS];

    /// Reads what git has answered to [`Self::LISTING_ARGS`].
    pub fn from_listing(listing: &Output, distrust: Distrust) -> io::Result<Self> {
        // Exit 1 means that no key matched.
        if !matches!(listing.status.code(), Some(0 | 1)) {
            return Err(io::Error::other(
                String::from_utf8_lossy(&listing.stderr).trim().to_owned(),
            ));
        }

        let mut trusted = BTreeMap::new();
        let mut distrusted = BTreeSet::new();
        let mut fields = listing.stdout.split(|&byte| byte == 0);
        while let (Some(scope), Some(entry)) = (fields.next(), fields.next()) {
            let mut parts = entry.splitn(2, |&byte| byte == b'\n');
            let key = parts.next().unwrap_or_default();
            if distrust == Distrust::Repository && matches!(scope, b"system" | b"global") {
                trusted.insert(key, parts.next().unwrap_or(b"true"));
            } else {
                distrusted.insert(key);
            }
        }

        // An empty value switches a driver off, and reads as false where git wants a boolean.
        let overrides = distrusted.into_iter().map(|key| {
            (
                key.to_vec(),
                trusted.get(key).copied().unwrap_or_default().to_vec(),
            )
        });
        Ok(Self(overrides.collect()))
    }

    /// Passes the overrides by environment, since `-c` cannot carry a driver name that holds `=`.
    pub fn apply<'a>(&self, git: &'a mut Command) -> &'a mut Command {
        for (index, (key, value)) in self.0.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), OsStr::from_bytes(key));
            git.env(
                format!("GIT_CONFIG_VALUE_{index}"),
                OsStr::from_bytes(value),
            );
        }
        // `-c` options inherited from a parent git would outrank the overrides.
        git.env("GIT_CONFIG_COUNT", self.0.len().to_string())
            .env_remove("GIT_CONFIG_PARAMETERS")
    }
}
