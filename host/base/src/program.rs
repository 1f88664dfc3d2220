//! Finds the programs that `scc` runs for itself where no agent can have put them.

use std::env;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::output;
use crate::store::Paths;
use crate::workspace::is_within_reach;

/// The directories of `PATH` that no agent can write. An active virtual environment, or direnv,
/// puts one from the workspace first.
pub fn search_path() -> Vec<PathBuf> {
    let paths = Paths::discover().ok();
    let is_safe = |directory: &PathBuf| {
        directory.is_absolute()
            && !paths
                .as_ref()
                .is_some_and(|paths| is_within_reach(paths, None, directory))
    };
    let safe: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(is_safe)
        .collect();
    // An empty `PATH` would mean the current directory.
    if safe.is_empty() {
        vec!["/usr/bin".into(), "/bin".into()]
    } else {
        safe
    }
}

/// A program that is found by [`search_path`], as are those that it starts.
#[expect(
    clippy::disallowed_methods,
    reason = "this is the gateway for programs"
)]
pub fn command(name: &str) -> Command {
    output::debug(format_args!("running {name} on the host"));
    let mut command = Command::new(name);
    // A command whose `PATH` is set starts more slowly.
    let narrowed = env::join_paths(search_path())
        .ok()
        .filter(|safe| Some(safe) != env::var_os("PATH").as_ref());
    command.envs(narrowed.map(|safe| ("PATH", safe)));
    command
}

/// Runs a program that may never finish. It is killed at the limit, and the error is then
/// `TimedOut`.
pub fn output_within(command: &mut Command, limit: Duration) -> io::Result<Output> {
    wait_within(
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?,
        limit,
    )
}

/// Like [`output_within`], for a program that has been started.
pub fn wait_within(child: Child, limit: Duration) -> io::Result<Output> {
    let pid = Pid::from_raw(child.id().cast_signed());
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    receiver.recv_timeout(limit).unwrap_or_else(|_| {
        // It may have ended just now, which serves as well.
        let _ = kill(pid, Signal::SIGKILL);
        Err(io::Error::new(
            ErrorKind::TimedOut,
            format!("it did not finish in {} s", limit.as_secs()),
        ))
    })
}
