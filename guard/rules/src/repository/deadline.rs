//! Runs a program for a limited time. A named pipe in place of one of its files keeps git waiting
//! for ever.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// As `Command::output`, but kills the program and fails with `TimedOut` once `limit` has passed.
pub fn output_within(mut command: Command, limit: Duration) -> io::Result<Output> {
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let streams = read_streams(&mut child, Instant::now() + limit);
    if streams.is_err() {
        child.kill()?;
    }
    let status = child.wait()?;
    let [stdout, stderr] = streams?;
    Ok(Output {
        status,
        stdout,
        stderr,
    })
}

fn read_streams(child: &mut Child, deadline: Instant) -> io::Result<[Vec<u8>; 2]> {
    let pipes = [
        child.stdout.take().map(OwnedFd::from),
        child.stderr.take().map(OwnedFd::from),
    ];
    let mut open: Vec<(usize, File)> = pipes
        .into_iter()
        .flatten()
        .map(File::from)
        .enumerate()
        .collect();
    let mut contents = [Vec::new(), Vec::new()];
    let mut buffer = [0; 16 << 10];
    while !open.is_empty() {
        let time_left = deadline
            .checked_duration_since(Instant::now())
            .ok_or(ErrorKind::TimedOut)?;
        let mut watched: Vec<PollFd> = open
            .iter()
            .map(|(_, pipe)| PollFd::new(pipe.as_fd(), PollFlags::POLLIN))
            .collect();
        match poll(
            &mut watched,
            PollTimeout::try_from(time_left).unwrap_or(PollTimeout::MAX),
        ) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        let Some(ready) = watched.iter().position(|pipe| pipe.any() == Some(true)) else {
            continue;
        };
        let (stream, pipe) = &mut open[ready];
        match pipe.read(&mut buffer)? {
            0 => _ = open.remove(ready),
            length => contents[*stream].extend_from_slice(&buffer[..length]),
        }
    }
    Ok(contents)
}
