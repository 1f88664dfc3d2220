use std::path::Path;

use clap::Args;
use jiff::tz::TimeZone;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{Report, one_line};
use scc_config::LoadOptions;
use serde_json::json;

use super::Context;
use crate::audit::AuditLog;
use crate::settings;
use crate::supervisor::{Releases, find_refusal};

/// Let one refused command run once, when the agent tries it again
#[derive(Args)]
pub struct AllowOnceArgs {
    /// The id in the refusal, the exit summary or `scc audit log`
    id: String,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: &AllowOnceArgs, context: &Context) -> Result<Report> {
    let log = AuditLog::new(&context.paths);
    let refusal = find_refusal(log.clone(), &args.id);
    let workspace = refusal
        .as_ref()
        .ok()
        .and_then(|refusal| refusal.get("workspace_path"));
    require_permission(context, workspace.map_or(&context.paths.state, Path::new))?;
    let refusal = refusal?;

    let command = refusal.subject.as_deref().unwrap_or_default();
    let directory = refusal.get("cwd").unwrap_or_default();
    let rule = refusal.get("rule").unwrap_or_default();
    let what = format!("`{}` in `{}`", one_line(command), one_line(directory));
    // It is the agent who says what an id stands for, so show what it really is.
    let question = format!(
        "Let {what} run once? It was refused because {}.",
        one_line(&refusal.message)
    );
    context
        .prompter
        .agree(args.yes || !context.prompter.is_interactive(), &question)?;

    let expires_at = Releases::new(&context.paths).grant(&refusal, &log)?;
    let until = expires_at
        .to_zoned_datetime(TimeZone::system())
        .strftime("%H:%M");
    let data = json!({ "id": args.id, "command": command, "cwd": directory, "rule": rule, "expires_at": expires_at });
    Report::new(
        "AllowOnce",
        data,
        format!("{what} may run once, until {until}."),
    )
}

/// Each session's supervisor holds to its own policy. This says so before the developer waits in vain.
fn require_permission(context: &Context, workspace: &Path) -> Result<()> {
    if settings::load(&context.paths, workspace, &LoadOptions::default())?
        .guard_policy()
        .allow_once
    {
        return Ok(());
    }
    Err(Error::new(
        Kind::Governance,
        "the policy does not let a refused command be released",
    )
    .cause("`safety_net.allow_once` is false")
    .hint("if the command is right, run it yourself outside the sandbox"))
}
