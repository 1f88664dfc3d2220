//! The directories of the workspace on which a sandbox's private ones are mounted.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::lchown;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::git::with_tracked_files;
use scc_base::output;
use scc_base::store::{self, Lock, Paths, Stored};
use scc_base::workspace::resolved;
use scc_config::EffectiveConfig;
use scc_config::format::WorkspacePath;
use scc_sandbox::{FittedPlan, Mount};
use serde::{Deserialize, Serialize};

/// The engine follows links, so an agent could aim one at the guard's own files.
///
/// `foreign` directories are private too, unless git tracks files in them.
pub(super) fn private_directories(
    config: &EffectiveConfig,
    foreign: Vec<PathBuf>,
) -> Result<Vec<PathBuf>> {
    let entries = &config.environment.private_directories;
    let refusal = |entry: &WorkspacePath, problem: &str| {
        Error::new(
            Kind::Validation,
            format!("cannot make `{entry}` private to the sandbox"),
        )
        .cause(problem)
        .hint("correct that, or take it out of `environment.private_directories`")
    };
    let mut directories = BTreeSet::new();
    for entry in entries {
        let path = config.workspace.join(entry.plain());
        let mut existing = path.ancestors().filter_map(|it| it.symlink_metadata().ok());
        if entry.as_str().contains(['*', '?']) {
            return Err(refusal(
                entry,
                "it is a pattern, and each directory has to be named",
            ));
        } else if existing.any(|it| !it.is_dir()) || resolved(&path) != path {
            return Err(refusal(
                entry,
                "it, or a directory above it, is a link or a file",
            ));
        }
        directories.insert(path);
    }
    let tracked = with_tracked_files(&config.workspace, directories.iter().chain(&foreign))?;
    if let Some(entry) = entries
        .iter()
        .find(|entry| tracked.contains(&config.workspace.join(entry.plain())))
    {
        return Err(refusal(
            entry,
            "git tracks files in it, and would see them as deleted",
        ));
    }
    for path in foreign.into_iter().filter(|path| !tracked.contains(path)) {
        let shown = path
            .strip_prefix(&config.workspace)
            .unwrap_or(&path)
            .display()
            .to_string();
        if directories.insert(path) {
            output::note(format!(
                "your `{shown}` cannot work in a sandbox, so the sandbox has one of its own"
            ));
        }
    }
    let is_outermost = |path: &&PathBuf| {
        !path
            .ancestors()
            .skip(1)
            .any(|above| directories.contains(above))
    };
    Ok(directories.iter().filter(is_outermost).cloned().collect())
}

#[derive(Default, Serialize, Deserialize)]
struct Created(BTreeSet<PathBuf>);

impl Stored for Created {
    const VERSION: u32 = 1;
}

/// Empty directories that exist for as long as a sandbox needs them. Left to itself, the engine
/// would create them as root, for good.
pub struct MountPoints {
    record: PathBuf,
    in_use: Option<Lock>,
}

impl MountPoints {
    pub fn create(paths: &Paths, fitted: &FittedPlan<'_>) -> Result<Self> {
        let plan = fitted.plan();
        let root = &plan.workspace_root;
        let mut points = Self {
            record: paths.workspace_state(root).join("mount-points.json"),
            in_use: None,
        };
        let kept = plan
            .mounts
            .iter()
            .filter(|mount| matches!(mount, Mount::Kept { .. }))
            .map(Mount::target);
        let needed: BTreeSet<&Path> = kept
            .flat_map(|it| it.ancestors().take_while(|it| it.starts_with(root)))
            .collect();
        if needed.is_empty() {
            return Ok(points);
        }
        points.in_use = Some(Lock::shared(&points.lock_path())?);
        store::update(&points.record, |Created(created): &mut Created| {
            for path in needed.into_iter().filter(|path| !path.exists()) {
                fs::create_dir(path).cannot("create", path)?;
                if nix::unistd::geteuid().is_root() {
                    lchown(path, Some(fitted.user().uid), Some(fitted.user().gid))
                        .cannot("hand over", path)?;
                }
                created.insert(path.to_owned());
            }
            Ok(())
        })?;
        Ok(points)
    }

    fn lock_path(&self) -> PathBuf {
        self.record.with_extension("in-use")
    }

    /// Removing one would take the mount away from another sandbox, so the last to end does it.
    fn remove(&self) -> Result<()> {
        let Some(_alone) = Lock::try_exclusive(&self.lock_path())? else {
            return Ok(());
        };
        store::update(&self.record, |Created(created): &mut Created| {
            for path in std::mem::take(created)
                .iter()
                .rev()
                .filter(|path| resolved(path) == **path)
            {
                // One that the developer has filled meanwhile stays.
                let _ = fs::remove_dir(path);
            }
            Ok(())
        })
    }
}

impl Drop for MountPoints {
    fn drop(&mut self) {
        if self.in_use.take().is_some() {
            // What is left is empty, and on record for the next session.
            let _ = self.remove();
        }
    }
}
