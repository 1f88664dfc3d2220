use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_base::workspace::Workspace;
use scc_sandbox::{Engine, RunningSandbox};
use serde_json::json;

use super::Context;
use super::launching::{LaunchArgs, streams};
use crate::launch::{self, Task};

/// Open a shell in the workspace's running sandbox, or in a new one
#[derive(Args)]
pub struct ShellArgs {
    /// A sandbox's name from `scc list`, or a workspace [default: the current directory]
    #[arg(value_name = "SANDBOX|WORKSPACE")]
    target: Option<PathBuf>,
    /// Run this instead of bash
    #[arg(last = true)]
    command: Vec<String>,
}

pub fn run(args: ShellArgs, context: &Context) -> Result<Report> {
    let interactive = args.command.is_empty();
    let argv = if interactive {
        vec!["bash".to_owned()]
    } else {
        args.command
    };
    let joined = scc_sandbox::block_on(async {
        let engine = Engine::connect().await?;
        let running = scc_sandbox::running(&engine, &context.paths).await?;
        let Some((sandbox, directory)) = choose(running, args.target.as_ref(), context)? else {
            return Ok(None);
        };
        let exit_code = launch::join(
            &engine,
            &sandbox,
            argv.clone(),
            &directory,
            streams(context, interactive),
        )
        .await?;
        Ok(Some((sandbox.name, exit_code)))
    })?;
    if let Some((sandbox, exit_code)) = joined {
        let report = Report::new(
            "Session",
            json!({ "sandbox": sandbox, "exit_code": exit_code }),
            "",
        )?;
        return Ok(report.with_exit_code(exit_code));
    }

    output::note("no sandbox is running here, so this is a new one");
    let defaults = LaunchArgs::default();
    let workspace = Workspace::locate(&context.paths, args.target.as_deref())?;
    defaults.run_or_preview(
        context,
        defaults.prepare(context, workspace, Task::Command(argv))?,
        interactive,
    )
}

/// The named sandbox or the workspace's newest, and the directory to start in.
fn choose(
    running: Vec<RunningSandbox>,
    target: Option<&PathBuf>,
    context: &Context,
) -> Result<Option<(RunningSandbox, PathBuf)>> {
    if let Some(named) = running
        .iter()
        .find(|sandbox| target.is_some_and(|target| sandbox.is_named(target)))
    {
        return Ok(Some((named.clone(), named.workspace.clone())));
    }
    let workspace = Workspace::locate(&context.paths, target.map(PathBuf::as_path))?;
    let newest = running
        .into_iter()
        .find(|sandbox| sandbox.workspace == workspace.root());
    Ok(newest.map(|sandbox| (sandbox, workspace.entry().to_owned())))
}
