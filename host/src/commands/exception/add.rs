use clap::Args;
use jiff::ZonedDateTime;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output::{self, Report};
use scc_config::exceptions::{self, Store};
use scc_config::format::{Exception, Scope, Targets};
use scc_config::grant;
use serde_json::json;

use super::expiry::Expiry;
use crate::commands::Context;
use crate::commands::scope::ScopeArgs;
use crate::settings;

/// Add an exception. It lifts a denial, and never a security block
#[derive(Args)]
pub struct AddArgs {
    /// A name to know it by
    name: Option<String>,
    /// A plugin, or a pattern of plugins, to let through
    #[arg(long, value_name = "PLUGIN")]
    allow_plugin: Vec<String>,
    /// An MCP server, or a pattern of servers, to let through
    #[arg(long, value_name = "SERVER")]
    allow_mcp: Vec<String>,
    /// Store nothing, and print an entry for `exceptions` in the organisation's file
    #[arg(long, requires = "id", conflicts_with = "shared")]
    policy: bool,
    /// The id of a --policy exception
    #[arg(long, requires = "policy")]
    id: Option<String>,
    #[command(flatten)]
    terms: Terms,
}

/// Add an exception for one plugin or MCP server that is denied now
#[derive(Args)]
pub struct UnblockArgs {
    /// The plugin or server, as `scc config explain` names it
    target: String,
    /// Go ahead without being asked
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    terms: Terms,
}

#[derive(Args)]
struct Terms {
    /// Why it is needed (required)
    #[arg(long)]
    reason: Option<String>,
    /// A ticket to record with it
    #[arg(long)]
    ticket: Option<String>,
    #[command(flatten)]
    expiry: Expiry,
    /// Store it in the repository, where each developer approves it with `scc trust`
    #[arg(long)]
    shared: bool,
    #[command(flatten)]
    scope: ScopeArgs,
}

impl Terms {
    /// With a `policy_id`, it is one for the organisation to publish.
    fn exception(
        &self,
        allow: Targets,
        name: Option<String>,
        policy_id: Option<String>,
    ) -> Result<Exception> {
        let reason = self
            .reason
            .as_deref()
            .map(str::trim)
            .filter(|reason| !reason.is_empty());
        let reason = reason.ok_or_else(|| {
            Error::new(Kind::General, "an exception needs a reason").hint("pass `--reason TEXT`")
        })?;
        let now = ZonedDateTime::now()
            .with()
            .subsec_nanosecond(0)
            .build()
            .describe("cannot read the clock")?;
        let (scope, expires_at) = match policy_id {
            Some(_) => (Scope::Policy, self.expiry.end(&now)?),
            None => (Scope::Local, self.expiry.local_end(&now)?),
        };
        Ok(Exception {
            id: policy_id.unwrap_or_else(|| exceptions::new_id(now.timestamp())),
            name,
            created_at: now.timestamp(),
            expires_at,
            reason: reason.into(),
            ticket: self.ticket.clone(),
            scope,
            allow,
            other: serde_json::Map::new(),
        })
    }

    fn store(&self, context: &Context, exception: &Exception) -> Result<Report> {
        let workspace = self.scope.workspace(context)?;
        let store = if self.shared {
            Store::Shared(workspace.root())
        } else {
            Store::User
        };
        settings::add_exception(&context.paths, store, exception)?;
        let next = if self.shared {
            " It applies once you approve it with `scc trust`."
        } else {
            ""
        };
        let text = format!(
            "Added {}, for {}, until {}.{next}",
            exception.id,
            exception.allow.listed(),
            exception.expires_at
        );
        Report::new(
            "ExceptionCreate",
            json!({ "exception": exception, "path": store.path(&context.paths) }),
            text,
        )
    }
}

pub fn run(args: AddArgs, context: &Context) -> Result<Report> {
    let exception = args.terms.exception(
        grant::targets(args.allow_plugin, args.allow_mcp)?,
        args.name,
        args.id,
    )?;
    if args.policy {
        let entry = json!({ "exceptions": [exception] });
        return Report::new("ExceptionCreate", &entry, format!("{entry:#}"));
    }
    grant::caveats(&args.terms.scope.load(context)?, &exception.allow)?
        .into_iter()
        .for_each(output::warn);
    args.terms.store(context, &exception)
}

pub fn unblock(args: &UnblockArgs, context: &Context) -> Result<Report> {
    let allow = grant::denied_target(&args.terms.scope.load(context)?, &args.target)?;
    let exception = args.terms.exception(allow, None, None)?;
    if context.prompter.is_interactive() {
        context.prompter.agree(
            args.yes,
            &format!(
                "Allow {} until {}?",
                exception.allow.listed(),
                exception.expires_at
            ),
        )?;
    }
    args.terms.store(context, &exception)
}
