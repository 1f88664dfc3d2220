//! Paths in the workspace that a sandbox may not read.
//!
//! A mask is a mount, so it belongs to one file and not to a name. The directories above it are
//! mounts too, which keeps an agent from renaming them. A file that takes the name later has no
//! mask, and none can be added to a running container, so [`Masks::watch`] ends the session.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use scc_base::checkout::{Checkout, registered_tree, registrations};
use scc_base::error::{Error, Kind, Result};
use scc_base::git::Git;
use scc_base::output;
use scc_base::store::{self, IfCorrupt, Paths, Stored};
use scc_config::EffectiveConfig;
use scc_config::format::{Pattern, WorkspacePath};
use scc_sandbox::Mount;
use serde::{Deserialize, Serialize};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const WILDCARDS: [char; 3] = ['*', '?', '['];
/// How git names the index, in place of a commit.
const INDEX: &str = "";

#[derive(Clone, Debug, Default)]
pub struct Masks {
    workspace: PathBuf,
    /// Where git lists the workspace's other worktrees.
    repository: Option<PathBuf>,
    /// Each entry of `masked_paths`, and the files that it has led to.
    targets: Targets,
    /// Directories whose content on the host is out of sight anyway.
    private: Vec<PathBuf>,
    masked: BTreeMap<PathBuf, Identity>,
    /// Files that hold just what git does, and when they last changed. A mask would hide nothing,
    /// and the agent would commit them as emptied.
    public: BTreeMap<PathBuf, Change>,
}

/// Stored, so that an agent cannot uncover a file by pointing the link to it elsewhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Targets(BTreeMap<WorkspacePath, BTreeSet<PathBuf>>);

impl Stored for Targets {
    const VERSION: u32 = 1;
    const IF_CORRUPT: IfCorrupt = IfCorrupt::Refuse {
        until: "no agent has changed a link among the masked paths",
    };
}

/// Identifies a file. An inode's number can be reused, so its creation time counts too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Identity {
    inode: u64,
    born: Option<SystemTime>,
    is_directory: bool,
}

type Change = (i64, i64);

impl Masks {
    pub(super) fn find(
        paths: &Paths,
        config: &EffectiveConfig,
        private: &[PathBuf],
    ) -> Result<Self> {
        let workspace = &config.workspace;
        let entries = &config.environment.masked_paths;
        let mut masks = Self {
            workspace: workspace.clone(),
            private: private.to_owned(),
            ..Self::default()
        };
        if entries.is_empty() {
            return Ok(masks);
        }
        masks.repository = Checkout::at(workspace).map(|checkout| checkout.common_dir);
        let trees = masks.trees();
        let Targets(mut earlier) = store::load(&record_path(paths, workspace))?.unwrap_or_default();
        for entry in entries {
            require_plain_directories(entry)?;
            let mut targets = earlier.remove(entry).unwrap_or_default();
            targets.extend(trees.iter().flat_map(|tree| masks.matches(tree, entry)));
            targets.retain(|target| target.exists());
            masks.targets.0.insert(entry.clone(), targets);
        }
        for (path, metadata) in masks.present() {
            if is_in_git(&path, &metadata, INDEX) {
                output::warn(format!(
                    "`{}` is not masked, since git holds the same content",
                    masks.shown(&path)
                ));
                masks.public.insert(path, change(&metadata));
            } else {
                masks.require_maskable(&path, &metadata)?;
                masks.masked.insert(path, identity(&metadata));
            }
        }
        Ok(masks)
    }

