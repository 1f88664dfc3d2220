//! Bulk streams between a sandbox and the host, which bypass the channel.

use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub const SUBCOMMAND: &str = "relay";

pub const PORT_SUBCOMMAND: &str = "relay-port";

pub const BUFFER_SIZE: usize = 128 << 10;

/// Asks a service of the host to connect a relay to this socket. It answers when it has hung up.
#[derive(Debug, Serialize, Deserialize)]
pub struct Invitation {
    pub socket: PathBuf,
}

/// Not `io::copy`: its `splice` locks a pipe while it waits, which stalls a dialogue.
pub fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_SIZE];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => to.write_all(&buffer[..length])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
