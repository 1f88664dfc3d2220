//! A container, and the processes that `scc` starts in it.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::time::Duration;

use bollard::container::LogOutput;
use bollard::errors::Error as EngineError;
use bollard::exec::{CreateExecOptions, ResizeExecOptions, StartExecOptions, StartExecResults};
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{
    AttachContainerOptions, CreateContainerOptions, StopContainerOptions,
};
use futures_util::{Stream, StreamExt};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::task::JoinHandle;

use super::engine::{Engine, status};
use super::guard_binary;
use super::progress::Progress;
use super::specification::assignments;

pub(super) const BUFFER_SIZE: usize = 256 << 10;
const KEPT_STDERR: usize = 8 << 10;
/// The most that [`Container::output`] takes from a process that the agent may have replaced.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
const STOP_GRACE_SECONDS: i32 = 10;

/// The engine holds back the start of this sequence, so its default would swallow Ctrl-P.
const UNUSED_DETACH_KEYS: &str = "ctrl-^,ctrl-],ctrl-^,ctrl-],ctrl-^,ctrl-]";

pub(super) type Input = Pin<Box<dyn AsyncWrite + Send>>;
pub(super) type Frames =
    Pin<Box<dyn Stream<Item = std::result::Result<LogOutput, EngineError>> + Send>>;

#[derive(Clone, Debug)]
pub struct Container {
    engine: Engine,
    name: String,
}

/// A command to run in a sandbox.
#[derive(Clone, Debug, Default)]
pub struct Execution {
    pub argv: Vec<String>,
    pub directory: Option<String>,
    /// Added to the container's. The engine shows it to nobody, so it may hold secrets.
    pub environment: BTreeMap<String, String>,
}

/// A process whose streams `scc` itself reads and writes.
pub struct Process {
    /// Call `shutdown` to close it.
    pub stdin: Input,
    pub stdout: DuplexStream,
    /// The last of its stderr, once it has ended.
    pub stderr: JoinHandle<String>,
}

/// The engine's record of a process that it has started.
#[derive(Clone, Debug)]
pub(super) struct Exec {
    engine: Engine,
    id: String,
}

impl Execution {
    pub fn of<S: AsRef<str>>(argv: &[S]) -> Self {
        Self {
            argv: argv.iter().map(|word| word.as_ref().to_owned()).collect(),
            ..Self::default()
        }
    }

    /// The engine starts processes outside the exec gate, so each one joins it first.
    pub(super) fn under_gate(mut self) -> Self {
        self.argv.splice(
            ..0,
            [guard_binary::IN_SANDBOX, "join", "--"].map(String::from),
        );
        self
    }

    /// Under the gate too, but never taken for the command that signals are meant for.
    fn into_helper(mut self) -> Self {
        self.argv.splice(
            ..0,
            [guard_binary::IN_SANDBOX, "join", "--helper", "--"].map(String::from),
        );
        self
    }
}

