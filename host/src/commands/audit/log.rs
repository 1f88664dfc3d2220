use std::convert::Infallible;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};
use scc_base::error::{Describe, Result};
use scc_base::output::{Format, Report, one_line};
use scc_base::workspace::Workspace;
use scc_protocol::policy::Glob;
use serde_json::json;

use crate::audit::{AuditLog, Entry, Filter, Reader};
use crate::commands::Context;

const FOLLOW_EVERY: Duration = Duration::from_millis(200);

/// Show the audit log, oldest event first
#[derive(Args)]
pub struct LogArgs {
    /// Show at most this many of the latest events; 0 shows all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// Go on printing events as they happen; with --json, one object a line
    #[arg(short, long)]
    follow: bool,
    /// Only since this time, or for this long: 2026-05-01, 2026-05-01T09:00Z, 90m, 2d
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Only events of this type, such as safety.check or 'network.*'; may be repeated
    #[arg(long = "type", value_name = "PATTERN", value_parser = |text: &str| Ok::<_, Infallible>(Glob::new(text)))]
    event_types: Vec<Glob>,
    /// Only findings of this rule, such as 'git.*'
    #[arg(long, value_name = "PATTERN", value_parser = |text: &str| Ok::<_, Infallible>(Glob::new(text)))]
    rule: Option<Glob>,
    /// Only this verdict
    #[arg(long, value_parser = ["block", "warn", "allow", "granted", "released"])]
    verdict: Option<String>,
    /// Only this session, named as in `scc list`
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// Only sessions in this workspace
    #[arg(short, long, value_name = "PATH")]
    workspace: Option<PathBuf>,
}

pub fn run(args: &LogArgs, context: &Context) -> Result<Report> {
    let log = AuditLog::new(&context.paths);
    let limit = if args.limit == 0 {
        usize::MAX
    } else {
        args.limit
    };
    let (entries, reader) = Reader::open(log.clone(), filter(args, context)?, limit)?;
    if args.follow {
        follow(entries, reader, context.format)?;
        return Report::new("AuditLog", json!({}), "");
    }
    let lines: Vec<_> = entries.iter().map(describe).collect();
    let text = if lines.is_empty() {
        "No event matches.".to_owned()
    } else {
        lines.join("\n")
    };
    Report::new(
        "AuditLog",
        json!({ "path": log.path(), "count": entries.len(), "events": entries }),
        text,
    )
}

fn filter(args: &LogArgs, context: &Context) -> Result<Filter> {
    let workspace = match &args.workspace {
        Some(path) if path.exists() => Some(
            Workspace::locate(&context.paths, Some(path))?
                .root()
                .to_owned(),
        ),
        // The log outlasts the workspace.
        Some(path) => Some(std::path::absolute(path).cannot("resolve", path)?),
        None => None,
    };
    let metadata = [
        ("verdict", args.verdict.clone()),
        ("session_id", args.session.clone()),
        (
            "workspace_path",
            workspace.map(|path| path.display().to_string()),
        ),
    ];
    let metadata = metadata
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect();
    Ok(Filter {
        since: args.since,
        event_types: args.event_types.clone(),
        rule: args.rule.clone(),
        metadata,
    })
}

/// Returns when stdout has closed.
#[expect(
    clippy::disallowed_methods,
    reason = "a log that is followed has no end, so it cannot be a `Report`"
)]
fn follow(mut entries: Vec<Entry>, mut reader: Reader, format: Format) -> Result<()> {
    loop {
        for entry in &entries {
            let line = if format == Format::Text {
                describe(entry)
            } else {
                json!(entry).to_string()
            };
            if writeln!(io::stdout(), "{line}").is_err() {
                return Ok(());
            }
        }
        std::thread::sleep(FOLLOW_EVERY);
        entries = reader.newer()?;
    }
}

/// One line, in local time.
pub fn describe(
    Entry {
        event, occurred_at, ..
    }: &Entry,
) -> String {
    let time = occurred_at
        .to_zoned_datetime(TimeZone::system())
        .strftime("%F %T");
    let mut line = format!(
        "{time}  {:16}  {:8}",
        event.event_type,
        event.get("verdict").unwrap_or("-")
    );
    let subject = event
        .subject
        .as_deref()
        .map(|subject| match event.get("port") {
            Some(port) => format!("{subject}:{port}"),
            None => subject.to_owned(),
        });
    let rule = event.get("rule").map(|rule| format!("[{rule}]"));
    let id = event.get("id").map(|id| format!("id {id}"));
    for part in [subject.or_else(|| Some(event.message.clone())), rule, id]
        .into_iter()
        .flatten()
    {
        line += "  ";
        line += &part;
    }
    one_line(&line).into_owned()
}

fn parse_since(text: &str) -> std::result::Result<Timestamp, &'static str> {
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>()?.abs());
    let local = || {
        text.parse::<civil::DateTime>()?
            .to_zoned_datetime(TimeZone::system())
    };
    let since = text
        .parse()
        .or_else(|_| ago().or_else(|_| local()).map(|time| time.timestamp()));
    since.map_err(|_| "expected a date, a time or a duration such as 90m")
}
