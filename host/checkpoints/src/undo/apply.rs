//! Carries out a plan. Each step is atomic, so an interrupted undo is finished by running it again.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Result};
use scc_base::folder::{Folder, Shape, open_under};

use crate::format::copy_content;
use crate::objects::Reader;
use crate::plan::Plan;
use crate::snapshot::{Change, Entry, Node, Skip, Snapshot};

/// `saved` is the checkpoint that was just taken: nothing that differs from it is overwritten.
/// Returns where things that were in the way, but not saved, have been moved.
pub fn apply(plan: &Plan, saved: &Snapshot, reader: &mut Reader) -> Result<Vec<PathBuf>> {
    let mut restorer = Restorer {
        saved,
        roots: saved.layout.roots(),
        open: None,
        set_aside: Vec::new(),
    };
    let is_directory = |step: &&Change| matches!(step.after, Some(Entry::Directory { .. }));

    for step in plan.steps.iter().rev() {
        restorer.clear(step).cannot("remove", &step.path)?;
    }
    for step in plan.steps.iter().filter(is_directory) {
        restorer
            .make_directory(&step.path)
            .cannot("create", &step.path)?;
    }
    // Other worktrees may be in use, and must never see a ref before its objects.
    let (objects, rest): (Vec<_>, Vec<_>) =
        plan.steps.iter().partition(|step| step.is_git_object());
    for step in objects.into_iter().chain(rest) {
        restorer.write(step, reader).cannot("restore", &step.path)?;
    }
    for (path, bytes) in &plan.merged {
        restorer.write_merged(path, bytes).cannot("restore", path)?;
    }
    restorer.open = None;
    for step in plan.steps.iter().rev() {
        if let Some(Entry::Directory { mode }) = step.after {
            open_under(&restorer.roots, &step.path)
                .and_then(|folder| folder.set_mode(mode))
                .cannot("restore", &step.path)?;
        }
    }
    Ok(restorer.set_aside)
}

struct Restorer<'a> {
    saved: &'a Snapshot,
    roots: Vec<PathBuf>,
    /// The directory of the last step, which is most often that of the next.
    open: Option<(PathBuf, Folder)>,
    set_aside: Vec<PathBuf>,
}

impl Restorer<'_> {
    fn beside<'p>(&mut self, path: &'p Path) -> io::Result<(&Folder, &'p OsStr)> {
        let directory = path.parent().unwrap_or(path);
        let name = path.file_name().unwrap_or_default();
        self.open.take_if(|(open, _)| open != directory);
        let (_, folder) = match &mut self.open {
            Some(open) => open,
            closed => closed.insert((
                directory.to_owned(),
                open_under(&self.roots, directory)?.writable()?,
            )),
        };
        Ok((folder, name))
    }

    /// Like [`Restorer::beside`], but fails if the path holds something that the checkpoint does
    /// not.
    fn beside_saved<'p>(&mut self, path: &'p Path) -> io::Result<(&Folder, &'p OsStr)> {
        let saved = self.saved.get(path);
        let (folder, name) = self.beside(path)?;
        let is_saved = folder.status(name)?.is_none_or(|found| match saved {
            // Removing one hard link changes the others' status time, so that is not compared.
            Some(Node::File {
                seen: Some(seen), ..
            }) => {
                (seen.stamp.inode, seen.stamp.size, seen.stamp.modified)
                    == (found.stamp.inode, found.stamp.size, found.stamp.modified)
            }
            _ => matches!(found.shape, Shape::Symlink | Shape::Special),
        });
        if is_saved {
            Ok((folder, name))
        } else {
            Err(io::Error::other("it changed while the undo was running"))
        }
    }

    /// Removes a path that the checkpoint lacks, or has as another kind of file.
    fn clear(&mut self, step: &Change) -> io::Result<()> {
        let wants_directory = matches!(step.after, Some(Entry::Directory { .. }));
        let is_free = match step.before {
            None => true,
            Some(Entry::Directory { .. }) if wants_directory => true,
            Some(Entry::Directory { .. }) => {
                let (folder, name) = self.beside(&step.path)?;
                folder.remove_if_empty(name)?
            }
            Some(Entry::Skipped(skip)) if skip != Skip::Special => false,
            Some(_) if wants_directory || step.after.is_none() => {
                let (folder, name) = self.beside_saved(&step.path)?;
                folder.remove(name).map(|()| true)?
            }
            Some(_) => true,
        };
        if !is_free && step.after.is_some() {
            let (folder, name) = self.beside(&step.path)?;
            let aside = folder.set_aside(name, "before-undo")?;
            self.set_aside.push(step.path.with_file_name(aside));
        }
        Ok(())
    }

    fn make_directory(&mut self, path: &Path) -> io::Result<()> {
        if self.roots.iter().any(|root| root == path) {
            return std::fs::create_dir_all(path);
        }
        let (folder, name) = self.beside(path)?;
        folder.make_directory(name)
    }

    fn write(&mut self, step: &Change, reader: &mut Reader) -> io::Result<()> {
        match step.after {
            Some(Entry::File { mode, content }) => {
                let (folder, name) = self.beside_saved(&step.path)?;
                folder.put_file(name, mode, |file| copy_content(content, reader, file))
            }
            Some(Entry::Symlink(target)) => {
                let (folder, name) = self.beside_saved(&step.path)?;
                folder.put_symlink(name, OsStr::from_bytes(&reader.get(target)?))
            }
            _ => Ok(()),
        }
    }

    fn write_merged(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mode = if let Some(Node::File { mode, .. }) = self.saved.get(path) {
            *mode
        } else {
            0o644
        };
        let (folder, name) = self.beside_saved(path)?;
        folder.put_file(name, mode, |file| file.write_all(bytes))
    }
}
