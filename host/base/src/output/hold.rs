//! Keeps notices off a screen that another program is drawing, and shows them afterwards.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Line, count};

/// A sandbox can cause any number of notices, so only this many are held.
const MAX_HELD: usize = 100;

static STATE: Mutex<State> = Mutex::new(State {
    holds: 0,
    held: Vec::new(),
    dropped: 0,
    unread: Vec::new(),
});

struct State {
    holds: usize,
    held: Vec<Line>,
    dropped: usize,
    /// What the user may have had no chance to read, and [`take_unread`] has not given out.
    unread: Vec<Line>,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While one exists, notices for a terminal wait. They are shown when the last one is dropped.
pub struct Hold(());

impl Hold {
    pub fn begin() -> Self {
        state().holds += 1;
        Self(())
    }

    /// For a program that covers what is on the screen now: the warnings so far are shown again
    /// too.
    pub fn covering_warnings() -> Self {
        let mut state = state();
        state.holds += 1;
        if io::stderr().is_terminal() {
            state.held = state
                .unread
                .iter()
                .filter(|line| line.is_warning)
                .cloned()
                .collect();
        }
        Self(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = state();
        state.holds -= 1;
        if state.holds > 0 {
            return;
        }
        state.held.drain(..).for_each(|line| line.write());
        let dropped = std::mem::take(&mut state.dropped);
        if dropped > 0 {
            Line::note(&format!(
                "and {}; see `scc audit log`",
                count(dropped, "more notice")
            ))
            .write();
        }
    }
}

/// Writes the line now, or when the screen is free. One that `matters` is also kept for
/// [`take_unread`].
pub(super) fn show(line: Line, matters: bool) {
    let mut state = state();
    let must_wait = state.holds > 0 && io::stderr().is_terminal();
    if (matters || must_wait) && state.unread.len() < MAX_HELD && !state.unread.contains(&line) {
        state.unread.push(line.clone());
    }
    if !must_wait {
        line.write();
    } else if state.held.len() >= MAX_HELD {
        state.dropped += 1;
    } else if state.held.last() != Some(&line) {
        state.held.push(line);
    }
}

/// The notices for the program that has the screen to show, each once.
pub fn take_unread() -> Vec<String> {
    state().unread.drain(..).map(|line| line.plain()).collect()
}
