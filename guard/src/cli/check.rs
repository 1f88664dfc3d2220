//! `scc-guard check`: judges shell text, and runs nothing.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use scc_protocol::escape::one_line;
use scc_protocol::policy::Action;
use scc_protocol::verdict::Verdict;
use scc_rules::{Examined, Judge, Subject};
use serde::{Deserialize, Serialize};

use super::flags::{Failure, Flags};
use crate::entry::{Guard, MAX_INPUT_BYTES, announce, current_directory};

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    command: Cow<'a, str>,
}

/// Has the same keys whatever the verdict.
#[derive(Serialize)]
struct Reply<'a> {
    verdict: Action,
    rule: Option<&'a str>,
    reason: Option<&'a str>,
    alternative: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<&'a [Examined]>,
}

fn write_reply(
    out: &mut impl Write,
    verdict: &Verdict,
    steps: Option<&[Examined]>,
) -> io::Result<()> {
    let finding = verdict.finding();
    let reply = Reply {
        verdict: verdict.action(),
        rule: finding.map(|finding| finding.rule.as_str()),
        reason: finding.map(|finding| finding.reason.as_str()),
        alternative: finding.map(|finding| finding.alternative.as_str()),
        steps,
    };
    serde_json::to_writer(&mut *out, &reply)?;
    out.write_all(b"\n")
}

pub fn run(args: &[OsString]) -> Result<u8, Failure> {
    let flags = Flags::parse(args, &["--json", "--explain", "--batch"], usize::MAX)?;
    let mut guard = Guard::load(flags.policy)?;
    guard.learn_hosts();
    let words: Vec<Cow<str>> = flags
        .operands
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    let text = match (&words[..], flags.has("--batch")) {
        ([], true) => return run_batch(&guard, flags.has("--explain")),
        (_, true) => {
            return Err(Failure::Usage(
                "`--batch` reads its commands from standard input".to_owned(),
            ));
        }
        ([], false) => {
            return Err(Failure::Usage(
                "give the text to judge: scc-guard check -- 'git status'".to_owned(),
            ));
        }
        ([text], false) => text.to_string(),
        // The caller's shell has split these already.
        (argv, false) => shell_words::join(argv),
    };

    let directory = current_directory();
    let context = guard.context(&directory);
    let (verdict, steps) = examine(
        &Judge::new(&guard.loaded.policy, &context),
        &text,
        flags.has("--explain"),
    );
    let mut out = io::stdout().lock();
    if flags.has("--json") {
        write_reply(&mut out, &verdict, steps.as_deref())?;
    } else if let Some(steps) = steps {
        write_explanation(&mut out, &guard, &verdict, &steps)?;
    }
    Ok(announce(&verdict, &guard.policy_note()))
}

fn examine(judge: &Judge, text: &str, explained: bool) -> (Verdict, Option<Vec<Examined>>) {
    if explained {
        let (verdict, steps) = judge.explain(Subject::Text(text));
        (verdict, Some(steps))
    } else {
        (judge.judge(Subject::Text(text)), None)
    }
}

fn write_explanation(
    out: &mut impl Write,
    guard: &Guard,
    verdict: &Verdict,
    steps: &[Examined],
) -> io::Result<()> {
    let path_in_force = if guard.loaded.problem.is_none() {
        guard.loaded.path.as_ref()
    } else {
        None
    };
    match path_in_force {
        Some(path) => writeln!(out, "policy: {}", one_line(&path.to_string_lossy()))?,
        None => writeln!(out, "policy: built in")?,
    }
    writeln!(
        out,
        "gate: {}",
        if guard.gate_in_force {
            "in force"
        } else {
            "none"
        }
    )?;
    for Examined {
        step,
        verdicts,
        deferred,
    } in steps
    {
        let action = verdicts
            .iter()
            .map(Verdict::action)
            .max()
            .unwrap_or(Action::Allow);
        writeln!(out, "{action:<6} {}", one_line(step))?;
        for finding in verdicts.iter().filter_map(Verdict::finding) {
            writeln!(
                out,
                "         {}: {}",
                finding.rule,
                one_line(&finding.reason)
            )?;
        }
        for rule in deferred {
            writeln!(out, "         {rule}: left to the gate")?;
        }
    }
    writeln!(out, "verdict: {}", verdict.action())
}

/// Writes one line for each line read, so that a bad one does not shift the rest.
fn run_batch(guard: &Guard, explained: bool) -> Result<u8, Failure> {
    io::stderr().write_all(guard.policy_note().as_bytes())?;
    let directory = current_directory();
    let context = guard.context(&directory);
    let mut input = BufReader::with_capacity(1 << 16, io::stdin().lock());
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut judge = Judge::new(&guard.loaded.policy, &context);
    let mut line = Vec::new();
    while input
        .by_ref()
        .take(MAX_INPUT_BYTES)
        .read_until(b'\n', &mut line)?
        > 0
    {
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let (verdict, steps) = match serde_json::from_slice::<Request>(&line) {
            Ok(request) => examine(&judge, &request.command, explained),
            Err(error) => (
                Verdict::failure(format!(
                    "the line is not a {{\"command\": \"…\"}} object: {error}"
                )),
                None,
            ),
        };
        write_reply(&mut out, &verdict, steps.as_deref())?;
        // The caller may be waiting for this answer, and may change the repository before it asks
        // again.
        if input.buffer().is_empty() {
            out.flush()?;
            judge = Judge::new(&guard.loaded.policy, &context);
        }
        line.clear();
    }
    out.flush()?;
    Ok(0)
}
