//! A second command in a sandbox that another `scc` is running.

use std::path::Path;

use super::interrupts::{Interrupt, Interrupts};
use crate::error::{Error, Kind, Result};
use crate::sandbox::{Container, Execution, Streams};

/// Returns the command's exit code. It gets none of the agent's secrets.
pub async fn join(container: &Container, argv: Vec<String>, directory: &Path, streams: Streams) -> Result<u8> {
    let mut interrupts = Interrupts::catch()?;
    let execution = Execution { argv, directory: Some(directory.display().to_string()), ..Execution::default() };
    tokio::select! {
        exit_code = container.run(execution, streams) => {
            exit_code?.ok_or_else(|| Error::new(Kind::General, "the sandbox has ended"))
        }
        Interrupt::Signal(signal) = interrupts.next() => Ok(128 + signal as u8),
    }
}
