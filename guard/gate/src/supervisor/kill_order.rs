//! Decides who the kernel kills first when a sandbox runs out of memory.
//!
//! Left alone, it kills the largest process, and among many small commands that is the agent. A
//! process without privileges can only move others up the order, so the supervisor stays at 0.

use std::fs::File;
use std::os::unix::fs::FileExt;

use nix::unistd::{Pid, getsid};

use crate::inspect::{Caller, Contents, Kind};

// Each is an `oom_score_adj`: the thousandths of the memory limit that are added to a process's
// size.
const AGENT: u16 = 100;
/// What the agent starts for itself, such as an MCP server.
const HELPER: u16 = 800;
const COMMAND: u16 = 1000;

pub struct KillOrder {
    /// The command that the sandbox was started for.
    main: Pid,
    /// Both agents give each of their commands a session of its own, and keep their helpers in this
    /// one.
    session: Option<Pid>,
}

impl KillOrder {
    pub fn around(main: Pid) -> Self {
        Self {
            main,
            session: getsid(Some(main)).ok(),
        }
    }

    /// Gives a process that is about to exec its place. Its children inherit that.
    pub fn place(&self, caller: Caller, contents: &Contents) {
        // A process that has gone needs no place, and one that is hidden is refused its exec.
        let Ok(file) = File::options()
            .read(true)
            .write(true)
            .open(caller.entry("oom_score_adj"))
        else {
            return;
        };
        let inherited = read_score(&file).unwrap_or(0);
        let score = if getsid(Some(caller.thread)).ok() != self.session {
            COMMAND
        } else if inherited < HELPER && self.is_agent(caller, contents) {
            AGENT
        } else {
            HELPER
        };
        if score > inherited {
            let _ = file.write_at(score.to_string().as_bytes(), 0);
        }
    }

    /// With hand-offs, the main command is `scc-guard`, and each agent is its child.
    fn is_agent(&self, caller: Caller, contents: &Contents) -> bool {
        let is_main = |process: &Caller| process.thread == self.main;
        caller.leader().as_ref().is_some_and(is_main)
            || caller
                .parent()
                .filter(is_main)
                .is_some_and(|main| is_guard(main, contents))
    }
}

/// `scc-guard handle` hides itself, so the program that it runs cannot be read.
fn is_guard(process: Caller, contents: &Contents) -> bool {
    matches!(contents.kind_of_caller(process), None | Some(Kind::Guard))
}

fn read_score(file: &File) -> Option<u16> {
    let mut digits = [0; 8];
    let length = file.read_at(&mut digits, 0).ok()?;
    str::from_utf8(&digits[..length])
        .ok()?
        .trim_end()
        .parse()
        .ok()
}
