//! How much is kept, and for how long.

use std::path::Path;

use indicatif::HumanBytes;
use jiff::SignedDuration;
use scc_guard::policy::LARGEST_UNIGNORED_FILE;
use serde::{Deserialize, Serialize};

use crate::config::trust::{ProjectFiles, Record};
use crate::config::{self, EffectiveConfig, LoadOptions};
use crate::error::Result;
use crate::output;
use crate::store::Paths;

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub age: SignedDuration,
    pub store_size: u64,
    /// The largest git-ignored file that is kept.
    pub ignored_file: u64,
}

impl Limits {
    /// The limits in a workspace, outside a session. Saving work waits for the network only if nothing
    /// is cached, and a broken project file, which any agent can leave, does not stop it.
    pub fn in_force(paths: &Paths, workspace: &Path) -> Result<Self> {
        let record = Record::read(paths, workspace)?;
        let load = |files: &ProjectFiles| {
            let options = |offline| LoadOptions { offline, grants_nothing: true, ..LoadOptions::default() };
            let load = |offline| config::load_with(paths, workspace, &options(offline), files, &record);
            load(true).or_else(|_| load(false)).map(|config| Self::from(&config))
        };
        ProjectFiles::read(workspace).and_then(|files| load(&files)).or_else(|broken| {
            load(&record.approved).inspect(|_| output::warn(format!("going on without a project file: {broken}")))
        })
    }

    /// The largest tracked or untracked file that is kept.
    pub fn any_file(self) -> u64 {
        self.ignored_file.max(LARGEST_UNIGNORED_FILE)
    }

    pub fn describe_caps(self) -> String {
        let (ignored, any) = (HumanBytes(self.ignored_file), HumanBytes(self.any_file()));
        format!("ignored files are kept up to {ignored} (`checkpoints.max_file_mb`), others up to {any}")
    }
}

impl From<&EffectiveConfig> for Limits {
    fn from(config: &EffectiveConfig) -> Self {
        let settings = &config.checkpoints;
        let days = u32::try_from(settings.keep_days.value).unwrap_or(u32::MAX);
        Self {
            age: SignedDuration::from_hours(i64::from(days) * 24),
            store_size: settings.max_store_mb.value.saturating_mul(1 << 20),
            ignored_file: settings.max_file_mb.value.saturating_mul(1 << 20),
        }
    }
}
