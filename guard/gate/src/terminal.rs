//! Puts a terminal back in order after a full-screen program that could not do so itself.

use std::io::{self, IsTerminal, Write};

use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use scc_protocol::session::terminal::RESET_MODES;

/// The settings of the terminal on stdin, if there is one.
pub struct SavedTerminal(Option<Termios>);

impl SavedTerminal {
    pub fn now() -> Self {
        Self(tcgetattr(io::stdin()).ok())
    }

    /// Does nothing if the program left the settings as it found them. Failures mean that the
    /// terminal is gone.
    pub fn restore(&self) {
        let Some(saved) = self
            .0
            .as_ref()
            .filter(|saved| tcgetattr(io::stdin()).is_ok_and(|now| now != **saved))
        else {
            return;
        };
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, saved);
        let mut screen = io::stdout();
        if screen.is_terminal() {
            let _ = screen.write_all(RESET_MODES).and_then(|()| screen.flush());
        }
    }
}
