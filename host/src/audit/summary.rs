//! What a session's developer is told on exit: what was refused, and what to do about it.

use scc_base::output::{count, one_line};
use scc_protocol::event::{Event, HOOKS_SKIPPED, SAFETY_CHECK};
use serde::Serialize;

/// A request that the egress proxy refused.
pub const HOST_DENIED: &str = "network.denied";

const MAX_LISTED: usize = 5;
const MAX_SUBJECT_WIDTH: usize = 70;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    pub refused: Tally,
    pub warned: Tally,
    pub denied_hosts: Tally,
    /// Git commands that ran with `--no-verify` or its like.
    pub skipped_hooks: Tally,
    /// Events that the audit log could not take.
    pub unwritten: usize,
}

/// A count of all events, and the first few that differ.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub total: usize,
    pub first: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Item {
    pub subject: String,
    pub times: usize,
    pub advice: String,
}

impl Summary {
    pub(super) fn add(&mut self, event: &Event) {
        let subject = event.subject.as_deref().unwrap_or_default();
        let rule = event.get("rule").unwrap_or_default();
        match (event.event_type.as_str(), event.get("verdict")) {
            (SAFETY_CHECK, Some("block")) => self.refused.add(subject, || match event.get("id") {
                Some(id) => format!("{rule}; to let it run once: scc allow-once {id}"),
                None => format!("{rule}; if it is right, run it yourself"),
            }),
            (SAFETY_CHECK, Some("warn")) => self.warned.add(subject, || rule.to_owned()),
            (HOOKS_SKIPPED, _) => self
                .skipped_hooks
                .add(subject, || event.get("by").unwrap_or_default().to_owned()),
            (HOST_DENIED, _) => {
                let host = match event.get("port") {
                    Some("80" | "443") | None => subject.to_owned(),
                    Some(port) => format!("{subject}:{port}"),
                };
                self.denied_hosts.add(&host, || {
                    format!(
                        "to allow it: scc network allow {}",
                        shell_words::quote(&host)
                    )
                });
            }
            _ => {}
        }
    }

    /// A few lines for stderr, and none after a quiet session.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        self.refused.describe(
            &format!("{} refused", count(self.refused.total, "command")),
            &mut lines,
        );
        self.warned.describe(
            &format!("{} ran with a warning", count(self.warned.total, "command")),
            &mut lines,
        );
        let skipping = count(self.skipped_hooks.total, "command");
        self.skipped_hooks.describe(
            &format!("{skipping} skipped the project's git hooks"),
            &mut lines,
        );
        self.denied_hosts.describe(
            &format!("{} denied", count(self.denied_hosts.total, "connection")),
            &mut lines,
        );
        if self.unwritten > 0 {
            lines.push(format!(
                "{} could not be written to the audit log",
                count(self.unwritten, "event")
            ));
        }
        lines
    }
}

impl Tally {
    fn add(&mut self, subject: &str, advice: impl FnOnce() -> String) {
        self.total += 1;
        if let Some(item) = self.first.iter_mut().find(|item| item.subject == subject) {
            item.times += 1;
        } else if self.first.len() < MAX_LISTED {
            self.first.push(Item {
                subject: subject.to_owned(),
                times: 1,
                advice: advice(),
            });
        }
    }

    fn describe(&self, heading: &str, lines: &mut Vec<String>) {
        if self.total == 0 {
            return;
        }
        lines.push(format!("{heading}:"));
        for Item {
            subject,
            times,
            advice,
        } in &self.first
        {
            let times = if *times > 1 {
                format!(" ({times} times)")
            } else {
                String::new()
            };
            lines.push(format!(
                "  {}{times}  [{}]",
                abridged(subject),
                one_line(advice)
            ));
        }
        let unlisted = self.total - self.first.iter().map(|item| item.times).sum::<usize>();
        if unlisted > 0 {
            lines.push(format!("  and {unlisted} more; see `scc audit log`"));
        }
    }
}

fn abridged(subject: &str) -> String {
    let subject = one_line(subject);
    match subject.char_indices().nth(MAX_SUBJECT_WIDTH) {
        Some((end, _)) => format!("{}…", &subject[..end]),
        None => subject.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use scc_protocol::event::Severity;

    use super::*;

    #[test]
    fn skipped_hooks_are_named_even_when_the_command_is_cut_short() {
        let mut summary = Summary::default();
        let command = format!(
            "git commit -m {} --no-verify",
            "x".repeat(MAX_SUBJECT_WIDTH)
        );
        summary.add(
            &Event::new(HOOKS_SKIPPED, Severity::Warning, "")
                .about(command)
                .with("by", "--no-verify"),
        );

        let lines = summary.lines();
        assert_eq!(lines[0], "1 command skipped the project's git hooks:");
        assert!(
            lines[1].starts_with("  git commit -m x") && lines[1].ends_with("…  [--no-verify]"),
            "{lines:?}"
        );
    }
}
