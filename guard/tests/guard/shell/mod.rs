//! The shell layer, against expected steps, real bash, a second parser and its own limits.

mod bash;
mod cases;
mod conch;
mod generate;
mod installed;
mod limits;
mod properties;

use std::path::Path;

use scc_shell::{Start, Step, Unreadable};

/// Reads text in `directory`, which is also the home directory.
fn read_in(directory: &Path, text: &str) -> Result<Vec<Step>, Unreadable> {
    let variable = |name: &str| match name {
        "HOME" => Some(directory.to_string_lossy().into_owned()),
        "API_TOKEN" => Some("hunter2".to_owned()),
        _ => None,
    };
    scc_shell::read(
        text,
        Start {
            directory: Some(directory),
            variable: &variable,
        },
    )
}

fn read(text: &str) -> Result<Vec<Step>, Unreadable> {
    read_in(Path::new("/nonexistent"), text)
}
