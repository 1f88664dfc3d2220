//! The directories that rules about files are measured against.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use scc_protocol::generated::is_generated_directory;

const TEMP_DIRECTORIES: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// Every path is absolute and free of symbolic links.
pub struct Places {
    /// There is none when the agent stands in its home, or above it.
    pub workspace: Option<PathBuf>,
    /// Where the workspace's repository keeps its objects and refs.
    pub git_directory: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// `XDG_CACHE_HOME`, if it is set.
    pub cache_home: Option<PathBuf>,
    temp: Vec<PathBuf>,
}

impl Places {
    pub fn new(
        workspace: Option<&Path>,
        directory: &Path,
        variable: impl Fn(&str) -> Option<PathBuf>,
    ) -> Self {
        let resolved = |name| {
            variable(name)
                .filter(|path| path.is_absolute())
                .map(|path| resolve(&path))
        };
        let home = resolved("HOME");
        let workspace = match workspace {
            Some(workspace) => Some(resolve(workspace)),
            None => workspace_around(directory, home.as_deref()),
        };
        let temp = TEMP_DIRECTORIES
            .into_iter()
            .map(PathBuf::from)
            .chain(variable("TMPDIR"));
        Self {
            git_directory: workspace
                .as_deref()
                .and_then(|workspace| workspace.ancestors().find_map(common_directory)),
            temp: temp
                .filter_map(|path| path.canonicalize().ok())
                .filter(|path| path.parent().is_some())
                .collect(),
            workspace,
            home,
            cache_home: resolved("XDG_CACHE_HOME"),
        }
    }

    /// The path relative to the workspace, if it lies there.
    pub fn in_workspace<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        below(path, self.workspace.as_ref()?)
    }

    /// Whether the path is scratch space. A home or workspace inside a temp directory is not.
    pub fn is_temporary(&self, path: &Path) -> bool {
        self.temp.iter().any(|temp| {
            let mut kept = self.home.iter().chain(&self.workspace);
            path.starts_with(temp)
                && path != temp
                && !kept.any(|kept| kept.starts_with(temp) && path.starts_with(kept))
        })
    }

    /// Whether the path is, or lies in, a build or dependency directory of the workspace.
    pub fn is_generated(&self, path: &Path) -> bool {
        self.in_workspace(path)
            .is_some_and(|relative| relative.iter().any(is_generated_directory))
    }

    /// The path as a finding shows it.
    pub fn show(&self, path: &Path) -> String {
        self.in_workspace(path)
            .filter(|relative| *relative != Path::new(""))
            .unwrap_or(path)
            .display()
            .to_string()
    }
}

/// `strip_prefix` for resolved paths, whose bytes can be compared without splitting them into
/// names.
pub fn below<'a>(path: &'a Path, ancestor: &Path) -> Option<&'a Path> {
    let rest = match (
        path.as_os_str()
            .as_bytes()
            .strip_prefix(ancestor.as_os_str().as_bytes())?,
        ancestor.as_os_str().len(),
    ) {
        (rest @ [], _) | (rest, 1) | ([b'/', rest @ ..], _) => rest,
        _ => return None,
    };
    Some(OsStr::from_bytes(rest).as_ref())
}

/// The outermost repository around `directory`, so that entering a nested one changes nothing, or
/// else `directory` itself. Home and its parents are never a workspace.
pub fn workspace_around(directory: &Path, home: Option<&Path>) -> Option<PathBuf> {
    let directory = resolve(directory);
    let may_be_workspace =
        |path: &&Path| path.parent().is_some() && !home.is_some_and(|home| home.starts_with(path));
    let candidates = || directory.ancestors().take_while(may_be_workspace);
    candidates()
        .filter(|path| has_repository(path))
        .last()
        .or(candidates().next())
        .map(Path::to_owned)
}

/// Whether a working tree starts here. uv puts an empty `.git` file in its cache, to keep git out
/// of it.
pub fn has_repository(directory: &Path) -> bool {
    directory
        .join(".git")
        .metadata()
        .is_ok_and(|entry| !entry.is_file() || entry.len() > 0)
}

/// The git directory that all worktrees share, for the worktree whose top is `top`.
fn common_directory(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if dot_git.is_dir() {
        return Some(resolve(&dot_git));
    }
    let read = |path: &Path| {
        path.is_file()
            .then(|| fs::read_to_string(path).ok())
            .flatten()
    };
    let own = top.join(read(&dot_git)?.strip_prefix("gitdir:")?.trim());
    Some(resolve(&own.join(
        read(&own.join("commondir")).unwrap_or_default().trim(),
    )))
}

/// Follows symbolic links as far as the path exists, and reads the rest by its spelling.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let mut resolved = PathBuf::new();
    let mut links_left = 40;
    follow(&mut resolved, path, &mut links_left);
    resolved
}

fn follow(resolved: &mut PathBuf, path: &Path, links_left: &mut u8) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if *links_left > 0
                    && let Ok(target) = fs::read_link(&resolved)
                {
                    *links_left -= 1;
                    resolved.pop();
                    follow(resolved, &target, links_left);
                }
            }
        }
    }
}

/// Resolves an operand that names a directory entry: a final symbolic link is itself the entry,
/// unless a slash follows it.
pub fn resolve_entry(directory: &Path, operand: &str) -> PathBuf {
    let (parent, name) = operand
        .rfind('/')
        .map_or(("", operand), |slash| operand.split_at(slash + 1));
    match name {
        "" | "." | ".." => resolve(&directory.join(operand)),
        _ => resolve(&directory.join(parent)).join(name),
    }
}

/// Whether the path, relative to a git directory, holds or names history. Locks, hooks and the
/// state of an operation in progress do not.
pub fn holds_history(relative: &Path) -> bool {
    const HISTORY: [&str; 11] = [
        "HEAD",
        "config",
        "index",
        "lfs",
        "logs",
        "modules",
        "objects",
        "packed-refs",
        "refs",
        "reftable",
        "worktrees",
    ];
    let name = relative.file_name().unwrap_or_default().to_string_lossy();
    let is_leftover =
        name.ends_with(".lock") || name.starts_with("tmp_") || name.starts_with(".tmp-");
    let is_replaceable = ["refs/original", "refs/remotes", "refs/bisect"]
        .iter()
        .any(|part| relative.starts_with(part));
    !is_leftover
        && !is_replaceable
        && relative
            .iter()
            .next()
            .is_none_or(|first| HISTORY.iter().any(|name| first == *name))
}

pub fn is_git_directory(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir() && path.join("refs").is_dir()
}
