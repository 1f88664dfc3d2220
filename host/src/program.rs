//! Finds the programs that `scc` runs for itself where no agent can have put them.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::output;
use crate::store::Paths;
use crate::workspace::is_within_reach;

/// The directories of `PATH` that no agent can write. An active virtual environment, or direnv, puts
/// one from the workspace first.
pub fn search_path() -> Vec<PathBuf> {
    let paths = Paths::discover().ok();
    let is_safe = |directory: &PathBuf| {
        directory.is_absolute() && !paths.as_ref().is_some_and(|paths| is_within_reach(paths, None, directory))
    };
    let safe: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(is_safe).collect();
    // An empty `PATH` would mean the current directory.
    if safe.is_empty() { vec!["/usr/bin".into(), "/bin".into()] } else { safe }
}

/// A program that is found by [`search_path`], as are those that it starts.
pub fn command(name: &str) -> Command {
    output::debug(format_args!("running {name} on the host"));
    let mut command = Command::new(name);
    // A command whose `PATH` is set starts more slowly.
    let narrowed = env::join_paths(search_path()).ok().filter(|safe| Some(safe) != env::var_os("PATH").as_ref());
    command.envs(narrowed.map(|safe| ("PATH", safe)));
    command
}
