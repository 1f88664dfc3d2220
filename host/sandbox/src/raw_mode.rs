//! Puts the user's terminal in raw mode, and back in order however `scc` ends.

#![expect(
    clippy::disallowed_methods,
    reason = "it sets and restores the modes of the terminal"
)]

use std::fs::File;
use std::io;

use nix::sys::signal::{SigSet, Signal};
use nix::sys::termios::{OutputFlags, SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{dup2_stdout, write};
use scc_base::error::{Describe, Result};
use scc_protocol::session::terminal::RESET_MODES;

pub(super) struct RawMode {
    pub command_tidied_up: bool,
}

impl RawMode {
    pub fn enter() -> Result<Self> {
        crossterm::terminal::enable_raw_mode().describe("cannot put the terminal in raw mode")?;
        Ok(Self {
            command_tidied_up: false,
        })
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // These fail only if the terminal is gone.
        if !self.command_tidied_up {
            let _ = write(io::stdout(), RESET_MODES);
        }
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

/// The launch's terminal, which the janitor holds open, and its settings from before raw mode.
pub(super) struct LentTerminal(Termios);

impl LentTerminal {
    pub fn on_stdout() -> Option<Self> {
        tcgetattr(io::stdout()).ok().map(Self)
    }

    /// Does what a killed launch could not. Failures mean that the terminal is gone.
    pub fn restore(&self) {
        // The janitor is in the background, where this signal would stop it.
        let _ = SigSet::from(Signal::SIGTTOU).thread_block();
        // Some shells put their own settings back at once, and none of those turns this flag off.
        if tcgetattr(io::stdout()).is_ok_and(|now| !now.output_flags.contains(OutputFlags::OPOST)) {
            let _ = tcsetattr(io::stdout(), SetArg::TCSANOW, &self.0);
        }
        let _ = write(io::stdout(), RESET_MODES);
    }
}

/// An open terminal would keep an SSH connection from closing.
impl Drop for LentTerminal {
    fn drop(&mut self) {
        let _ = File::options()
            .write(true)
            .open("/dev/null")
            .map(dup2_stdout);
    }
}
