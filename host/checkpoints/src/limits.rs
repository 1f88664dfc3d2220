//! How much is kept, and for how long.

use indicatif::HumanBytes;
use jiff::SignedDuration;
use scc_protocol::policy::MAX_UNIGNORED_FILE_BYTES;
use serde::{Deserialize, Serialize};

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub age: SignedDuration,
    pub store_size: u64,
    /// The largest git-ignored file that is kept.
    pub ignored_file: u64,
}

impl Limits {
    /// The largest tracked or untracked file that is kept.
    pub fn any_file(self) -> u64 {
        self.ignored_file.max(MAX_UNIGNORED_FILE_BYTES)
    }

    pub fn describe_caps(self) -> String {
        let ignored = HumanBytes(self.ignored_file);
        let any = HumanBytes(self.any_file());
        format!(
            "ignored files are kept up to {ignored} (`checkpoints.max_file_mb`), others up to {any}"
        )
    }
}