    /// Call it before an agent gets the chance to change the links.
    pub fn remember(&self, paths: &Paths) -> Result<()> {
        if self.targets.0.is_empty() {
            Ok(())
        } else {
            store::save(&record_path(paths, &self.workspace), &self.targets)
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.masked.keys().map(PathBuf::as_path)
    }

    /// The workspace, and the worktrees inside it, which tend to get copies of its masked files.
    pub(super) fn trees(&self) -> Vec<PathBuf> {
        let linked = self
            .repository
            .iter()
            .flat_map(|repository| registrations(repository));
        let nested = linked.filter_map(|git_dir| self.resolved(&registered_tree(&git_dir)?));
        nested
            .filter(|tree| *tree != self.workspace)
            .chain([self.workspace.clone()])
            .collect()
    }

    pub(super) fn mounts(&self) -> Vec<Mount> {
        let above = self.paths().flat_map(|path| {
            path.ancestors()
                .skip(1)
                .take_while(|it| *it != self.workspace)
        });
        let pinned = above
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(Mount::writable);
        let masks = self.masked.iter().map(|(path, it)| Mount::Mask {
            path: path.clone(),
            directory: it.is_directory,
        });
        pinned.chain(masks).collect()
    }

    /// Fails if the sandbox can read something that should be masked.
    pub fn verify(&mut self) -> Result<()> {
        let mut pending = self.present();
        while let Some((path, metadata)) = pending.pop() {
            // A copy that the sandbox makes of a masked file is empty.
            if (metadata.is_file() && metadata.len() == 0)
                || self.masked.get(&path) == Some(&identity(&metadata))
                || self.public.get(&path) == Some(&change(&metadata))
            {
                continue;
            }
            // Git makes the directory anew in each worktree if it tracks a file there.
            if let Some(Ok(entries)) = metadata.is_dir().then(|| fs::read_dir(&path)) {
                pending.extend(
                    entries
                        .flatten()
                        .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))),
                );
                continue;
            }
            // A new worktree has its files before it has an index.
            if ![INDEX, "HEAD"]
                .iter()
                .any(|revision| is_in_git(&path, &metadata, revision))
            {
                let message = format!(
                    "the sandbox was ended, because `{}` has no mask",
                    self.shown(&path)
                );
                return Err(Error::new(Kind::Governance, message)
                    .cause("it was created or replaced after the launch, and a running sandbox cannot get a new mask")
                    .hint("start again, with `--resume` to continue a conversation"));
            }
            self.public.insert(path, change(&metadata));
        }
        Ok(())
    }

    /// Returns as soon as [`Masks::verify`] fails.
    pub async fn watch(mut self) -> Error {
        while !self.targets.0.is_empty() {
            tokio::time::sleep(WATCH_INTERVAL).await;
            if let Err(exposure) = self.verify() {
                return exposure;
            }
        }
        std::future::pending().await
    }

    /// What the entries name now or did earlier, unless it is inside something hidden.
    fn present(&self) -> Vec<(PathBuf, Metadata)> {
        let trees = self.trees();
        let named = self.targets.0.iter().flat_map(|(entry, earlier)| {
            let now = trees.iter().flat_map(|tree| self.matches(tree, entry));
            now.chain(earlier.iter().filter_map(|path| self.resolved(path)))
        });
        let named: BTreeSet<PathBuf> = named.collect();
        let is_hidden = |path: &Path| {
            self.private.iter().any(|it| path.starts_with(it))
                || path.ancestors().skip(1).any(|it| named.contains(it))
        };
        let exposed = named.iter().filter(|path| !is_hidden(path));
        exposed
            .filter_map(|path| Some((path.clone(), path.metadata().ok()?)))
            .collect()
    }

    fn matches(&self, tree: &Path, entry: &WorkspacePath) -> Vec<PathBuf> {
        let path = tree.join(entry.plain());
        let last = entry.parts().last().unwrap_or_default();
        let mut candidates = vec![path.clone()];
        if last.contains(WILDCARDS)
            && let Some(directory) = path.parent()
        {
            let pattern = Pattern::from(last.to_owned());
            let siblings = fs::read_dir(directory).into_iter().flatten().flatten();
            let matching = siblings.filter(|it| {
                it.file_name() != ".git" && pattern.matches(&it.file_name().to_string_lossy())
            });
            candidates.extend(matching.map(|it| it.path()));
        }
        candidates
            .iter()
            .filter_map(|path| self.resolved(path))
            .collect()
    }

    /// A link that leaves the workspace leads nowhere in a sandbox.
    fn resolved(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize()
            .ok()
            .filter(|target| target.starts_with(&self.workspace))
    }

    fn require_maskable(&self, path: &Path, metadata: &Metadata) -> Result<()> {
        let shown = self.shown(path);
        let (cause, hint) = if WorkspacePath::try_from(shown.clone()).is_err()
            || path.to_str().is_none()
        {
            (
                "a masked path leads there, and it is the workspace, part of `.git` or not plain text",
                "remove the link, or rename the file",
            )
        } else if !metadata.is_dir() && metadata.nlink() > 1 {
            (
                "it has another name, a hard link, under which it could be read",
                "replace it with a copy, and remove the other name",
            )
        } else {
            return Ok(());
        };
        Err(
            Error::new(Kind::Validation, format!("cannot mask `./{shown}`"))
                .cause(cause)
                .hint(hint),
        )
    }

    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.workspace)
            .unwrap_or(path)
            .display()
            .to_string()
    }
}

/// An agent can make git track any name, but cannot give it content that it has not read.
fn is_in_git(path: &Path, metadata: &Metadata, revision: &str) -> bool {
    let compare = || {
        let git = Git::in_workspace(path.parent()?).ok()?;
        let name = path.file_name()?.to_str()?;
        let tracked = git
            .ask(&[
                "rev-parse",
                "--quiet",
                "--verify",
                &format!("{revision}:./{name}"),
            ])
            .ok()??;
        Some(
            tracked
                == git
                    .text(&["hash-object", "--no-filters", "--", name])
                    .ok()?,
        )
    };
    metadata.is_file() && compare() == Some(true)
}

/// Refuses a wildcard in a directory's name: the entry would match nothing, while the user believes
/// the path is masked. Brackets are accepted, since real directories have them in their names.
fn require_plain_directories(entry: &WorkspacePath) -> Result<()> {
    if entry
        .plain()
        .rsplit_once('/')
        .is_some_and(|(directories, _)| directories.contains(['*', '?']))
    {
        return Err(Error::new(Kind::Config, format!("cannot mask `{entry}`"))
            .cause("only the last part of a path may be a pattern")
            .hint("list each directory, as in `api/.env*`"));
    }
    Ok(())
}

fn identity(metadata: &Metadata) -> Identity {
    Identity {
        inode: metadata.ino(),
        born: metadata.created().ok(),
        is_directory: metadata.is_dir(),
    }
}

fn change(metadata: &Metadata) -> Change {
    (metadata.ctime(), metadata.ctime_nsec())
}

fn record_path(paths: &Paths, workspace: &Path) -> PathBuf {
    paths.workspace_state(workspace).join("masks.json")
}