impl Container {
    pub(super) fn named(engine: &Engine, name: &str) -> Self {
        Self {
            engine: engine.clone(),
            name: name.to_owned(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Starts a command under the gate, with no terminal.
    pub async fn spawn<S: AsRef<str>>(&self, argv: &[S]) -> Result<Process> {
        let (_, input, frames) = self.exec(Execution::of(argv).into_helper(), false).await?;
        Ok(Process::new(input, frames))
    }

    /// Stdout of a command, under the gate, that must succeed.
    pub async fn output<S: AsRef<str>>(&self, argv: &[S], input: &[u8]) -> Result<Vec<u8>> {
        self.output_of(Execution::of(argv), input).await
    }

    /// Like [`Container::output`], with a directory or an environment.
    pub async fn output_of(&self, execution: Execution, input: &[u8]) -> Result<Vec<u8>> {
        let failure = format!(
            "`{}` failed in the sandbox",
            execution.argv.first().map_or("", String::as_str)
        );
        let (exec, stdin, frames) = self.exec(execution.into_helper(), false).await?;
        let Process {
            mut stdin,
            stdout,
            stderr,
        } = Process::new(stdin, frames);

        let mut stdout = stdout.take(MAX_OUTPUT_BYTES);
        let mut output = Vec::new();
        // If the command stops reading, its exit code says why.
        let write = async { stdin.write_all(input).await.and(stdin.shutdown().await) };
        tokio::join!(write, stdout.read_to_end(&mut output))
            .1
            .describe(&failure)?;
        if stdout.limit() == 0 {
            return Err(Error::new(Kind::General, failure).cause("it printed more than 64 MiB"));
        }
        match exec.exit_code().await {
            Some(0) => Ok(output),
            _ => Err(Error::new(Kind::General, failure).cause(stderr.await.unwrap_or_default())),
        }
    }

    /// Runs a long command under the gate, and shows only its latest line. A failure quotes its
    /// last lines.
    pub async fn run_with_progress(&self, execution: Execution, title: &str) -> Result<()> {
        let mut progress = Progress::start(title);
        let message = match self
            .follow(execution.into_helper(), &[], &mut progress)
            .await?
        {
            Some(0) => return Ok(()),
            Some(code) => format!("`{title}` exited with {code}"),
            None => format!("the sandbox ended during `{title}`"),
        };
        Err(Error::new(Kind::General, message).cause(format!("\n{}", progress.last_lines())))
    }

    /// Feeds a process, passes what it prints to `progress`, and returns its exit code.
    pub(super) async fn follow(
        &self,
        execution: Execution,
        input: &[u8],
        progress: &mut Progress,
    ) -> Result<Option<u8>> {
        let (exec, mut stdin, mut frames) = self.exec(execution, false).await?;
        let read = async {
            while let Some(Ok(frame)) = frames.next().await {
                progress.feed(frame.as_ref());
            }
            progress.feed(b"\n");
        };
        // If the process stops reading, its exit code says why.
        let _ = tokio::join!(
            async { stdin.write_all(input).await.and(stdin.shutdown().await) },
            read
        );
        Ok(exec.exit_code().await)
    }

    /// Freezes every process.
    pub async fn pause(&self) -> Result<()> {
        self.engine
            .api
            .pause_container(&self.name)
            .await
            .describe("cannot pause the sandbox")
    }

    pub async fn unpause(&self) -> Result<()> {
        self.engine
            .api
            .unpause_container(&self.name)
            .await
            .describe("cannot resume the sandbox")
    }

    /// Asks the processes to end, and kills them if they do not.
    pub async fn stop(&self) -> Result<()> {
        let options = StopContainerOptions {
            t: Some(STOP_GRACE_SECONDS),
            ..Default::default()
        };
        match self
            .engine
            .api
            .stop_container(&self.name, Some(options))
            .await
        {
            Err(error) if status(&error) == Some(404) => Ok(()),
            result => result
                .map(drop)
                .describe(&format!("cannot stop `{}`", self.name)),
        }
    }

    /// Kills and removes it, and says whether it is gone. If not, the next garbage collection tries
    /// again.
    pub async fn remove(&self) -> bool {
        self.engine.remove_container(&self.name).await
    }

    pub(super) async fn create(&self, body: ContainerCreateBody) -> Result<()> {
        output::debug(format_args!(
            "creating {} from {}",
            self.name,
            body.image.as_deref().unwrap_or_default()
        ));
        let options = CreateContainerOptions {
            name: Some(self.name.clone()),
            ..Default::default()
        };
        self.engine
            .api
            .create_container(Some(options), body)
            .await
            .map(drop)
            .describe("cannot create a container")
    }

    pub(super) async fn start(&self) -> Result<()> {
        output::debug(format_args!("starting {}", self.name));
        self.engine
            .api
            .start_container(&self.name, None)
            .await
            .map(drop)
            .describe("cannot start a container")
    }

    /// The streams of the first process. Call it before the start, or its first output is lost.
    pub(super) async fn attach(&self) -> Result<Process> {
        let all = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let streams = self
            .engine
            .api
            .attach_container(&self.name, Some(all))
            .await;
        streams
            .map(|streams| Process::new(streams.input, streams.output))
            .describe("cannot attach to the sandbox")
    }

    pub(super) async fn exec(
        &self,
        execution: Execution,
        tty: bool,
    ) -> Result<(Exec, Input, Frames)> {
        let failure = format!("cannot start a process in `{}`", self.name);
        output::debug(format_args!("starting a process in {}", self.name));
        let options = CreateExecOptions {
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            tty: Some(tty),
            detach_keys: Some(UNUSED_DETACH_KEYS.to_owned()),
            env: Some(assignments(&execution.environment)),
            cmd: Some(execution.argv),
            working_dir: execution.directory,
            ..Default::default()
        };
        let id = self
            .engine
            .api
            .create_exec(&self.name, options)
            .await
            .describe(&failure)?
            .id;
        let options = StartExecOptions {
            detach: false,
            tty,
            output_capacity: Some(BUFFER_SIZE),
        };
        match self
            .engine
            .api
            .start_exec(&id, Some(options))
            .await
            .describe(&failure)?
        {
            StartExecResults::Attached { input, output } => Ok((
                Exec {
                    engine: self.engine.clone(),
                    id,
                },
                input,
                output,
            )),
            StartExecResults::Detached => Err(Error::new(Kind::General, failure)),
        }
    }
}

impl Exec {
    /// For a process whose output has ended. `None` if its container, or the engine, is gone.
    pub async fn exit_code(&self) -> Option<u8> {
        let mut pause = Duration::from_millis(1);
        loop {
            let state = self.engine.api.inspect_exec(&self.id).await.ok()?;
            if state.running != Some(true) {
                return state.exit_code.and_then(|code| u8::try_from(code).ok());
            }
            // A process can close its streams and go on, and the API has no way to wait for an
            // exec.
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(200));
        }
    }

    pub async fn is_running(&self) -> bool {
        self.engine
            .api
            .inspect_exec(&self.id)
            .await
            .is_ok_and(|state| state.running == Some(true))
    }

    pub async fn resize(&self, (width, height): (u16, u16)) {
        // It fails only once the process has ended.
        let _ = self
            .engine
            .api
            .resize_exec(&self.id, ResizeExecOptions { width, height })
            .await;
    }
}

impl Process {
    fn new(stdin: Input, mut frames: Frames) -> Self {
        let (stdout, mut sink) = tokio::io::duplex(BUFFER_SIZE);
        let stderr = tokio::spawn(async move {
            let mut stderr = Vec::new();
            while let Some(Ok(frame)) = frames.next().await {
                if let LogOutput::StdErr { message } = frame {
                    stderr.extend_from_slice(&message);
                    stderr.drain(..stderr.len().saturating_sub(KEPT_STDERR));
                } else if sink.write_all(frame.as_ref()).await.is_err() {
                    break;
                }
            }
            String::from_utf8_lossy(&stderr).trim().to_owned()
        });
        Self {
            stdin,
            stdout,
            stderr,
        }
    }
}
