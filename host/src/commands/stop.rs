use std::path::PathBuf;

use clap::Args;
use futures_util::future::join_all;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{Report, count, one_line};
use scc_base::workspace::{FoundBy, Workspace};
use scc_sandbox::{Engine, RunningSandbox};
use serde_json::json;

use super::Context;

/// Stop running sandboxes
#[derive(Args)]
pub struct StopArgs {
    /// A sandbox's name from `scc list`, or a workspace [default: the current directory]
    #[arg(value_name = "SANDBOX|WORKSPACE")]
    target: Option<PathBuf>,
    /// Stop all of your sandboxes
    #[arg(short, long, conflicts_with = "target")]
    all: bool,
    /// Choose one from a list
    #[arg(short, long, conflicts_with_all = ["target", "all"])]
    interactive: bool,
    /// Outside a project, stop them all without being asked
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: &StopArgs, context: &Context) -> Result<Report> {
    let stopped = scc_sandbox::block_on(async {
        let engine = Engine::connect().await?;
        let chosen = choose(
            scc_sandbox::running(&engine, &context.paths).await?,
            args,
            context,
        )?;
        let containers: Vec<_> = chosen
            .iter()
            .map(|sandbox| sandbox.container(&engine))
            .collect();
        join_all(containers.iter().map(|container| container.stop()))
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        Ok(chosen)
    })?;
    let lines: Vec<_> = stopped
        .iter()
        .map(|sandbox| format!("Stopped {}", label(sandbox)))
        .collect();
    let text = if lines.is_empty() {
        "No sandbox is running here.".to_owned()
    } else {
        lines.join("\n")
    };
    Report::new("SandboxStop", json!({ "stopped": stopped }), text)
}

fn choose(
    mut running: Vec<RunningSandbox>,
    args: &StopArgs,
    context: &Context,
) -> Result<Vec<RunningSandbox>> {
    if args.interactive && !running.is_empty() {
        let labels: Vec<_> = running.iter().map(label).collect();
        let index = context.prompter.select(
            "Stop which sandbox?",
            &labels,
            "name the sandbox, or pass `--all`",
        )?;
        return Ok(vec![running.swap_remove(index)]);
    }
    if let Some(target) = &args.target {
        if let Some(index) = running.iter().position(|sandbox| sandbox.is_named(target)) {
            return Ok(vec![running.swap_remove(index)]);
        }
        if !target.exists() {
            let message = format!(
                "`{}` is neither a running sandbox nor a directory",
                target.display()
            );
            return Err(
                Error::new(Kind::Validation, message).hint("`scc list` shows the sandboxes")
            );
        }
    }
    if args.all {
        return Ok(running);
    }

    let workspace = Workspace::locate(&context.paths, args.target.as_deref())?;
    let is_here = |sandbox: &RunningSandbox| sandbox.workspace == workspace.root();
    if workspace.found_by() != FoundBy::CurrentDirectory || running.iter().any(is_here) {
        running.retain(is_here);
    } else if running.len() > 1 {
        context.prompter.agree(
            args.yes,
            &format!("Stop {}?", count(running.len(), "running session")),
        )?;
    }
    Ok(running)
}

fn label(sandbox: &RunningSandbox) -> String {
    one_line(&format!(
        "{} ({} in {})",
        sandbox.name,
        sandbox.running,
        sandbox.workspace.display()
    ))
    .into_owned()
}
