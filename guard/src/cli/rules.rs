//! `scc-guard rules`: every rule, and what the policy does when it fires.

use std::ffi::OsString;
use std::io::{self, Write};

use scc_protocol::escape::one_line;
use scc_protocol::policy::{Action, Rule, shipped_rules};
use serde::Serialize;

use super::flags::{Failure, Flags};
use crate::entry::Guard;

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    action: Action,
    origin: &'static str,
    summary: &'a str,
}

pub fn run(args: &[OsString]) -> Result<u8, Failure> {
    let flags = Flags::parse(args, &["--json"], 0)?;
    let guard = Guard::load(flags.policy)?;
    io::stderr().write_all(guard.policy_note().as_bytes())?;

    let policy = &guard.loaded.policy;
    let row = |id, origin, summary| Row {
        id,
        action: policy.action_for(id),
        origin,
        summary,
    };
    let mut rows: Vec<Row> = Rule::ALL
        .iter()
        .map(|rule| row(rule.id(), "built-in", rule.summary()))
        .collect();
    rows.extend(shipped_rules().map(|rule| row(&rule.id, "shipped", &rule.reason)));
    rows.extend(
        policy
            .custom_rules
            .iter()
            .map(|rule| row(&rule.id, "policy", &rule.reason)),
    );

    let mut out = io::stdout().lock();
    if flags.has("--json") {
        serde_json::to_writer_pretty(&mut out, &rows).map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        let width = rows
            .iter()
            .map(|row| row.id.len())
            .max()
            .unwrap_or_default();
        for Row {
            id,
            action,
            summary,
            ..
        } in rows
        {
            writeln!(out, "{id:<width$}  {action:<5}  {}", one_line(summary))?;
        }
    }
    Ok(0)
}
