//! Rust, with cargo.

use super::needs::Needs;
use super::tree::{ProjectTree, directory_of, join, name_of};

/// A crate that links a system library, the crate that builds it in instead, and Debian's package.
const LIBRARIES: [(&str, &str, &str); 2] = [
    ("openssl-sys", "openssl-src", "libssl-dev"),
    ("pq-sys", "pq-src", "libpq-dev"),
];

pub(super) fn detect(tree: &ProjectTree, needs: &mut Needs) {
    for manifest in tree.named(&["Cargo.toml"]) {
        let lock = tree.beside(manifest, "Cargo.lock");
        if lock.is_none() && tree.is_below(manifest, &["Cargo.toml"]) {
            continue;
        }
        needs.want("rust", "", manifest);
        needs.keep_private(manifest, "target");
        needs.install(manifest, "cargo fetch", "cargo fetch");

        let Some(lock) = lock else { continue };
        let text = tree.text(lock);
        let has = |name: &str| text.contains(&format!("name = \"{name}\""));
        for (_, _, package) in LIBRARIES
            .iter()
            .filter(|(linking, bundling, _)| has(linking) && !has(bundling))
        {
            needs.library(package, lock);
        }
    }
}

/// The files without which cargo refuses a manifest. Empty ones will do.
pub(super) fn sources_that_must_exist(tree: &ProjectTree, manifest: &str) -> Vec<String> {
    if name_of(manifest) != "Cargo.toml" {
        return Vec::new();
    }
    let settings = tree.toml(manifest);
    let mut sources = vec!["src/lib.rs".to_owned()];
    for (kind, directory) in [
        ("bin", "src/bin"),
        ("test", "tests"),
        ("bench", "benches"),
        ("example", "examples"),
    ] {
        let names = settings[kind]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|target| target["name"].as_str());
        sources.extend(
            names
                .filter(|name| !name.contains('/'))
                .map(|name| format!("{directory}/{name}.rs")),
        );
    }
    sources
        .iter()
        .map(|source| join(directory_of(manifest), source))
        .collect()
}
