//! What the hook, the shims and `check` all need before they can judge.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use scc_gate::client;
use scc_protocol::escape::one_line;
use scc_protocol::policy::{self, Loaded};
use scc_protocol::verdict::{REFUSED, Verdict};
use scc_rules::Context;

/// Room for the longest command that the guard reads, as JSON with every byte of it escaped.
pub const MAX_INPUT_BYTES: u64 = 32 << 20;

/// The policy in force, and this process's view of the world.
pub struct Guard {
    pub loaded: Loaded,
    pub gate_in_force: bool,
    environment: Vec<(OsString, OsString)>,
}

impl Guard {
    /// A gate fixes the policy for its whole process tree, so that no flag or variable replaces it.
    pub fn load(policy_flag: Option<&Path>) -> Result<Self, Verdict> {
        let gate_in_force = client::in_force();
        let loaded = match gate_in_force && !policy::in_sandbox() {
            true => client::policy().map_err(Verdict::failure)?,
            false => policy::load(policy_flag),
        };
        Ok(Self {
            loaded,
            gate_in_force,
            environment: std::env::vars_os().collect(),
        })
    }

    /// Says whether the developer has changed a sandbox's allowed hosts since its policy was
    /// mounted. If so, they are in force from here on.
    pub fn learn_hosts(&mut self) -> bool {
        let Some(Ok(current)) = self.loaded.in_sandbox.then(client::policy) else {
            return false;
        };
        let hosts = &mut self.loaded.policy.network_mut().allowed_hosts;
        std::mem::replace(hosts, current.policy.network.allowed_hosts.clone()) != *hosts
    }

    pub fn context<'a>(&'a self, directory: &'a Path) -> Context<'a> {
        Context {
            gate_in_force: self.gate_in_force,
            process: Some(nix::unistd::getpid()),
            in_sandbox: self.loaded.in_sandbox,
            policy_path: self.loaded.path.as_deref(),
            ..Context::new(directory, &self.environment)
        }
    }

    /// Whole lines on why the built-in policy is in force, if a broken one was named.
    pub fn policy_note(&self) -> String {
        let note = |problem| format!("Note: {}, so every rule blocks\n", one_line(problem));
        self.loaded.problem.as_deref().map(note).unwrap_or_default()
    }
}

/// A deleted directory still has a name through which git can be asked about it.
pub fn current_directory() -> PathBuf {
    std::env::current_dir().unwrap_or_else(|_| "/proc/self/cwd".into())
}

/// Prints a verdict, and gives the exit code for it. A closed stderr changes neither.
pub fn announce(verdict: &Verdict, postscript: &str) -> u8 {
    let _ = io::stderr().write_all(format!("{verdict}{postscript}").as_bytes());
    if matches!(verdict, Verdict::Block(_)) {
        REFUSED
    } else {
        0
    }
}
