//! A second command in a sandbox that another `scc` is running.

use std::path::Path;

use scc_base::error::{Error, Kind, Result};
use scc_sandbox::{Engine, Execution, Janitor, RunningSandbox, Streams};

use super::interrupts::{Interrupt, Interrupts};

/// An engine cannot signal a command that it started, so the command's processes carry a mark.
const MARK: &str = "SCC_SHELL_ID";
const SIGNAL_MARKED: &str =
    r#"grep -lszx -- "$2" /proc/[0-9]*/environ | cut -d/ -f3 | xargs -r kill -s "$1""#;

/// Returns the command's exit code. It is not given the agent's secrets.
pub async fn join(
    engine: &Engine,
    sandbox: &RunningSandbox,
    argv: Vec<String>,
    directory: &Path,
    streams: Streams,
) -> Result<u8> {
    let container = sandbox.container(engine);
    let _restores_terminal = (streams == Streams::Terminal)
        .then(|| Janitor::spawn(engine))
        .transpose()?;
    let mut interrupts = Interrupts::catch()?;
    let id = format!(
        "{}-{}",
        std::process::id(),
        jiff::Timestamp::now().as_nanosecond()
    );
    let mark = format!("{MARK}={id}");
    let directory = Some(directory.display().to_string());
    let execution = Execution {
        argv,
        directory,
        environment: [(MARK.to_owned(), id)].into(),
    };
    tokio::select! {
        exit_code = container.run(execution, streams) => {
            exit_code?.ok_or_else(|| Error::new(Kind::General, "the sandbox has ended"))
        }
        Interrupt::Signal(signal) = interrupts.next() => {
            let relay = ["sh", "-c", SIGNAL_MARKED, "sh", signal.as_str(), &mark];
            // It fails if they have ended by themselves.
            let _ = interrupts.or_cancel(container.output(&relay, &[])).await;
            Ok(128 + signal as u8)
        }
    }
}
