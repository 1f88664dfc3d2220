//! A second process that cleans up after a launch, so that the user does not wait for it, and so
//! that it happens even if the launch is killed.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use scc_base::error::{Describe, Result};
use scc_base::store::Lock;
use tokio::io::AsyncReadExt;
use tokio::time::{sleep, timeout};

use super::engine::Engine;
use super::garbage::collect_garbage;
use super::raw_mode::LentTerminal;
use super::terminal::Streams;

/// How long the engine gets to finish a request from a launch that was killed.
const SETTLING_TIME: Duration = Duration::from_secs(1);
const LEASE_REFRESH: Duration = Duration::from_hours(1);

/// The launch's handle on the janitor process, which starts cleaning up when this is dropped.
#[derive(Debug)]
pub struct Janitor(Child);

impl Janitor {
    /// The hidden subcommand that runs [`serve`].
    pub const SUBCOMMAND: &str = "janitor";

    #[expect(
        clippy::disallowed_methods,
        reason = "the program is scc itself, by its own path"
    )]
    pub fn spawn(engine: &Engine) -> Result<Self> {
        const FAILURE: &str = "cannot start the process that cleans up";
        let mut scc = Command::new(std::env::current_exe().describe(FAILURE)?);
        // It outlasts the launch, so it holds none of its secrets, pipes or directories.
        scc.arg(Self::SUBCOMMAND)
            .env_clear()
            .env("DOCKER_HOST", engine.endpoint())
            .env("HOME", "/")
            .current_dir("/");
        let terminal = if Streams::detect(true) == Streams::Terminal {
            Stdio::inherit()
        } else {
            Stdio::null()
        };
        scc.stdin(Stdio::piped())
            .stdout(terminal)
            .stderr(Stdio::null())
            .process_group(0);
        scc.spawn().map(Self).describe(FAILURE)
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // If the janitor is gone, the next launch's does the work.
        let _ = self.0.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
    }
}

/// Waits for the launch on stdin to end, collects garbage, and stays until nothing is warm.
pub async fn serve() -> Result<()> {
    let terminal = LentTerminal::on_stdout();
    let engine = Engine::connect().await?;
    let earlier_garbage = async {
        if engine.leases.expire() {
            collect_garbage(&engine).await;
        }
    };
    let ((), was_killed) = tokio::join!(earlier_garbage, outlast_launch(&engine, terminal));
    collect_garbage(&engine).await;
    if was_killed {
        sleep(SETTLING_TIME).await;
        collect_garbage(&engine).await;
    }

    // One janitor waits for all. It unlocks before it looks again, so no lease is left unwatched.
    while let Some(wait) = engine.leases.next_expiry() {
        let Some(_turn) = Lock::try_exclusive(&engine.lock_path("janitor"))? else {
            break;
        };
        sleep(wait.min(SETTLING_TIME * 5)).await;
        if engine.leases.expire() {
            collect_garbage(&engine).await;
        }
    }
    Ok(())
}

/// Waits for the launch to end, and says whether it was killed.
async fn outlast_launch(engine: &Engine, terminal: Option<LentTerminal>) -> bool {
    let mut launch = tokio::io::stdin();
    let was_killed = loop {
        match timeout(LEASE_REFRESH, launch.read_u8()).await {
            Ok(farewell) => break farewell.is_err(),
            Err(_) => engine.leases.refresh(),
        }
    };
    if was_killed && let Some(terminal) = terminal {
        terminal.restore();
    }
    was_killed
}
