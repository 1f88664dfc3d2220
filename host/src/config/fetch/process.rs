//! Running a program that may never finish.

use std::io::{self, ErrorKind};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub fn output_within(command: &mut Command, limit: Duration) -> io::Result<Output> {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pid = Pid::from_raw(child.id().cast_signed());
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    receiver.recv_timeout(limit).unwrap_or_else(|_| {
        // It may have ended just now, which serves as well.
        let _ = kill(pid, Signal::SIGKILL);
        Err(io::Error::new(ErrorKind::TimedOut, format!("it did not finish in {} s", limit.as_secs())))
    })
}
