//! The guard, its policy and the agent's settings, in a directory that goes with the session.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Result};
use scc_base::store::Lock;
use scc_sandbox::{guard_binary, policy_file};

use super::plan::NoContainerPlan;

const IN_USE: &str = "lock";

pub struct SessionFiles {
    directory: PathBuf,
    pub policy: PathBuf,
    _in_use: Lock,
}

impl SessionFiles {
    pub fn unpack(plan: &NoContainerPlan) -> Result<Self> {
        let directory = plan.directory.clone();
        let parent = directory.parent().unwrap_or(&directory);
        let in_use = {
            let _parent_lock = Lock::exclusive(&parent.with_added_extension(IN_USE))?;
            remove_abandoned(parent);
            Lock::exclusive(&directory.join(IN_USE))?
        };
        let session_files = Self {
            policy: directory.join("policy.json"),
            directory,
            _in_use: in_use,
        };
        write(&plan.guard, guard_binary::CONTENT, 0o700)?;
        write(&session_files.policy, &policy_file(&plan.policy)?, 0o600)?;
        plan.files.iter().try_for_each(|file| {
            write(
                &session_files.directory.join(&file.path),
                &file.content,
                0o600,
            )
        })?;
        Ok(session_files)
    }
}

impl Drop for SessionFiles {
    fn drop(&mut self) {
        // If this fails, the next launch removes the directory.
        let _ = fs::remove_dir_all(&self.directory);
    }
}

fn write(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path);
    file.and_then(|mut file| file.write_all(content))
        .cannot("write", path)
}

/// Removes the directories of sessions whose `scc` was killed.
fn remove_abandoned(parent: &Path) {
    for directory in fs::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        if let Ok(Some(_unused)) = Lock::try_exclusive(&directory.join(IN_USE)) {
            let _ = fs::remove_dir_all(&directory);
        }
    }
}
