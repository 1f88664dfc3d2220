//! The documentation says what the program does.

mod examples;
mod links;
mod reference;

use std::fs;
use std::path::{Path, PathBuf};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Each Markdown page of the manual, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let files = ["", "docs", "docs/reference"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(repository().join(folder)).unwrap());
    let paths = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}
