//! The files of a workspace that can say something about the project. No link leads out of it.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Result};
use scc_base::folder::Folder;
use scc_config::format::decode;

const MAX_DEPTH: usize = 5;
const MAX_FILES: usize = 500_000;
pub(super) const MAX_FILE_BYTES: u64 = 64 << 20;

/// Other people's code and the products of builds, even where nothing ignores them.
const FOREIGN_DIRECTORIES: [&str; 9] = [
    "__pycache__",
    "bower_components",
    "dist",
    "node_modules",
    "site-packages",
    "target",
    "third-party",
    "third_party",
    "vendor",
];
/// A directory with one of these is another repository, a virtual environment or a cache.
const FOREIGN_MARKS: [&str; 3] = [".git", "pyvenv.cfg", "CACHEDIR.TAG"];
/// The hidden directories that hold settings of package managers.
const SETTINGS_DIRECTORIES: [&str; 6] = [
    ".cargo",
    ".config",
    ".devcontainer",
    ".mise",
    ".mvn",
    ".yarn",
];
/// Manifests below these belong to samples and side jobs, which a day's work does not install.
const SAMPLE_DIRECTORIES: &str = ".devcontainer __fixtures__ __tests__ bench benches benchmark benchmarks demo demos doc docs example \
    examples fixture fixtures fuzz sample samples spec template templates test test-data test_data testdata tests";

pub struct ProjectTree {
    root: PathBuf,
    folder: Folder,
    /// Relative to the root. A directory's files come before those of the directories in it.
    files: Vec<String>,
    lookup: BTreeSet<String>,
    problems: RefCell<BTreeSet<String>>,
}

impl ProjectTree {
    pub fn read(root: &Path) -> Result<Self> {
        let folder = Folder::open(root).cannot("read", root)?;
        let mut files = Vec::new();
        let mut problems = BTreeSet::new();
        let mut pending = VecDeque::from([(String::new(), 1)]);
        while let Some((directory, depth)) = pending.pop_front() {
            if files.len() > MAX_FILES {
                problems.insert(format!("only the first {MAX_FILES} files were looked at"));
                break;
            }
            let entries = list(&folder, &directory);
            if depth > 1
                && entries
                    .iter()
                    .any(|(name, _)| FOREIGN_MARKS.contains(&name.as_str()))
            {
                continue;
            }
            for (name, is_directory) in entries {
                if !is_directory {
                    files.push(join(&directory, &name));
                } else if depth < MAX_DEPTH && is_the_projects_own(&name) {
                    pending.push_back((join(&directory, &name), depth + 1));
                }
            }
        }
        let lookup = files.iter().cloned().collect();
        Ok(Self {
            root: root.to_owned(),
            folder,
            files,
            lookup,
            problems: problems.into(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Every file, samples included.
    pub(super) fn all_files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &str> {
        self.all_files().filter(|file| !is_sample(file))
    }

    pub(super) fn named<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.all_files()
            .filter(|file| names.contains(&name_of(file)) && !is_sample(file))
    }

    /// The path of the file `name` in the directory of `file`, if there is one.
    pub(super) fn beside(&self, file: &str, name: &str) -> Option<&str> {
        self.lookup
            .get(&join(directory_of(file), name))
            .map(String::as_str)
    }

    /// Whether a directory above that of `file` has a file of one of these names.
    pub(super) fn is_below(&self, file: &str, names: &[&str]) -> bool {
        directories_above(file).skip(1).any(|above| {
            names
                .iter()
                .any(|name| self.lookup.contains(&join(above, name)))
        })
    }

    /// Fails for a link.
    pub(super) fn bytes(&self, file: &str) -> io::Result<Vec<u8>> {
        self.folder.read(Path::new(file), MAX_FILE_BYTES)
    }

    /// A file that cannot be read counts as empty, and is among the [`Self::problems`].
    pub(super) fn text(&self, file: &str) -> String {
        let target = self.root.join(file).canonicalize().unwrap_or_default();
        let bytes = match target.strip_prefix(&self.root) {
            Ok(inside) if target.is_file() => self.folder.read(inside, MAX_FILE_BYTES),
            _ => Err(io::Error::other(
                "it is not a regular file in the workspace",
            )),
        };
        let bytes = self.or_default(file, bytes);
        self.or_default(file, decode(file, &bytes))
    }

    pub(super) fn json(&self, file: &str) -> serde_json::Value {
        self.or_default(file, serde_json::from_str(&self.text(file)))
    }

    pub(super) fn toml(&self, file: &str) -> serde_json::Value {
        self.or_default(
            file,
            toml::from_str(&self.text(file)).map_err(|error| error.message().to_owned()),
        )
    }

    pub(super) fn problems(&self) -> Vec<String> {
        self.problems.borrow().iter().cloned().collect()
    }

    fn or_default<T: Default>(
        &self,
        file: &str,
        outcome: std::result::Result<T, impl Display>,
    ) -> T {
        outcome.unwrap_or_else(|error| {
            self.problems.borrow_mut().insert(format!(
                "`{file}` is left out, since it cannot be read: {error}"
            ));
            T::default()
        })
    }
}

/// Each name in order, and whether it is a directory. Names that are not text are left out.
pub(super) fn list(root: &Folder, directory: &str) -> Vec<(String, bool)> {
    let entries = root
        .descend(Path::new(directory))
        .and_then(|folder| folder.list())
        .unwrap_or_default();
    let mut entries: Vec<_> = entries
        .into_iter()
        .filter_map(|(name, is_directory)| Some((name.into_string().ok()?, is_directory)))
        .collect();
    entries.sort();
    entries
}

fn is_the_projects_own(directory: &str) -> bool {
    match directory.starts_with('.') {
        true => SETTINGS_DIRECTORIES.contains(&directory),
        false => !FOREIGN_DIRECTORIES.contains(&directory),
    }
}

pub(super) fn is_sample(file: &str) -> bool {
    directory_of(file).split('/').any(|part| {
        SAMPLE_DIRECTORIES
            .split_whitespace()
            .any(|sample| sample == part)
    })
}

pub(super) fn name_of(file: &str) -> &str {
    file.rsplit_once('/').map_or(file, |(_, name)| name)
}

/// Empty for the root.
pub(super) fn directory_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// The file's own directory first, and the root last.
pub(super) fn directories_above(file: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(directory_of(file)), |directory| {
        (!directory.is_empty()).then(|| directory_of(directory))
    })
}

pub(super) fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() {
        name.to_owned()
    } else {
        format!("{directory}/{name}")
    }
}
