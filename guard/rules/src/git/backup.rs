//! The backups that hook runners make before they put unstaged edits aside.
//!
//! A runner saves the edits in a patch or a stash, takes them out of the working tree, runs the
//! hooks and puts them back. If that fails, it discards what the hooks wrote and tries again. No
//! program is trusted for its name: a backup counts only if it was written after the program began
//! to make one.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use scc_protocol::policy::{PatchLocation, hook_runners};
use scc_shell::Word;

use super::call::Call;
use crate::context::Issuer;
use crate::options::Grammar;
use crate::repository::Answer;

/// A file's times come from a coarse clock, which can lag behind the one that the gate reads.
const CLOCK_LAG: Duration = Duration::from_millis(20);

struct Backup {
    holder: Holder,
    written: SystemTime,
}

#[derive(PartialEq, Eq)]
enum Holder {
    Patch(PathBuf),
    /// It is identified by its commit id.
    Stash(String),
}

/// Whether this subcommand is one with which a runner makes its backup.
pub fn makes_backup(name: &str, args: &[Word]) -> bool {
    match name {
        "diff" | "diff-index" | "diff-files" => Grammar("binary").parse(args).has("binary"),
        "stash" => args.first().and_then(Word::known).is_none_or(|action| {
            action.starts_with('-') || matches!(action, "create" | "push" | "save" | "store")
        }),
        _ => false,
    }
}

/// Leaves out the paths that the calling program can bring back from its backup, and those that its
/// hooks have written since.
pub fn not_backed_up(call: Call, mut paths: Vec<String>) -> Answer<Vec<String>> {
    if paths.is_empty() {
        return Ok(paths);
    }
    for backup in own_backups(call)? {
        let held = match &backup.holder {
            Holder::Stash(id) => call.repository.paths_in_stash(id)?,
            // A patch that git cannot read holds nothing, but another backup may.
            Holder::Patch(patch) => match call.repository.paths_held_by_patch(patch) {
                Ok(held) => held,
                Err(_) => continue,
            },
        };
        let top = call.repository.top()?;
        paths.retain(|path| {
            !held.contains(path) && !has_changed_since(&top.join(path), backup.written)
        });
    }
    Ok(paths)
}

/// Whether the stash is the calling program's backup, and the edits that it put aside are back.
pub fn has_served(call: Call, stash: &str) -> Answer<bool> {
    let is_own = own_backups(call)?
        .iter()
        .any(|backup| backup.holder == Holder::Stash(stash.to_owned()));
    Ok(is_own && call.repository.unstaged_edits_are_back(stash)?)
}

fn own_backups(call: Call) -> Answer<Vec<Backup>> {
    let Issuer::Program {
        backup_started: Some(started),
    } = call.issuer
    else {
        return Ok(Vec::new());
    };
    let mut files = Vec::new();
    for (id, message) in call.repository.stash_entries()? {
        if hook_runners()
            .iter()
            .flat_map(|runner| &runner.stash)
            .any(|stash| stash.matches(&message))
        {
            // A commit's own date is whatever the environment says, and counts only whole seconds.
            files.push((call.repository.loose_object_file(&id)?, Holder::Stash(id)));
        }
    }
    for location in hook_runners().iter().flat_map(|runner| &runner.patches) {
        files.extend(
            patches_at(call, location)?
                .into_iter()
                .map(|patch| (patch.clone(), Holder::Patch(patch))),
        );
    }

    let made_in_this_run = |(file, holder): (PathBuf, Holder)| {
        let written = fs::metadata(file)
            .ok()
            .filter(|file| file.is_file())?
            .modified()
            .ok()?;
        (written + CLOCK_LAG >= started).then_some(Backup { holder, written })
    };
    Ok(files.into_iter().filter_map(made_in_this_run).collect())
}

fn patches_at(call: Call, location: &PatchLocation) -> Answer<Vec<PathBuf>> {
    let repository = call.repository;
    let base = match location.variable.as_str() {
        "GIT_DIR" => Some(repository.git_directory()?),
        "GIT_COMMON_DIR" => Some(repository.common_directory()?),
        name => repository
            .variable(name)?
            .map(|value| repository.directory().join(value)),
    };
    let entries = base.and_then(|base| fs::read_dir(base.join(&location.directory)).ok());
    let patches = entries.into_iter().flatten().flatten();
    Ok(patches
        .filter(|it| location.name.matches(&it.file_name().to_string_lossy()))
        .map(|it| it.path())
        .collect())
}

/// This goes by the change time, since a program can set the modification time.
fn has_changed_since(path: &Path, time: SystemTime) -> bool {
    path.symlink_metadata().is_ok_and(|file| {
        let since_epoch = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
        SystemTime::UNIX_EPOCH + since_epoch > time
    })
}
