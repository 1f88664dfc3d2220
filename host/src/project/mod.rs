//! Works out from a project's own files what its sandbox needs. It only reads, and runs nothing.
//!
//! Each language has a file with one function, `detect`, that adds to the [`Needs`].

mod build_tools;
mod go;
mod java;
mod known_tools;
mod manifests;
mod mirrors;
mod needs;
mod node;
mod pins;
mod python;
mod range;
mod registries;
mod ruby;
mod rust;
mod tree;

use std::path::Path;

pub use known_tools::KnownTool;
pub use manifests::{copy_of_manifests, has_manifest, lock_directories, lock_file_digests};
pub use needs::{Found, Install, Needs};
pub use registries::hosts_on_line;
pub use tree::ProjectTree;

use scc_base::git::with_tracked_files;

/// `home` is the developer's, whose settings may name a company's mirrors.
pub fn detect(tree: &ProjectTree, home: &Path) -> Needs {
    let mut needs = Needs {
        hosts: registries::hosts(tree),
        ..Needs::default()
    };
    // The first version found for a tool counts, so the explicit ones come first.
    pins::detect(tree, &mut needs);
    for detect in [
        python::detect,
        node::detect,
        rust::detect,
        go::detect,
        java::detect,
        ruby::detect,
        build_tools::detect,
    ] {
        detect(tree, &mut needs);
    }
    mirrors::detect(home, &mut needs);

    // A launch would refuse these.
    let paths: Vec<_> = needs
        .private_directories
        .iter()
        .map(|directory| tree.root().join(directory))
        .collect();
    let tracked =
        with_tracked_files(tree.root(), &paths).unwrap_or_else(|_| paths.iter().cloned().collect());
    needs.private_directories.retain(|directory| {
        let path = tree.root().join(directory);
        !tracked.contains(&path) && !path.symlink_metadata().is_ok_and(|entry| !entry.is_dir())
    });
    needs.notes.extend(tree.problems());
    needs
}
