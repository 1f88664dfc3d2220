//! What is judged, and where it would run.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::{Duration, SystemTime};

use nix::unistd::Pid;

/// Well below the minute after which an agent gives up on its hook.
const QUERY_TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// Shell text, before any of it has run.
    Text(&'a str),
    /// The argv of a program that is about to start. The file name of the first word says which
    /// program it is. Whatever that program starts in turn is left to its own exec.
    Exec(&'a [OsString]),
    /// A file that an agent's edit tool would write.
    Edit(&'a Path),
}

/// Who decided on a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Issuer {
    /// A person, an agent or a shell script, through any number of wrappers.
    Direct,
    /// Another program, as a step of its own work. Only the gate can tell.
    Program {
        /// When it first ran a git command that makes a patch or a stash.
        backup_started: Option<SystemTime>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub directory: &'a Path,
    pub environment: &'a [(OsString, OsString)],
    /// Whether an exec gate will judge each program when it starts.
    pub gate_in_force: bool,
    /// When the gate started, if it is the gate that asks.
    pub gate_started: Option<SystemTime>,
    pub issuer: Issuer,
    /// The process that is about to run the command, or the hook that asks about it.
    pub process: Option<Pid>,
    /// How long git gets to answer one question.
    pub query_time_limit: Duration,
    pub in_sandbox: bool,
    /// The real git, for questions about a repository. Unset, it is the first on the guard's own
    /// `PATH` that is not a shim.
    pub git: Option<&'a Path>,
    /// The file that the policy came from, which the agent may not edit.
    pub policy_path: Option<&'a Path>,
}

impl<'a> Context<'a> {
    /// A context with no gate and no sandbox.
    pub fn new(directory: &'a Path, environment: &'a [(OsString, OsString)]) -> Self {
        Self {
            directory,
            environment,
            gate_in_force: false,
            gate_started: None,
            issuer: Issuer::Direct,
            process: None,
            query_time_limit: QUERY_TIME_LIMIT,
            in_sandbox: false,
            git: None,
            policy_path: None,
        }
    }

    pub fn variable(&self, name: &str) -> Option<&'a OsStr> {
        self.environment
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_os_str())
    }
}
