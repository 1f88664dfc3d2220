//! Connects `scc`'s own streams to a command in a sandbox, as if the command were local.

#![expect(
    clippy::disallowed_methods,
    reason = "it joins a sandbox's streams to scc's own"
)]

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bollard::container::LogOutput;
use futures_util::StreamExt;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use scc_base::error::{Describe, Result};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use super::container::{BUFFER_SIZE, Container, Exec, Execution, Frames, Input};
use super::full_screen::FullScreenWatch;
use super::raw_mode::RawMode;
use super::terminal_identity;

/// How much output may wait for a slow reader before the command has to wait too.
const BACKLOG: usize = 1 << 20;
/// More than the engine and its pipes can be holding when a command ends.
const FINAL_BACKLOG: usize = 16 << 20;
const STALL: Duration = Duration::from_millis(250);

/// What the shell reports for a command whose reader has gone.
const BROKEN_PIPE: u8 = 128 + Signal::SIGPIPE as u8;
const KILLED: u8 = 128 + Signal::SIGKILL as u8;
const GATE_FAILED: u8 = 125;

/// Where a command's streams lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streams {
    /// A terminal of its own, which mirrors the user's.
    Terminal,
    Pipes,
    /// Pipes, with its stdout on stderr, because stdout is kept for the JSON envelope.
    PipesToStderr,
}

impl Streams {
    /// A terminal merges stderr into stdout, so a redirected stderr means pipes, unless the command
    /// is `interactive` and no use without a terminal.
    pub fn detect(interactive: bool) -> Self {
        let terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        if terminal && (interactive || io::stderr().is_terminal()) {
            Self::Terminal
        } else {
            Self::Pipes
        }
    }
}

impl Container {
    /// Runs a command under the gate on the user's streams, and returns its exit code: `None` if
    /// the sandbox ended first. The terminal is restored when this returns or is dropped.
    pub async fn run(&self, mut execution: Execution, streams: Streams) -> Result<Option<u8>> {
        let tty = streams == Streams::Terminal;
        execution
            .environment
            .extend(terminal_identity::variables(tty));
        // It outlasts raw mode, whose end leaves the alternate screen if the command did not.
        let full_screen = Arc::new(Mutex::new(FullScreenWatch::default()));
        let mut raw_mode = tty.then(RawMode::enter).transpose()?;
        let (exec, input, frames) = self.exec(execution.under_gate(), tty).await?;

        // Dropping the writer ends the thread, which would otherwise take the user's next key.
        let (stop, _stop_on_drop) = io::pipe().describe("cannot create a pipe")?;
        let runtime = Handle::current();
        std::thread::spawn(move || forward_input(&stop, input, &runtime));

        tokio::select! {
            written = forward_output(&exec, frames, streams, full_screen.clone()) => match written {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(Some(BROKEN_PIPE)),
                written => written.describe("cannot write the command's output")?,
            },
            Err(error) = follow_size(&exec), if tty => return Err(error),
        }
        let mut exit_code = exec.exit_code().await;
        // A command also gets one of these exit codes when the whole sandbox ends, so check whether
        // that still runs.
        if matches!(exit_code, Some(KILLED | GATE_FAILED))
            && self.output(&["true"], &[]).await.is_err()
        {
            exit_code = None;
        }
        if let Some(raw_mode) = &mut raw_mode {
            raw_mode.command_tidied_up = exit_code.is_some_and(|code| code <= 128);
        }
        Ok(exit_code)
    }
}

async fn follow_size(exec: &Exec) -> Result<()> {
    let mut resized =
        signal(SignalKind::window_change()).describe("cannot watch the terminal's size")?;
    loop {
        if let Ok(size) = crossterm::terminal::size() {
            exec.resize(size).await;
        }
        resized.recv().await;
    }
}

/// Copies stdin until it ends, the command stops reading, or `stop` closes.
fn forward_input(stop: &PipeReader, mut input: Input, runtime: &Handle) -> io::Result<()> {
    let mut stdin = unbuffered(io::stdin().as_fd())?;
    let mut buffer = vec![0; BUFFER_SIZE];
    loop {
        let mut watched =
            [stop.as_fd(), stdin.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        match poll(&mut watched, PollTimeout::NONE) {
            Err(Errno::EINTR) => continue,
            _ if watched[0].any() == Some(true) => break,
            _ => {}
        }
        match stdin.read(&mut buffer) {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock
                ) => {}
            Ok(0) | Err(_) => break,
            Ok(length) => runtime.block_on(input.write_all(&buffer[..length]))?,
        }
    }
    runtime.block_on(input.shutdown())
}

/// Two seconds after a command ends, the engine discards the output that nobody has taken. So
/// while the reader is stalled this watches for the end, and then takes the rest into memory.
async fn forward_output(
    exec: &Exec,
    mut frames: Frames,
    streams: Streams,
    full_screen: Arc<Mutex<FullScreenWatch>>,
) -> io::Result<()> {
    let mut stderr = unbuffered(io::stderr().as_fd())?;
    let mut stdout = if streams == Streams::PipesToStderr {
        stderr.try_clone()?
    } else {
        unbuffered(io::stdout().as_fd())?
    };
    let room = Arc::new(Semaphore::new(BACKLOG));
    let (backlog, mut queued) = mpsc::unbounded_channel();
    let mut writer = tokio::task::spawn_blocking(move || {
        while let Some((frame, _room)) = queued.blocking_recv() {
            let sink = if matches!(frame, LogOutput::StdErr { .. }) {
                &mut stderr
            } else {
                &mut stdout
            };
            write_fully(sink, frame.as_ref())?;
            if streams == Streams::Terminal {
                full_screen
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .follow(frame.as_ref());
            }
        }
        Ok(())
    });

    let read = async move {
        let mut ended = false;
        while let Some(Ok(frame)) = frames.next().await {
            let size = frame.as_ref().len().min(BACKLOG) as u32;
            let taken = loop {
                match timeout(STALL, room.clone().acquire_many_owned(size)).await {
                    Ok(taken) => break taken,
                    // The engine does not answer about an exec while it waits for its output to be
                    // read.
                    Err(_) if !ended && timeout(STALL * 2, exec.is_running()).await != Ok(true) => {
                        ended = true;
                        room.add_permits(FINAL_BACKLOG);
                    }
                    Err(_) => {}
                }
            };
            // If the writer has failed, its error ends this.
            let _ = backlog.send((frame, taken));
        }
    };
    tokio::select! {
        failure = &mut writer => failure?,
        () = read => writer.await?,
    }
}

fn unbuffered(stream: BorrowedFd) -> io::Result<File> {
    stream.try_clone_to_owned().map(File::from)
}

/// Like `write_all`, also on a descriptor that another process has made non-blocking.
fn write_fully(sink: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match sink.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock
                ) =>
            {
                let _ = poll(
                    &mut [PollFd::new(sink.as_fd(), PollFlags::POLLOUT)],
                    PollTimeout::NONE,
                );
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
