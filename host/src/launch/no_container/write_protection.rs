//! Keeps a process tree from writing to some directories, with Landlock.
//!
//! Landlock can only grant access, and a grant covers everything below its path. So this grants
//! every sibling of each directory on the path from `/` to a protected one. As a result, nothing
//! can be created directly in the directories on that path.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, RulesetStatus, path_beneath_rules,
};
use scc_base::error::{Error, Kind, Result};
use scc_base::output;
use scc_base::workspace::resolved;

/// The oldest usable version of Landlock. Under an older one, no file could be moved from one
/// directory to another.
const MIN_ABI: ABI = ABI::V2;
/// This version also controls truncation.
const PREFERRED_ABI: ABI = ABI::V3;

pub struct WriteProtection {
    protected: Vec<PathBuf>,
    on_the_way: BTreeSet<PathBuf>,
}

impl WriteProtection {
    pub fn of(directories: &[PathBuf]) -> Self {
        // A link on the way must not be replaced, so the directories around both its ends count.
        let steps = directories
            .iter()
            .flat_map(|directory| directory.ancestors())
            .map(resolved);
        let protected: Vec<_> = directories
            .iter()
            .map(|directory| resolved(directory))
            .collect();
        let above = |step: PathBuf| step.ancestors().map(Path::to_owned).collect::<Vec<_>>();
        let is_open = |step: &PathBuf| {
            !protected
                .iter()
                .any(|directory| step.starts_with(directory))
        };
        Self {
            on_the_way: steps.flat_map(above).filter(is_open).collect(),
            protected,
        }
    }

    pub fn takes_new_entries(&self, directory: &Path) -> bool {
        !self.on_the_way.contains(&resolved(directory))
    }

    /// Binds the calling thread and all that it starts. Tells the user what the kernel cannot do,
    /// and fails if a kernel that has Landlock does not apply it.
    pub fn apply_to_this_thread(&self) -> Result<()> {
        let least = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        // This asks the kernel for its version of Landlock, and nothing else.
        let Ok(supported) = least.handle_access(AccessFs::from_write(MIN_ABI)) else {
            output::warn(
                "scc's config, audit log and checkpoints are not write-protected: that needs Landlock, from Linux 5.19",
            );
            return Ok(());
        };
        let failure = |cause: &dyn Display| {
            Error::new(
                Kind::Prerequisite,
                "cannot write-protect scc's config, audit log and checkpoints",
            )
            .cause(cause)
            .hint("start scc outside whatever restricts it, or use a sandbox")
        };
        let status = self
            .rules(supported)
            .and_then(RulesetCreated::restrict_self)
            .map_err(|error| failure(&error))?;
        match status.ruleset {
            RulesetStatus::FullyEnforced => {}
            RulesetStatus::PartiallyEnforced => output::warn(
                "this kernel's Landlock cannot stop the agent from truncating scc's config, audit log and checkpoints",
            ),
            RulesetStatus::NotEnforced => {
                return Err(failure(&"the kernel did not enforce the rules"));
            }
        }
        Ok(())
    }

    fn rules(&self, ruleset: Ruleset) -> std::result::Result<RulesetCreated, RulesetError> {
        let entries = self
            .on_the_way
            .iter()
            .filter_map(|directory| fs::read_dir(directory).ok())
            .flatten()
            .flatten();
        // Whatever a link leads to has a rule under its own name.
        let beside = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        let granted = beside
            .map(|entry| entry.path())
            .filter(|path| !self.on_the_way.contains(path) && !self.protected.contains(path));
        ruleset
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_write(PREFERRED_ABI))?
            .create()?
            .add_rules(path_beneath_rules(
                granted,
                AccessFs::from_write(PREFERRED_ABI),
            ))
    }
}
