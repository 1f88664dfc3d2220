//! Which uncommitted changes a command would destroy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use scc_protocol::generated::{is_build_directory, is_generated_directory};

use super::query::{Answer, Repository};
use crate::places::{has_repository, is_git_directory};

/// With more changed files than this, no search is made for copies of them.
const MAX_FILES_SOUGHT: usize = 200;
/// How far back a copy of a changed file is sought.
const RECENT_COMMITS: &str = "--max-count=300";

/// What a command puts in place of working-tree files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source<'a> {
    Index,
    Tree(&'a str),
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Discard<'a> {
    /// An empty list means the whole working tree.
    pub pathspecs: &'a [String],
    pub source: Source<'a>,
    /// Whether the index is overwritten as well.
    pub staged_too: bool,
    /// Whether files that the source lacks are left alone.
    pub overlay: bool,
    /// Whether to count on every file having been staged by then.
    pub all_staged: bool,
    /// Whether to count on every edit to a tracked file having been saved by then.
    pub edits_saved: bool,
}

impl<'a> Discard<'a> {
    /// Makes the index and the working tree match the source.
    pub fn everything(source: Source<'a>) -> Self {
        Self {
            pathspecs: &[],
            source,
            staged_too: source != Source::Index,
            overlay: false,
            all_staged: false,
            edits_saved: false,
        }
    }
}

/// Content of one path that `HEAD` does not have.
#[derive(Default)]
struct Change {
    staged_blob: Option<String>,
    in_working_tree: bool,
}

impl Change {
    const IN_WORKING_TREE: Self = Self {
        staged_blob: None,
        in_working_tree: true,
    };
}

#[derive(Default)]
struct Status {
    /// By path from the top of the working tree. Conflicted paths are left out.
    changes: BTreeMap<String, Change>,
    untracked: Vec<String>,
    has_conflicts: bool,
}

