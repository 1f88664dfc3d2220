//! `scc worktree`, in the forms that the manual gives.

mod create;
mod navigate;
mod remove;
mod sandboxes;

use std::path::PathBuf;

use crate::support::{Outcome, World};

/// Creates the worktree and returns its path.
fn create(world: &World, name: &str) -> PathBuf {
    world
        .scc(&["worktree", "create", ".", name])
        .exits(0)
        .stdout
        .trim_end()
        .into()
}

/// Runs a script in which `scc` is on `PATH`.
pub fn shell(world: &World, script: &str) -> Outcome {
    let directory = std::path::Path::new(env!("CARGO_BIN_EXE_scc"))
        .parent()
        .unwrap();
    Outcome::of(world.command("bash").args([
        "-c",
        &format!("PATH='{}':$PATH\n{script}", directory.display()),
    ]))
}
