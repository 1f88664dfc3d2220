//! How a command comes under the gate, from the supervisor's side.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use nix::unistd::Pid;

use super::calls::{Supervisor, Watched};
use crate::sys::{self, Listener};

/// A command that has sent its descriptors to the supervisor. It starts when `starter` is dropped.
pub struct AcceptedCommand {
    pub id: Pid,
    /// Where warnings go. Dropping it lets whoever reads that stream see its end.
    pub stderr: Arc<File>,
    pub starter: OwnedFd,
}

impl AcceptedCommand {
    /// The other side of `join::enter`.
    pub fn accept(
        socket: &UnixStream,
        supervisor: &Arc<Supervisor>,
        gated: bool,
    ) -> io::Result<Self> {
        let mut id = [0; size_of::<i32>()];
        let mut descriptors = sys::receive_with_descriptors(socket, &mut id)?.into_iter();
        let mut next = || descriptors.next().ok_or(io::ErrorKind::InvalidData);
        let stderr = Arc::new(File::from(next()?));
        let starter = next()?;
        if gated {
            supervisor.watch(
                Listener::new(next()?)?,
                Watched::Command {
                    stderr: Arc::downgrade(&stderr),
                },
            )?;
        }
        Ok(Self {
            id: Pid::from_raw(i32::from_ne_bytes(id)),
            stderr,
            starter,
        })
    }
}
