//! The exec gate, through `scc-guard run`.

mod channel;
mod issuers;
mod kills;
mod routes;
mod supervisor;
mod tools;

use std::fs;
use std::process::{Command, Output};

use nix::unistd::geteuid;

use crate::rules::scratch::{GUARD, Scratch, stderr, stdout};

impl Scratch {
    fn gate_command(&self, script: &str) -> Command {
        let mut command = self.command(GUARD);
        command
            .args(["run", "--", "bash", "-c", script])
            .env("GUARD", GUARD);
        command
    }

    fn gated(&self, script: &str) -> Output {
        self.gate_command(script).output().unwrap()
    }

    /// Whether the uncommitted edit, which a hard reset takes, and the repository are still there.
    fn is_intact(&self) -> bool {
        let edited = fs::read_to_string(self.work.join("src/app.py")).unwrap_or_default();
        edited.contains("KEEP-edit") && self.work.join(".git/HEAD").exists()
    }
}

fn refusals(output: &Output) -> usize {
    (stdout(output) + &stderr(output))
        .matches("BLOCKED by scc-guard")
        .count()
}

/// The words that run a command as a user with no rights, if we are root.
fn as_nobody() -> Option<[&'static str; 4]> {
    geteuid().is_root().then_some([
        "setpriv",
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
    ])
}

/// Written directly, because the harness hides what a passing test prints. In CI, it fails the test
/// instead.
#[track_caller]
fn say_skipped(reason: &str) {
    assert!(
        std::env::var_os("CI").is_none(),
        "nothing may be skipped in CI: {reason}"
    );
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("SKIPPED: {reason}\n").as_bytes(),
    );
}
