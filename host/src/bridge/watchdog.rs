//! Kills an action's process group if `scc` dies first, since nothing else would then end it.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;

use tokio::process::Command;

/// Reads the group, then waits for a second line. The end of its input means that `scc` is gone.
const SCRIPT: &str = r#"read -r group && ! read -r released && kill -s KILL -- "-$group""#;

/// Dropping it without [`Self::release`] kills the group too.
#[derive(Debug)]
pub struct Watchdog(PipeWriter);

impl Watchdog {
    /// It has a group of its own, so a signal to `scc`'s whole group spares it.
    #[expect(
        clippy::disallowed_methods,
        reason = "the program is named by its absolute path"
    )]
    pub fn spawn() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", SCRIPT])
            .env_clear()
            .current_dir("/")
            .process_group(0);
        shell
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self(writer))
    }

    pub fn watch(&mut self, group: u32) {
        self.tell(&format!("{group}\n"));
    }

    /// Leaves the group alone: an action may have started a server that is meant to stay.
    pub fn release(mut self) {
        self.tell("\n");
    }

    fn tell(&mut self, line: &str) {
        // If someone has killed the watchdog, `scc` still keeps the time limit itself.
        let _ = self.0.write_all(line.as_bytes());
    }
}
