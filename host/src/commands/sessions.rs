use clap::{Args, Subcommand};
use jiff::SignedDuration;
use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_config::expiry;
use serde::Serialize;
use serde_json::json;

use super::Context;
use super::start::{self, StartArgs};
use crate::session::{self, History, Session};

/// List or forget the conversations that can be resumed
#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct SessionsArgs {
    #[command(subcommand)]
    command: Option<SessionsCommand>,
    #[command(flatten)]
    list: ListArgs,
}

#[derive(Subcommand)]
enum SessionsCommand {
    /// List the latest sessions of every workspace
    List(ListArgs),
    /// Forget old sessions, and delete the transcripts of workspaces that are gone
    Prune(PruneArgs),
}

#[derive(Args)]
struct ListArgs {
    /// How many to show
    #[arg(short = 'n', long, default_value_t = 10)]
    limit: usize,
    /// Show every session
    #[arg(long)]
    all: bool,
    /// Only those started with this team
    #[arg(short, long)]
    team: Option<String>,
    /// Choose one to resume, like `scc start --select`
    #[arg(short, long, conflicts_with_all = ["limit", "all", "team"])]
    select: bool,
}

#[derive(Args)]
struct PruneArgs {
    /// How long a session must have been unused
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = parse_age)]
    older_than: SignedDuration,
    /// How many of each workspace's latest sessions to keep, whatever their age
    #[arg(long, default_value_t = 20)]
    keep: usize,
    /// Only those started with this team
    #[arg(short, long)]
    team: Option<String>,
    /// Forget every session that is not running
    #[arg(long, conflicts_with_all = ["older_than", "keep"])]
    all: bool,
    /// List what would be forgotten
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    session: &'a Session,
    running: bool,
}

pub fn run(args: SessionsArgs, context: &Context) -> Result<Report> {
    match args.command.unwrap_or(SessionsCommand::List(args.list)) {
        SessionsCommand::List(args) if args.select => start::run(StartArgs::selecting(), context),
        SessionsCommand::List(args) => list(&args, context),
        SessionsCommand::Prune(args) => prune(&args, context),
    }
}

fn list(args: &ListArgs, context: &Context) -> Result<Report> {
    let history = History::new(&context.paths);
    let mut sessions = of_team(history.sessions()?, args.team.as_deref());
    sessions.truncate(if args.all { usize::MAX } else { args.limit });
    let listed: Vec<_> = sessions
        .iter()
        .map(|session| Listed {
            session,
            running: history.is_running(session),
        })
        .collect();
    let text = if listed.is_empty() {
        "No sessions yet. Run `scc` in a project to start one.".to_owned()
    } else {
        table(&listed)
    };
    Report::new(
        "SessionList",
        json!({ "sessions": listed, "count": listed.len() }),
        text,
    )
}

fn prune(args: &PruneArgs, context: &Context) -> Result<Report> {
    let history = History::new(&context.paths);
    let (age, keep) = if args.all {
        (SignedDuration::ZERO, 0)
    } else {
        (args.older_than, args.keep)
    };
    let stale = of_team(history.stale(age, keep)?, args.team.as_deref());
    let abandoned = session::abandoned_workspaces(&history, &stale)?;

    let rows: Vec<_> = stale
        .iter()
        .map(|session| Listed {
            session,
            running: false,
        })
        .collect();
    let mut details = if rows.is_empty() {
        String::new()
    } else {
        format!("\n{}", table(&rows))
    };
    details.extend(abandoned.iter().map(|path| {
        format!(
            "\nand the transcripts of `{}`, which is gone",
            path.display()
        )
    }));
    let count = output::count(stale.len(), "session");
    let text = if details.is_empty() {
        "Nothing to forget.".to_owned()
    } else if args.dry_run {
        format!("Would forget {count}:{details}")
    } else {
        context
            .prompter
            .agree(args.yes, &format!("Forget {count}?{details}\n"))?;
        session::delete_agent_state(&context.paths, &abandoned)?;
        history.forget(&stale, &abandoned)?;
        format!("Forgot {count}:{details}")
    };
    Report::new(
        "SessionPrune",
        json!({ "dry_run": args.dry_run, "sessions": stale, "workspaces": abandoned }),
        text,
    )
}

fn of_team(mut sessions: Vec<Session>, team: Option<&str>) -> Vec<Session> {
    sessions.retain(|session| team.is_none() || session.launched.team.as_deref() == team);
    sessions
}

fn table(sessions: &[Listed]) -> String {
    let rows = sessions.iter().map(|Listed { session, running }| {
        [
            session.short_id().to_owned(),
            if *running {
                "running".to_owned()
            } else {
                session.age()
            },
            session.launched.provider.to_string(),
            session.launched.workspace.display().to_string(),
            session.launched.branch.clone().unwrap_or_default(),
            session.label().to_owned(),
        ]
    });
    output::table(
        ["ID", "USED", "AGENT", "WORKSPACE", "BRANCH", "SESSION"],
        rows,
    )
}

pub fn parse_age(text: &str) -> std::result::Result<SignedDuration, &'static str> {
    expiry::duration(text)
        .filter(|age| !age.is_negative())
        .ok_or("expected an age such as 30d or 12h")
}