impl Repository<'_> {
    /// The paths whose content would then exist nowhere.
    pub fn lost_by(&self, discard: Discard) -> Answer<Vec<String>> {
        let pathspecs: Vec<&str> = discard.pathspecs.iter().map(String::as_str).collect();
        let Status {
            mut changes,
            untracked,
            has_conflicts,
        } = self.status(&pathspecs, discard.all_staged)?;
        let mut in_working_tree = untracked;
        if discard.edits_saved {
            changes.clear();
        }

        if let Source::Tree(tree) = discard.source {
            let args = [
                &[
                    "diff-index",
                    "--cached",
                    "--name-status",
                    "--no-renames",
                    "-z",
                    tree,
                    "--",
                ],
                &pathspecs[..],
            ];
            let listing = self.read(self.git()?, &args.concat())?;
            let mut fields = listing.split('\0');
            while let Some((status, path)) = fields.next().zip(fields.next()) {
                match status {
                    // Only the source has it, so it replaces any untracked or ignored file of that
                    // name.
                    "D" => in_working_tree.push(path.to_owned()),
                    "A" if discard.overlay => _ = changes.remove(path),
                    _ => {}
                }
            }
        }
        // What a merge has staged, it can stage again.
        let has_staged = changes.values().any(|change| change.staged_blob.is_some());
        if !discard.staged_too || has_staged && (has_conflicts || self.is_mid_operation()?) {
            changes.retain(|_, change| change.in_working_tree);
            changes
                .values_mut()
                .for_each(|change| change.staged_blob = None);
        }
        for path in in_working_tree {
            changes.entry(path).or_default().in_working_tree = true;
        }

        Ok([
            self.without_copies(changes)?,
            self.without_copies(self.unwatched_files(&pathspecs)?)?,
        ]
        .concat())
    }

    /// What `git clean` would delete with these options and paths, but for ignored build output.
    pub fn lost_by_clean(&self, options: &[String], pathspecs: &[String]) -> Answer<Vec<String>> {
        let mut git = self.git()?;
        git.args(["-c", "core.quotePath=false", "clean", "--dry-run"])
            .args(options)
            .arg("--")
            .args(pathspecs);
        let mut lost = Vec::new();
        for path in self
            .read(git, &[])?
            .lines()
            .filter_map(|line| line.strip_prefix("Would remove "))
        {
            let directory = Path::new(path.rsplit_once('/').map_or("", |(directory, _)| directory));
            let is_empty = self
                .directory()
                .join(path)
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_none());
            if !(is_empty
                || directory.iter().any(is_build_directory) && self.is_ignored(path.as_ref())?)
            {
                lost.push(path.to_owned());
            }
        }
        Ok(lost)
    }

    /// The staged paths that `reset --merge` would discard. In a merge that is how to abort.
    pub fn lost_by_merge_reset(&self, all_staged: bool) -> Answer<Vec<String>> {
        let Status {
            mut changes,
            untracked,
            has_conflicts,
        } = self.status(&[], all_staged)?;
        if has_conflicts || self.is_mid_operation()? {
            return Ok(Vec::new());
        }
        if !all_staged {
            changes.retain(|_, change| change.staged_blob.is_some());
        }
        Ok([self.without_copies(changes)?, untracked].concat())
    }

    /// The tracked files with edits that only the working tree has.
    pub fn edited_files(&self) -> Answer<Vec<PathBuf>> {
        let top = self.top()?;
        let changes = self.status(&[], false)?.changes;
        Ok(changes
            .into_iter()
            .filter(|(_, change)| change.in_working_tree)
            .map(|(path, _)| top.join(path))
            .collect())
    }

    /// Changed and untracked paths: what deleting the working tree would lose.
    pub fn unsaved_files(&self) -> Answer<Vec<String>> {
        let Status {
            mut changes,
            mut untracked,
            ..
        } = self.status(&[], true)?;
        changes.extend(self.unwatched_files(&[])?);
        untracked.retain(|path| !lies_in_generated_directory(path));
        Ok([self.without_copies(changes)?, untracked].concat())
    }

    /// Whether git could not bring this file back.
    pub fn is_unsaved(&self, file: &Path) -> Answer<bool> {
        let Ok(relative) = file.strip_prefix(self.top()?) else {
            return Ok(true);
        };
        Ok(!self
            .without_copies(
                [(
                    relative.to_string_lossy().into_owned(),
                    Change::IN_WORKING_TREE,
                )]
                .into(),
            )?
            .is_empty())
    }

    pub fn is_ignored(&self, file: &Path) -> Answer<bool> {
        Ok(self
            .look_up(&["check-ignore", "--", &file.to_string_lossy()])?
            .is_some())
    }

    /// The ignored files, with content of their own, that lie where `tip` adds a file to `base`.
    pub fn ignored_files_added(&self, base: &str, tip: &str) -> Answer<Vec<String>> {
        let added = self.read(
            self.git()?,
            &[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--diff-filter=A",
                base,
                tip,
                "--",
            ],
        )?;
        if added.is_empty() {
            return Ok(Vec::new());
        }
        let top = self.top()?;
        let is_in_the_way =
            |path: &&str| !lies_in_generated_directory(path) && top.join(path).is_file();
        let in_the_way: Vec<&str> = added.split_terminator('\0').filter(is_in_the_way).collect();

        let mut ignored = BTreeMap::new();
        for paths in in_the_way.chunks(MAX_FILES_SOUGHT) {
            let listing = self.read_about(
                &[
                    "ls-files",
                    "-z",
                    "--others",
                    "--ignored",
                    "--exclude-standard",
                ],
                paths,
            )?;
            ignored.extend(
                listing
                    .split_terminator('\0')
                    .map(|path| (path.to_owned(), Change::IN_WORKING_TREE)),
            );
        }
        self.without_copies(ignored)
    }

    /// The bare repositories among `pathspecs`, whether they are ignored or merely untracked.
    pub fn untracked_bare_repositories(&self, pathspecs: &[String]) -> Answer<Vec<PathBuf>> {
        let top = self.top()?;
        let listing = self.list_files(
            "--others",
            &pathspecs.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
        let with_head = listing
            .split('\0')
            .filter_map(|path| path.strip_suffix("/HEAD"));
        Ok(with_head
            .map(|path| top.join(path))
            .filter(|path| is_git_directory(path))
            .collect())
    }

    /// The ignored files outside build directories, and with `unignored_too` all other untracked
    /// ones.
    pub fn untracked_work(&self, unignored_too: bool) -> Answer<Vec<String>> {
        let ignored = [
            "--ignored",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        ];
        let selection: &[&str] = if unignored_too { &[] } else { &ignored };
        let listing =
            self.read_about(&[&["ls-files", "-z", "--others"], selection].concat(), &[])?;
        // A whole directory is listed with a final slash.
        let is_work = |path: &&str| !lies_in_generated_directory(&format!("{path}_"));
        Ok(listing
            .split_terminator('\0')
            .filter(is_work)
            .map(str::to_owned)
            .collect())
    }

    /// `directory` starts at the top of the working tree.
    pub fn has_tracked_files(&self, directory: &str) -> Answer<bool> {
        Ok(!self.read_about(&["ls-files"], &[directory])?.is_empty())
    }

    /// The paths among `pathspecs` that some stash changes. A loop can pop them all.
    pub fn stashed_files(&self, pathspecs: &[String]) -> Answer<Vec<String>> {
        for (stash, _) in &self.stashes()? {
            let base = format!("{stash}^1");
            let files = self.files_that_differ(&base, stash, pathspecs)?;
            if !files.is_empty() {
                return Ok(files);
            }
        }
        Ok(Vec::new())
    }

    pub fn files_that_differ(
        &self,
        from: &str,
        to: &str,
        pathspecs: &[String],
    ) -> Answer<Vec<String>> {
        let mut args = vec!["diff-tree", "-r", "--name-only", from, to, "--"];
        args.extend(pathspecs.iter().map(String::as_str));
        self.lines(&args)
    }

    /// The checked-out submodules among `pathspecs`.
    pub fn submodules(&self, pathspecs: &[String]) -> Answer<Vec<PathBuf>> {
        let top = self.top()?;
        if !top.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let listing = self.list_files(
            "--stage",
            &pathspecs.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
        let links = listing
            .split('\0')
            .filter(|entry| entry.starts_with("160000 "))
            .filter_map(|it| it.split_once('\t'));
        Ok(links
            .map(|(_, path)| top.join(path))
            .filter(|path| has_repository(path))
            .collect())
    }

    fn status(&self, pathspecs: &[&str], with_untracked: bool) -> Answer<Status> {
        let untracked = if with_untracked {
            "--untracked-files=all"
        } else {
            "--untracked-files=no"
        };
        let args = [
            "status",
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "--ignore-submodules=all",
            untracked,
            "--",
        ];
        let listing = self.read(self.git_without_drivers()?, &[&args, pathspecs].concat())?;

        let mut status = Status::default();
        for entry in listing.split('\0') {
            status.has_conflicts |= entry.starts_with("u ");
            status
                .untracked
                .extend(entry.strip_prefix("? ").map(str::to_owned));
            if let ["1", sides, _, _, _, _, _, staged_blob, path] =
                entry.splitn(9, ' ').collect::<Vec<_>>()[..]
            {
                let has_content = ['A', 'M', 'T'];
                let staged_blob = sides
                    .starts_with(has_content)
                    .then(|| staged_blob.to_owned());
                let in_working_tree = sides.ends_with(has_content);
                if staged_blob.is_some() || in_working_tree {
                    status.changes.insert(
                        path.to_owned(),
                        Change {
                            staged_blob,
                            in_working_tree,
                        },
                    );
                }
            }
        }
        Ok(status)
    }

    /// Files marked assume-unchanged, whose edits `status` does not report.
    fn unwatched_files(&self, pathspecs: &[&str]) -> Answer<BTreeMap<String, Change>> {
        let listing = self.list_files("-v", pathspecs)?;
        let paths = listing
            .split('\0')
            .filter_map(|entry| entry.strip_prefix("h "));
        Ok(paths
            .map(|path| (path.to_owned(), Change::IN_WORKING_TREE))
            .collect())
    }

    fn list_files(&self, option: &str, pathspecs: &[&str]) -> Answer<String> {
        let git = if pathspecs.is_empty() {
            self.at_top(self.git()?)?
        } else {
            self.git()?
        };
        self.read(
            git,
            &[&["ls-files", "--full-name", "-z", option, "--"], pathspecs].concat(),
        )
    }

    /// Runs a command on exactly these paths, which start at the top of the working tree.
    fn read_about(&self, args: &[&str], paths: &[&str]) -> Answer<String> {
        let mut git = self.at_top(self.git()?)?;
        git.env("GIT_LITERAL_PATHSPECS", "1")
            .env_remove("GIT_ICASE_PATHSPECS");
        self.read(git, &[args, &["--"], paths].concat())
    }

    /// Leaves out the changes whose content a recent commit or the newest stash has at that path.
    fn without_copies(&self, mut changes: BTreeMap<String, Change>) -> Answer<Vec<String>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let top = self.top()?;
        for (path, change) in &mut changes {
            change.in_working_tree &= top
                .join(path)
                .symlink_metadata()
                .is_ok_and(|file| file.len() > 0);
        }
        changes.retain(|_, change| change.in_working_tree || change.staged_blob.is_some());
        if changes.is_empty() || changes.len() > MAX_FILES_SOUGHT {
            return Ok(changes.into_keys().collect());
        }

        let paths: Vec<&str> = changes.keys().map(String::as_str).collect();
        let recent = self.read_about(
            &[
                "rev-list",
                "--objects",
                "--all",
                "--full-history",
                "--sparse",
                RECENT_COMMITS,
            ],
            &paths,
        )?;
        let saved: BTreeSet<&str> = recent
            .lines()
            .filter_map(|line| line.split(' ').next())
            .collect();

        let is_regular = |path: &&str| {
            top.join(path)
                .symlink_metadata()
                .is_ok_and(|file| file.is_file())
        };
        let files: Vec<&str> = paths.iter().copied().filter(is_regular).collect();
        let hashes = self.read_about(&["hash-object", "--no-filters"], &files)?;
        let blobs: BTreeMap<&str, &str> = files.into_iter().zip(hashes.lines()).collect();

        let has_copy = |path: &str, change: &Change| {
            change
                .staged_blob
                .as_ref()
                .is_none_or(|blob| saved.contains(blob.as_str()))
                && (!change.in_working_tree
                    || blobs.get(path).is_some_and(|blob| saved.contains(blob)))
        };
        Ok(changes
            .iter()
            .filter(|(path, change)| !has_copy(path, change))
            .map(|(path, _)| path.clone())
            .collect())
    }
}

fn lies_in_generated_directory(path: &str) -> bool {
    Path::new(path)
        .parent()
        .is_some_and(|parent| parent.iter().any(is_generated_directory))
}
