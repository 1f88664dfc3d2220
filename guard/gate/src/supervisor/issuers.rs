//! Tells a git command that someone gave from one that a program runs as a step of its own work.
//!
//! The caller of an exec still runs the program that decided on it. If that is a shell, or a
//! program that only passes a command on, the command was given directly. So it is in every case of
//! doubt.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

use scc_rules::{Issuer, git_makes_backup};
use scc_shell::{Invocation, runs_given_commands};

use crate::inspect::{Caller, Contents, Kind, Process};
use crate::locked::locked;

const MAX_REMEMBERED: usize = 256;

#[derive(Default)]
pub struct Issuers {
    /// Each shim that a program has started, with that program. The shim's own exec no longer shows
    /// it.
    shims: Mutex<VecDeque<(Process, Process)>>,
    /// When each program first ran a command that makes a backup.
    backups: Mutex<VecDeque<(Process, SystemTime)>>,
}

impl Issuers {
    /// Notes that the caller is about to become git's shim, with these arguments.
    pub fn note_shim(&self, caller: Caller, argv: &[OsString], contents: &Contents) {
        let Some(shim) = caller.process() else { return };
        let program = self.program_behind(caller, argv, contents);
        let mut shims = locked(&self.shims);
        shims.retain(|(known, _)| *known != shim);
        program
            .into_iter()
            .for_each(|program| remember(&mut shims, shim, program));
    }

    /// Who gives this git command.
    pub fn identify(&self, caller: Caller, argv: &[OsString], contents: &Contents) -> Issuer {
        let Some(program) = self.program_behind(caller, argv, contents) else {
            return Issuer::Direct;
        };
        let mut backups = locked(&self.backups);
        let backup_started = recall(&backups, program);
        if backup_started.is_none() && git_makes_backup(&Invocation::from_argv(argv, None)) {
            remember(&mut backups, program, SystemTime::now());
        }
        Issuer::Program { backup_started }
    }

    /// The process whose own decision the command is, if any.
    fn program_behind(
        &self,
        caller: Caller,
        argv: &[OsString],
        contents: &Contents,
    ) -> Option<Process> {
        let content = contents.of_caller(caller)?;
        match content.kind {
            Kind::Other => {}
            Kind::Guard => return recall(&locked(&self.shims), caller.process()?),
            _ => return None,
        }
        if content
            .tools
            .iter()
            .any(|tool| runs_given_commands(&tool.name))
        {
            return None;
        }
        let file = fs::read_link(caller.entry("exe")).ok()?;
        let own_argv = caller.argv();
        let is_runner = |path: &OsStr| {
            let name = Path::new(path)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            // A login shell's name starts with a dash.
            runs_given_commands(name.trim_start_matches('-'))
        };
        // This finds `uv run git …`, and every wrapper that has no name in the list.
        let args = argv.get(1..).filter(|args| !args.is_empty())?;
        let was_given_command = own_argv.windows(args.len()).any(|words| words == args);
        if is_runner(file.as_os_str()) || is_runner(own_argv.first()?) || was_given_command {
            return None;
        }
        caller.parent()?.process()
    }
}

fn remember<T>(known: &mut VecDeque<(Process, T)>, process: Process, value: T) {
    known.truncate(MAX_REMEMBERED - 1);
    known.push_front((process, value));
}

fn recall<T: Copy>(known: &VecDeque<(Process, T)>, process: Process) -> Option<T> {
    known
        .iter()
        .find(|(candidate, _)| *candidate == process)
        .map(|&(_, value)| value)
}
