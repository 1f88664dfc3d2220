//! The directory that an agent works in, and the directories that it may never be given.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Describe, Error, Kind, Result};
use crate::store::Paths;

/// Directories that hold other people's or the system's files. Projects may live below them.
const SYSTEM_ROOTS: &str = "/ /Applications /Library /Users /Volumes /home /home/agent /media /mnt /opt /private \
    /private/tmp /private/var /root /run/media /srv /tmp /usr /usr/local /var /var/lib /var/log /var/tmp";

/// Directories that are the system's all the way down. Inside a sandbox, they hold the guard.
const SYSTEM_TREES: &str = "/System /bin /boot /dev /etc /lib /lib64 /opt/agent /opt/scc \
    /private/etc /proc /run /sbin /sys /usr/bin \
    /usr/lib /usr/lib64 /usr/libexec /usr/local/bin /usr/local/sbin /usr/sbin /var/lib/docker /var/lib/scc /var/run";

/// Places in the home that hold credentials, such as the agents' own logins, or the engine's
/// socket.
const CREDENTIALS: &str = ".aws .azure .claude/.credentials.json .codex/auth.json .colima .config/gcloud .config/gh \
    .docker .gnupg .kube .password-store .ssh";

/// Directories in the home that are seldom one project.
const PERSONAL_DIRECTORIES: &[&str] = &["Desktop", "Documents", "Downloads", "Library"];

/// What marked a directory as the workspace's root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FoundBy {
    GitRepository,
    ProjectFile,
    GivenPath,
    /// No marker was found: no path was given, and no parent is a project.
    CurrentDirectory,
}

#[derive(Clone, Debug)]
pub struct Workspace {
    root: PathBuf,
    entry: PathBuf,
    found_by: FoundBy,
}

impl Workspace {
    /// The project that holds `given`, or else the current directory.
    ///
    /// This looks for `.git` itself. Git would follow `core.worktree`, which an agent can set.
    pub fn locate(paths: &Paths, given: Option<&Path>) -> Result<Self> {
        let start = existing_directory(given.unwrap_or(Path::new(".")))?;
        // A repository of dotfiles does not make the whole home one project.
        let nearest_with = |marker: &str| {
            let holder = start
                .ancestors()
                .find(|directory| directory.join(marker).symlink_metadata().is_ok())?;
            refusal(paths, holder).is_none().then(|| holder.to_owned())
        };
        let unmarked = if given.is_some() {
            FoundBy::GivenPath
        } else {
            FoundBy::CurrentDirectory
        };
        let (root, found_by) = (nearest_with(".git").map(|root| (root, FoundBy::GitRepository)))
            .or_else(|| {
                nearest_with(".scc.yaml")
                    .or_else(|| nearest_with(".scc.yml"))
                    .map(|root| (root, FoundBy::ProjectFile))
            })
            .unwrap_or_else(|| (start.clone(), unmarked));

        let current = Path::new(".")
            .canonicalize()
            .ok()
            .filter(|current| current.starts_with(&root));
        let entry = if start == root {
            current.unwrap_or(start)
        } else {
            start
        };
        Ok(Self {
            root,
            entry,
            found_by,
        })
    }

    /// The canonical path, which is the same inside a sandbox.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where commands start: the root or a directory below it.
    pub fn entry(&self) -> &Path {
        &self.entry
    }

    pub fn found_by(&self) -> FoundBy {
        self.found_by
    }

    pub fn name(&self) -> String {
        self.root
            .file_name()
            .unwrap_or(self.root.as_os_str())
            .to_string_lossy()
            .into_owned()
    }

    /// Fails unless an agent may be given this directory. Only a personal folder can be allowed.
    pub fn require_safe(&self, paths: &Paths, allow_personal_folder: bool) -> Result<()> {
        let refuse = |why: &str| {
            Error::new(
                Kind::Usage,
                format!("refusing to give an agent `{}`", self.root.display()),
            )
            .cause(why)
            .hint("run scc in one project's directory, or name that directory")
        };
        if let Some(why) = refusal(paths, &self.root) {
            return Err(refuse(why));
        }
        let personal = PERSONAL_DIRECTORIES
            .iter()
            .any(|name| self.root == resolved(&paths.home.join(name)));
        if personal && !allow_personal_folder {
            return Err(refuse("it is a personal folder")
                .hint("pass `--allow-suspicious-workspace` if you mean it"));
        }
        Ok(())
    }
}

fn existing_directory(path: &Path) -> Result<PathBuf> {
    let unusable = || format!("cannot use `{}` as a workspace", path.display());
    let hint = "name an existing directory";
    let directory = path
        .canonicalize()
        .describe_as(Kind::Validation, unusable)
        .map_err(|error| error.hint(hint))?;
    if !directory.is_dir() {
        return Err(Error::new(Kind::Validation, unusable())
            .cause("it is not a directory")
            .hint(hint));
    }
    Ok(directory)
}

/// Why no agent may have this canonical directory, if so.
fn refusal(paths: &Paths, directory: &Path) -> Option<&'static str> {
    let home = resolved(&paths.home);
    let overlaps = |other: &Path| {
        let has_link = other
            .ancestors()
            .take_while(|step| *step != home)
            .any(Path::is_symlink);
        let other = if has_link || !other.starts_with(&home) {
            resolved(other)
        } else {
            other.to_owned()
        };
        other.starts_with(directory) || directory.starts_with(other)
    };
    let removable_media = directory.starts_with("/run/media");
    if SYSTEM_ROOTS
        .split_whitespace()
        .any(|root| directory == Path::new(root) && directory != paths.home)
        || (SYSTEM_TREES
            .split_whitespace()
            .any(|tree| directory.starts_with(tree))
            && !removable_media)
    {
        Some("it is a system directory")
    } else if home.starts_with(directory) {
        Some("it holds your whole home directory")
    } else if paths.own_directories().into_iter().any(overlaps) {
        Some("it holds scc's own configuration or state")
    } else if CREDENTIALS
        .split_whitespace()
        .any(|name| overlaps(&home.join(name)))
    {
        Some("it holds your credentials")
    } else {
        None
    }
}

/// Whether an agent could have written `path` or a link on the way to it, in `current` or in any
/// other workspace that `scc` knows.
pub fn is_within_reach(paths: &Paths, current: Option<&Path>, path: &Path) -> bool {
    // A command such as `scc trust` can leave state for a directory that no agent is ever given.
    let is_known = |directory: &Path| {
        paths.workspace_state(directory).exists() && refusal(paths, directory).is_none()
    };
    let is_workspace = |directory: &Path| Some(directory) == current || is_known(directory);
    path.ancestors()
        .filter_map(|step| step.canonicalize().ok())
        .any(|real| real.ancestors().any(is_workspace))
}

/// The canonical form of a path whose last components may not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let from_existing = |ancestor: &Path| {
        Some(
            ancestor
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(ancestor).ok()?),
        )
    };
    path.ancestors()
        .find_map(from_existing)
        .unwrap_or_else(|| path.to_owned())
}
