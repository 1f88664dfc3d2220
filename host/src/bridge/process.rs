//! Runs one argv in a process group of its own, within a time limit and in bounded memory.

use std::fmt;
use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use scc_config::DevAction;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::directory::WorkingDirectory;
use super::tail::Tail;
use super::watchdog::Watchdog;

/// How long to read on after the exit. A server that the action left running keeps the pipes open.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
    NotRun(io::Error),
}

impl Ending {
    pub fn status(&self) -> &'static str {
        match self {
            Self::Exited(status) if status.success() => "succeeded",
            Self::TimedOut => "timed_out",
            _ => "failed",
        }
    }

    pub fn exit_code(&self) -> Option<i32> {
        if let Self::Exited(status) = self {
            status.code()
        } else {
            None
        }
    }

    pub fn timed_out(&self) -> bool {
        matches!(self, Self::TimedOut)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "it ended with {status}"),
            Self::TimedOut => f.write_str("it timed out, and its process group was killed"),
            Self::Interrupted => {
                f.write_str("it was interrupted, and its process group was killed")
            }
            Self::NotRun(error) => write!(f, "its program cannot be run: {error}"),
        }
    }
}

#[derive(Debug)]
pub struct Execution {
    pub ending: Ending,
    pub duration: Duration,
    pub stdout: Tail,
    pub stderr: Tail,
}

pub async fn execute(
    action: &DevAction,
    directory: &WorkingDirectory,
    output_limit: usize,
    interrupt: impl Future,
) -> Execution {
    let started = Instant::now();
    let mut stdout = Tail::new(output_limit);
    let mut stderr = Tail::new(output_limit);
    let ending = match spawn(&action.argv, directory) {
        Ok((mut child, watchdog)) => {
            let pipes = (child.stdout.take(), child.stderr.take());
            let mut reading = pin!(
                async { tokio::join!(read(pipes.0, &mut stdout), read(pipes.1, &mut stderr)) }
                    .shared()
            );
            let waiting = wait(
                &mut child,
                Duration::from_secs(action.timeout_seconds),
                interrupt,
            );
            let ending = tokio::select! {
                ending = waiting => ending,
                never = reading.clone().then(|_| std::future::pending()) => never,
            };
            watchdog.release();
            // Running out of time only means that nothing more is read.
            let _ = timeout(LINGER, &mut reading).await;
            ending
        }
        Err(error) => Ending::NotRun(error),
    };
    Execution {
        ending,
        duration: started.elapsed(),
        stdout,
        stderr,
    }
}

#[expect(
    clippy::disallowed_methods,
    reason = "an approved dev action runs as it would in the developer's shell"
)]
fn spawn(argv: &[String], directory: &WorkingDirectory) -> io::Result<(Child, Watchdog)> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut watchdog = Watchdog::spawn()?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(directory.path_for_child())
        .env("PWD", &directory.path)
        .process_group(0);
    let child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some(leader) = child.id() {
        watchdog.watch(leader);
    }
    Ok((child, watchdog))
}

async fn wait(child: &mut Child, limit: Duration, interrupt: impl Future) -> Ending {
    let ending = tokio::select! {
        status = child.wait() => return status.map_or_else(Ending::NotRun, Ending::Exited),
        () = sleep(limit) => Ending::TimedOut,
        _ = interrupt => Ending::Interrupted,
    };
    // The leader is not reaped yet, so its id still names this group and no other.
    if child
        .id()
        .is_some_and(|leader| killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL).is_ok())
    {
        let _ = timeout(LINGER, child.wait()).await;
    }
    ending
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, tail: &mut Tail) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        tail.push(&buffer[..length]);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test]
    async fn an_action_runs_in_the_directory_that_was_checked() {
        let scratch = tempfile::tempdir().unwrap();
        let [workspace, outside] =
            ["project", "outside"].map(|name| scratch.path().canonicalize().unwrap().join(name));
        [workspace.join("sub"), outside.clone()]
            .iter()
            .try_for_each(fs::create_dir_all)
            .unwrap();
        let directory = WorkingDirectory::open(&workspace, "sub").unwrap();
        fs::rename(workspace.join("sub"), workspace.join("checked")).unwrap();
        std::os::unix::fs::symlink(&outside, workspace.join("sub")).unwrap();

        let (mut child, watchdog) = spawn(&["touch".into(), "ran".into()], &directory).unwrap();
        assert!(child.wait().await.unwrap().success());
        watchdog.release();
        assert!(workspace.join("checked/ran").exists() && !outside.join("ran").exists());
    }
}
