use clap::Args;
use jiff::Timestamp;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{Report, count};
use scc_base::workspace::Workspace;
use scc_config::exceptions::Store;
use scc_config::format::Exception;
use serde_json::json;

use crate::commands::Context;
use crate::settings;

/// Delete an exception
#[derive(Args)]
pub struct DeleteArgs {
    /// Its id, or its name
    id: String,
    /// Go ahead without being asked
    #[arg(short, long)]
    yes: bool,
}

/// Delete all exceptions of yours, or of the repository
#[derive(Args)]
pub struct ResetArgs {
    /// Yours
    #[arg(long, required_unless_present = "repo")]
    user: bool,
    /// The repository's
    #[arg(long)]
    repo: bool,
    /// Go ahead without being asked
    #[arg(short, long)]
    yes: bool,
}

pub fn delete(args: &DeleteArgs, context: &Context) -> Result<Report> {
    if context.prompter.is_interactive() {
        context
            .prompter
            .agree(args.yes, &format!("Delete the exception {}?", args.id))?;
    }
    let removed = remove(context, true, true, |it| {
        it.id == args.id || it.name.as_ref() == Some(&args.id)
    })?;
    if removed.is_empty() {
        let message = format!(
            "neither you nor the repository has an exception `{}`",
            args.id
        );
        return Err(Error::new(Kind::General, message).hint("see `scc exception list --all`"));
    }
    report(&removed)
}

/// The repository's file is left alone, since any change to it needs approving again.
pub fn cleanup(context: &Context) -> Result<Report> {
    let now = Timestamp::now();
    report(&remove(context, true, false, |exception| {
        !exception.is_active(now)
    })?)
}

pub fn reset(args: &ResetArgs, context: &Context) -> Result<Report> {
    context
        .prompter
        .agree(args.yes, "Delete all of these exceptions?")?;
    report(&remove(context, args.user, args.repo, |_| true)?)
}

fn remove(
    context: &Context,
    of_user: bool,
    of_repository: bool,
    unwanted: impl Fn(&Exception) -> bool,
) -> Result<Vec<Exception>> {
    let workspace = Workspace::locate(&context.paths, None)?;
    let stores = [
        of_user.then_some(Store::User),
        of_repository.then_some(Store::Shared(workspace.root())),
    ];
    let removed = stores
        .into_iter()
        .flatten()
        .map(|store| settings::remove_exceptions(&context.paths, store, &unwanted));
    Ok(removed.collect::<Result<Vec<_>>>()?.concat())
}

fn report(removed: &[Exception]) -> Result<Report> {
    let ids: Vec<&str> = removed
        .iter()
        .map(|exception| exception.id.as_str())
        .collect();
    Report::new(
        "ExceptionDelete",
        json!({ "deleted": ids }),
        format!("Deleted {}.", count(ids.len(), "exception")),
    )
}
