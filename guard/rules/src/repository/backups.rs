//! What a patch or a stash holds of the working tree.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::query::{Answer, CannotTell, Repository};

/// Keeps a command line well below the kernel's limit.
const PATHS_PER_QUERY: usize = 200;

impl Repository<'_> {
    /// The paths whose present content results from applying the patch to the index.
    pub fn paths_held_by_patch(&self, patch: &Path) -> Answer<BTreeSet<String>> {
        let mut apply = self.at_top(self.git_without_drivers()?)?;
        apply.args([
            "apply",
            "--cached",
            "--check",
            "--numstat",
            "-z",
            "--unidiff-zero",
            "--whitespace=nowarn",
        ]);
        let listing = self.read(apply, &["--", &patch.to_string_lossy()])?;
        let paths = listing
            .split_terminator('\0')
            .filter_map(|entry| entry.splitn(3, '\t').nth(2));
        let results = resulting_blobs(patch).map_err(CannotTell::because)?;

        let top = self.top()?;
        let mut held = BTreeSet::new();
        let mut to_compare = Vec::new();
        for (path, result) in paths.zip(&results) {
            let is_file = top
                .join(path)
                .symlink_metadata()
                .is_ok_and(|file| file.is_file());
            match result {
                Some(blob) if is_file => to_compare.push((path, blob)),
                _ => _ = held.insert(path.to_owned()),
            }
        }
        for chunk in to_compare.chunks(PATHS_PER_QUERY) {
            let paths: Vec<&str> = chunk.iter().map(|&(path, _)| path).collect();
            let ask = |args: &[&str]| {
                self.read(
                    self.at_top(self.git_without_drivers()?)?,
                    &[args, &["--"], &paths].concat(),
                )
            };
            // Git may or may not have converted the line endings.
            let raw = ask(&["hash-object", "--no-filters"])?;
            let converted = ask(&["hash-object"])?;
            // The guard runs no filter, such as LFS, so it has to take the patch's word for those
            // files.
            let attributes = ask(&["check-attr", "-z", "filter"])?;
            let filters = attributes.split('\0').skip(2).step_by(3);
            for ((&(path, blob), (raw, converted)), filter) in chunk
                .iter()
                .zip(raw.lines().zip(converted.lines()))
                .zip(filters)
            {
                if raw.starts_with(blob)
                    || converted.starts_with(blob)
                    || !matches!(filter, "unspecified" | "unset")
                {
                    held.insert(path.to_owned());
                }
            }
        }
        Ok(held)
    }

    /// The tracked paths whose staged or unstaged changes the stash recorded.
    pub fn paths_in_stash(&self, id: &str) -> Answer<BTreeSet<String>> {
        let base = format!("{id}^1");
        let index = format!("{id}^2");
        Ok(self
            .paths_changed(&base, id)?
            .into_iter()
            .chain(self.paths_changed(&base, &index)?)
            .collect())
    }

    /// Whether the working tree again has what the stash held beyond the index. Where a formatter
    /// has since changed the lines around an edit, it is enough that the file has unstaged edits.
    pub fn unstaged_edits_are_back(&self, id: &str) -> Answer<bool> {
        let index = format!("{id}^2");
        let top = self.top()?;
        let edited = self.edited_files()?;
        let all_edited = self
            .paths_changed(&index, id)?
            .iter()
            .all(|path| edited.contains(&top.join(path)));
        Ok((all_edited || self.working_tree_holds(&[&index, id])?)
            && self.untracked_files_are_back(id)?)
    }

    /// The file that holds an object until it is packed.
    pub fn loose_object_file(&self, id: &str) -> Answer<PathBuf> {
        let (directory, name) = id.split_at_checked(2).unwrap_or_default();
        Ok(self
            .common_directory()?
            .join("objects")
            .join(directory)
            .join(name))
    }

    /// The paths to which `to` gives other content than `from` has.
    pub fn paths_changed(&self, from: &str, to: &str) -> Answer<Vec<String>> {
        let args = [
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--diff-filter=d",
            "--ignore-submodules",
            from,
            to,
            "--",
        ];
        Ok(self
            .read(self.at_top(self.git()?)?, &args)?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }
}

/// For each file of a patch, the start of the id of its new content. A change of mode alone has
/// none.
fn resulting_blobs(patch: &Path) -> io::Result<Vec<Option<String>>> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(patch)?;
    let mut blobs = Vec::new();
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        if line.starts_with(b"diff --git ") {
            blobs.push(None);
        } else if let Some((ids, blob)) = line.strip_prefix(b"index ").zip(blobs.last_mut()) {
            *blob = String::from_utf8_lossy(ids)
                .split([' ', '.'])
                .nth(2)
                .map(str::to_owned);
        }
    }
    Ok(blobs)
}
