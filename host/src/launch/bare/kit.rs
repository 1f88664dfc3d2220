//! The guard, its policy and the agent's settings, in a directory that goes with the session.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::plan::BarePlan;
use crate::error::{Describe, Result};
use crate::sandbox::{guard_binary, policy_file};
use crate::store::Lock;

const IN_USE: &str = "lock";

pub struct Kit {
    directory: PathBuf,
    pub policy: PathBuf,
    _in_use: Lock,
}

impl Kit {
    pub fn unpack(plan: &BarePlan) -> Result<Self> {
        let directory = plan.directory.clone();
        let all_kits = directory.parent().unwrap_or(&directory);
        let in_use = {
            let _no_new_kits = Lock::exclusive(&all_kits.with_added_extension(IN_USE))?;
            remove_abandoned(all_kits);
            Lock::exclusive(&directory.join(IN_USE))?
        };
        let kit = Self { policy: directory.join("policy.json"), directory, _in_use: in_use };
        write(&plan.guard, guard_binary::CONTENT, 0o700)?;
        write(&kit.policy, &policy_file(&plan.policy)?, 0o600)?;
        plan.files.iter().try_for_each(|file| write(&kit.directory.join(&file.path), &file.content, 0o600))?;
        Ok(kit)
    }
}

impl Drop for Kit {
    fn drop(&mut self) {
        // If this fails, the next launch removes the directory.
        let _ = fs::remove_dir_all(&self.directory);
    }
}

fn write(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let file = File::options().write(true).create_new(true).mode(mode).open(path);
    file.and_then(|mut file| file.write_all(content)).cannot("write", path)
}

/// Removes the directories of sessions whose `scc` was killed.
fn remove_abandoned(all_kits: &Path) {
    for kit in fs::read_dir(all_kits).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if let Ok(Some(_unused)) = Lock::try_exclusive(&kit.join(IN_USE)) {
            let _ = fs::remove_dir_all(&kit);
        }
    }
}
