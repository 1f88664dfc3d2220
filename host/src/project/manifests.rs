//! Which files are manifests, lock files and package managers' settings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};
use scc_base::error::Result;
use scc_base::folder::Folder;
use scc_base::store::digest;
use scc_sandbox::Archive;

use super::tree::{
    MAX_FILE_BYTES, ProjectTree, directories_above, directory_of, is_sample, join, list, name_of,
};
use super::{python, rust};

/// Each kind of manifest, and the lock files that stand for it.
const KINDS: [(&[&str], &[&str]); 9] = [
    (&["package.json"], &super::node::LOCK_FILES),
    (
        &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"],
        &["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"],
    ),
    (&["Cargo.toml"], &["Cargo.lock"]),
    (&["go.mod"], &["go.sum"]),
    (&["Gemfile"], &["Gemfile.lock"]),
    (&["composer.json"], &["composer.lock"]),
    (&["pom.xml"], &[]),
    (
        &[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
            "libs.versions.toml",
        ],
        &["gradle.lockfile"],
    ),
    (&[".pre-commit-config.yaml"], &[]),
];

/// What else an install reads before it downloads.
const SETTINGS: &str = "**/{.npmrc,.yarnrc,.yarnrc.yml,bunfig.toml,pnpm-workspace.yaml,pip.conf,uv.toml,poetry.toml,\
    .python-version,.ruby-version,go.work,go.work.sum,gradle.properties,gradlew,*.gemspec,constraints*.txt,\
    .cargo/config,.cargo/config.toml,.mvn/*,.mvn/wrapper/*,gradle/wrapper/*,.yarn/releases/*,.yarn/plugins/**,\
    .devcontainer/**/*.sh}";

/// Whether the workspace's root has a manifest.
pub fn has_manifest(workspace: &Path) -> bool {
    let manifests = KINDS
        .iter()
        .flat_map(|(manifests, _)| *manifests)
        .chain(&["requirements.txt"]);
    manifests
        .into_iter()
        .any(|name| workspace.join(name).exists())
}

/// The root, and each directory that has a lock file or a manifest with none.
pub fn lock_directories(tree: &ProjectTree) -> BTreeSet<String> {
    let files = tree
        .all_files()
        .filter(|file| !is_sample(file) || python::is_requirements(file))
        .collect();
    deciding_files(&files)
        .map(directory_of)
        .chain([""])
        .map(String::from)
        .collect()
}

/// A digest of each file in these directories that decides what an install does.
pub fn lock_file_digests(
    workspace: &Path,
    directories: &BTreeSet<String>,
) -> BTreeMap<String, String> {
    let Ok(root) = Folder::open(workspace) else {
        return BTreeMap::new();
    };
    let entries = |directory: &String| {
        list(&root, directory)
            .iter()
            .map(|(name, _)| join(directory, name))
            .collect::<Vec<_>>()
    };
    let files: Vec<String> = directories.iter().flat_map(entries).collect();
    let files = files.iter().map(String::as_str).collect();
    let content = |file: &str| {
        root.read(Path::new(file), MAX_FILE_BYTES)
            .unwrap_or_default()
    };
    deciding_files(&files)
        .map(|file| (file.to_owned(), digest(content(file))))
        .collect()
}

/// The lock files, and the manifests that have none in their directory or above it.
fn deciding_files<'a>(files: &BTreeSet<&'a str>) -> impl Iterator<Item = &'a str> {
    let is_locked = |file: &str, locks: &[&str]| {
        directories_above(file).any(|above| {
            locks
                .iter()
                .any(|lock| files.contains(join(above, lock).as_str()))
        })
    };
    files.iter().copied().filter(move |file| {
        let name = name_of(file);
        let decides = |(manifests, locks): &(&[&str], &[&str])| {
            locks.contains(&name) || (manifests.contains(&name) && !is_locked(file, locks))
        };
        KINDS.iter().any(decides) || python::is_requirements(file)
    })
}

/// A tar archive of the manifests, lock files and settings, without what is `masked`.
pub fn copy_of_manifests(tree: &ProjectTree, masked: &[PathBuf]) -> Result<Vec<u8>> {
    static IS_SETTING: LazyLock<GlobSet> = LazyLock::new(|| {
        GlobBuilder::new(SETTINGS)
            .literal_separator(true)
            .build()
            .and_then(|glob| GlobSet::new([glob]))
            .unwrap_or_default()
    });
    let is_listed = |name: &str| {
        KINDS
            .iter()
            .any(|(manifests, locks)| manifests.contains(&name) || locks.contains(&name))
    };
    let is_wanted = |file: &&str| {
        is_listed(name_of(file)) || python::is_requirements(file) || IS_SETTING.is_match(file)
    };
    let is_visible = |file: &&str| {
        !masked
            .iter()
            .any(|path| tree.root().join(file).starts_with(path))
    };

    let mut archive = Archive::new();
    for file in tree.all_files().filter(is_wanted).filter(is_visible) {
        // A link, which could lead anywhere, cannot be read.
        let Ok(content) = tree.bytes(file) else {
            continue;
        };
        archive.add(Path::new(file), &content, content.starts_with(b"#!"))?;
        for source in rust::sources_that_must_exist(tree, file) {
            archive.add(Path::new(&source), &[], false)?;
        }
    }
    archive.finish()
}
