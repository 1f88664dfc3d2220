use std::fmt::Write;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Report, one_line, table};

use crate::audit::{AuditLog, Overview};
use crate::commands::Context;
use crate::commands::audit::describe;

/// Sum up the guard's verdicts and the denied hosts in the audit log
#[derive(Args)]
pub struct SafetyAuditArgs {
    /// How many of the latest events to show
    #[arg(short = 'n', long, default_value_t = 10)]
    limit: usize,
}

pub fn run(args: &SafetyAuditArgs, context: &Context) -> Result<Report> {
    let overview = Overview::read(AuditLog::new(&context.paths), args.limit)?;
    let Overview {
        sink_path,
        blocked_count,
        warned_count,
        released_count,
        denied_count,
        ..
    } = &overview;
    let mut text = format!(
        "Log: {}\n{blocked_count} refused, {warned_count} warned about, {released_count} released, \
         {denied_count} denied by the proxy, {} more counted in floods\n",
        one_line(&sink_path.to_string_lossy()),
        overview.counted_only,
    );
    for (heading, counts) in [
        ("RULE", &overview.by_rule),
        ("DENIED HOST", &overview.by_host),
    ] {
        if !counts.is_empty() {
            let rows = counts
                .iter()
                .map(|(name, times)| [name.clone(), times.to_string()]);
            let _ = writeln!(text, "\n{}", table([heading, "TIMES"], rows));
        }
    }
    for entry in &overview.recent_events {
        let _ = write!(text, "\n{}", describe(entry));
    }
    Report::new("SafetyAudit", &overview, text)
}
