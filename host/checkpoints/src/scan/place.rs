//! What git would say of a name in a directory that is being scanned.
//!
//! Few names need an answer, so ignore files and indexes are read only when one does.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use scc_base::checkout::gitfile_target;
use scc_base::folder::{Folder, open_under};

use crate::git_index;

const GITFILE_LIMIT: u64 = 16 << 10;
const IGNORE_FILE_LIMIT: u64 = 1 << 20;
const INDEX_LIMIT: u64 = 1 << 30;

static USER_IGNORES: LazyLock<Gitignore> = LazyLock::new(|| Gitignore::global().0);

pub struct Place<'a> {
    pub folder: Folder,
    pub path: PathBuf,
    /// The directory above, unless this is the top of a checkout.
    above: Option<&'a Place<'a>>,
    roots: &'a [PathBuf],
    ignores: OnceLock<Gitignore>,
    tracked: OnceLock<Vec<Vec<u8>>>,
}

impl<'a> Place<'a> {
    pub fn new(
        folder: Folder,
        path: PathBuf,
        above: Option<&'a Self>,
        roots: &'a [PathBuf],
    ) -> Self {
        Self {
            folder,
            path,
            above,
            roots,
            ignores: OnceLock::new(),
            tracked: OnceLock::new(),
        }
    }

    fn upwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |place| place.above)
    }

    pub fn ignores(&self, name: &OsStr, is_directory: bool) -> bool {
        let path = self.path.join(name);
        let nearest_opinion = self.upwards().find_map(|place| {
            let rules = place.ignores.get_or_init(|| place.read_ignores());
            let opinion = rules
                .matched_path_or_any_parents(path.strip_prefix(&place.path).ok()?, is_directory);
            (!opinion.is_none()).then(|| opinion.is_ignore())
        });
        nearest_opinion.unwrap_or_else(|| USER_IGNORES.matched(name, is_directory).is_ignore())
    }

    /// Whether the name, or anything below it, is in the index.
    pub fn tracks(&self, name: &OsStr) -> bool {
        let top = self.upwards().last().unwrap_or(self);
        let path = self.path.join(name);
        let tracked = top.tracked.get_or_init(|| top.read_tracked());
        let exact = path
            .strip_prefix(&top.path)
            .unwrap_or(&path)
            .as_os_str()
            .as_bytes()
            .to_vec();
        let below = [&exact[..], b"/"].concat();
        let first_below = tracked.get(tracked.partition_point(|path| *path < below));
        tracked.binary_search(&exact).is_ok()
            || first_below.is_some_and(|path| path.starts_with(&below))
    }

    /// Rules that cannot be read ignore nothing, so more is kept.
    fn read_ignores(&self) -> Gitignore {
        let read =
            |folder: &Folder, file: &str| folder.read(Path::new(file), IGNORE_FILE_LIMIT).ok();
        let excludes = self
            .git_dir()
            .and_then(|git_dir| read(&git_dir, "info/exclude"));
        let mut rules = GitignoreBuilder::new(".");
        for file in excludes.into_iter().chain(read(&self.folder, ".gitignore")) {
            for line in String::from_utf8_lossy(&file).lines() {
                let _ = rules.add_line(None, line);
            }
        }
        rules.build().unwrap_or_else(|_| Gitignore::empty())
    }

    fn read_tracked(&self) -> Vec<Vec<u8>> {
        let Some(git_dir) = self.git_dir() else {
            return Vec::new();
        };
        let mut tracked = Vec::new();
        for (name, _) in git_dir.list().unwrap_or_default() {
            if name == "index" || name.as_bytes().starts_with(b"sharedindex.") {
                let index = git_dir.read(name.as_ref(), INDEX_LIMIT).unwrap_or_default();
                tracked.extend(
                    git_index::parse(&index)
                        .into_iter()
                        .flatten()
                        .map(|staged| staged.path),
                );
            }
        }
        tracked.sort();
        tracked
    }

    /// A gitfile is followed only to somewhere inside the roots.
    fn git_dir(&self) -> Option<Folder> {
        self.folder.child(".git".as_ref()).ok().or_else(|| {
            let gitfile = self.folder.read(".git".as_ref(), GITFILE_LIMIT).ok()?;
            open_under(self.roots, &gitfile_target(&self.path, &gitfile)?).ok()
        })
    }
}
