//! The Quick Resume list: Enter resumes, `n` starts afresh, Esc goes back and `q` quits.

#![expect(
    clippy::disallowed_methods,
    reason = "it draws a picker on the terminal"
)]

use std::io::{self, Write};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType, DisableLineWrap, EnableLineWrap};
use crossterm::{cursor, execute, queue};
use scc_base::error::{Describe, Error, Result};
use scc_base::output::one_line;

const KEYS: &str = "Enter resume · n new session · Esc back · q quit";
const ROWS_SHOWN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Resume(usize),
    New,
    Back,
}

/// `rows` must not be empty.
pub fn ask(heading: &str, rows: &[String]) -> Result<Answer> {
    Screen::enter()
        .and_then(|screen| screen.run(heading, rows))
        .describe("cannot read the answer")?
        .ok_or_else(Error::cancelled)
}

/// The terminal in raw mode. Dropping it erases the list and restores the terminal.
struct Screen;

impl Screen {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self;
        // A row that wrapped would throw off the count of lines to redraw.
        execute!(io::stderr(), cursor::Hide, DisableLineWrap)?;
        Ok(screen)
    }

    /// `None` if the user quits.
    fn run(&self, heading: &str, rows: &[String]) -> io::Result<Option<Answer>> {
        let mut selected = 0;
        loop {
            self.draw(heading, rows, selected)?;
            let Event::Key(KeyEvent {
                code,
                modifiers,
                kind: KeyEventKind::Press,
                ..
            }) = event::read()?
            else {
                continue;
            };
            match (code, modifiers.contains(KeyModifiers::CONTROL)) {
                (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => {
                    return Ok(Some(Answer::Resume(selected)));
                }
                (KeyCode::Char('n'), false) => return Ok(Some(Answer::New)),
                (KeyCode::Esc, _) => return Ok(Some(Answer::Back)),
                (KeyCode::Char('q'), false) | (KeyCode::Char('c' | 'd'), true) => return Ok(None),
                (KeyCode::Down | KeyCode::Char('j'), false) => {
                    selected = (selected + 1) % rows.len()
                }
                (KeyCode::Up | KeyCode::Char('k'), false) => {
                    selected = (selected + rows.len() - 1) % rows.len()
                }
                _ => {}
            }
        }
    }

    /// Leaves the cursor at the top of the list.
    fn draw(&self, heading: &str, rows: &[String], selected: usize) -> io::Result<()> {
        let first = (selected + 1).saturating_sub(ROWS_SHOWN);
        let mut frame = Vec::new();
        queue!(
            frame,
            Clear(ClearType::FromCursorDown),
            Print(one_line(heading)),
            Print("\r\n")
        )?;
        let mut lines = 1;
        for (index, row) in rows.iter().enumerate().skip(first).take(ROWS_SHOWN) {
            write!(
                frame,
                "{} {}\r\n",
                if index == selected { '>' } else { ' ' },
                one_line(row)
            )?;
            lines += 1;
        }
        queue!(
            frame,
            Print(format!("{}/{} · {KEYS}", selected + 1, rows.len())),
            cursor::MoveToPreviousLine(lines)
        )?;
        io::stderr().write_all(&frame)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // A terminal that has gone needs no restoring.
        let _ = execute!(
            io::stderr(),
            Clear(ClearType::FromCursorDown),
            EnableLineWrap,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}
