//! Turns verdicts into audit events, and asks the host whether a refusal has been released.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use scc_protocol::channel::{ALLOW_ONCE, Refusal, Release, ToHost};
use scc_protocol::event::{
    COMMAND, Event, HOOKS_SKIPPED, Judged, NETWORK_TOOL, SAFETY_CHECK, Severity, is_secret_name,
    redact_values,
};
use scc_protocol::tools::SHIMMED_TOOLS;
use scc_protocol::verdict::{Finding, Verdict};

use super::host::Host;
use crate::client::Receipt;

/// A host that takes longer has not released the command.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(10);

pub type Environment = [(OsString, OsString)];

pub struct AuditSink {
    /// With no host, nothing is recorded and nothing is released.
    pub host: Option<Arc<Host>>,
    pub allow_once: bool,
    pub refusals: AtomicUsize,
}

impl AuditSink {
    /// Records a command that was let through without a finding.
    pub fn record_allowed(&self, judged: &Judged, environment: &Environment) {
        if judged.skipped_hooks.is_some() {
            return self.record_skipped_hooks(judged, environment);
        }
        let program = judged.command.split(' ').next().unwrap_or_default();
        let (event_type, message) = match is_network_tool(program) {
            true => (NETWORK_TOOL, "a network tool ran"),
            false => (COMMAND, "a command ran"),
        };
        self.record(
            Event::new(event_type, Severity::Info, message).with("verdict", "allow"),
            judged,
            environment,
        );
    }

    /// Records a warning or a refusal, which the developer may have released.
    pub fn settle(&self, judged: &Judged, finding: &Finding, environment: &Environment) -> Receipt {
        let is_refusal = matches!(judged.verdict, Verdict::Block(_));
        let release = if is_refusal && self.allow_once {
            self.ask_for_release(judged, finding)
        } else {
            None
        };
        let released = release.as_ref().is_some_and(|release| release.granted);
        self.refusals
            .fetch_add(usize::from(is_refusal && !released), Ordering::Relaxed);
        let (verdict, severity) = match (is_refusal, released) {
            (true, false) => ("block", Severity::Error),
            (true, true) => ("released", Severity::Warning),
            (false, _) => ("warn", Severity::Warning),
        };

        let mut event = Event::new(SAFETY_CHECK, severity, &finding.reason)
            .with("verdict", verdict)
            .with("rule", &finding.rule);
        if let Some(host) = finding.host_to_allow() {
            event = event.with("host", host);
        }
        let mut postscript = String::new();
        if let Some(Release {
            id, fingerprint, ..
        }) = release
        {
            postscript = format!(
                "If it has to run, ask the developer to run this on the host: scc allow-once {id}\n"
            );
            event = event.with("id", id).with("fingerprint", fingerprint);
        }
        self.record(event, judged, environment);
        if released || !is_refusal {
            self.record_skipped_hooks(judged, environment);
        }
        Receipt {
            released,
            postscript,
        }
    }

    fn record_skipped_hooks(&self, judged: &Judged, environment: &Environment) {
        if let Some(means) = &judged.skipped_hooks {
            let event = Event::new(
                HOOKS_SKIPPED,
                Severity::Warning,
                "a git command skipped the project's hooks",
            );
            self.record(event.with("by", means), judged, environment);
        }
    }

    fn ask_for_release(&self, judged: &Judged, finding: &Finding) -> Option<Release> {
        let refusal = Refusal {
            rule: finding.rule.clone(),
            command: judged.command.clone(),
            directory: directory(judged),
        };
        let answer = self.host.as_ref()?.call(
            ALLOW_ONCE,
            serde_json::to_value(refusal).ok()?,
            RELEASE_TIMEOUT,
        );
        serde_json::from_value(answer.ok()?).ok()
    }

    fn record(&self, event: Event, judged: &Judged, environment: &Environment) {
        let Some(host) = &self.host else { return };
        // By the time of an exec, `$TOKEN` has become a word like any other.
        let secrets = environment
            .iter()
            .filter(|(name, _)| is_secret_name(&name.to_string_lossy()));
        let hide = |text: &str| {
            redact_values(
                text,
                secrets.clone().map(|(_, value)| value.to_string_lossy()),
            )
        };
        let event = Event {
            message: hide(&event.message),
            ..event
        }
        .about(hide(&judged.command));
        let event = event
            .with("layer", judged.layer.name())
            .with("cwd", directory(judged));
        // A host that is gone ends the supervisor by itself.
        let _ = host.send(&ToHost::Event(event.scrubbed()));
    }
}

pub fn is_network_tool(program: &str) -> bool {
    program != "git" && SHIMMED_TOOLS.contains(&program)
}

fn directory(judged: &Judged) -> String {
    judged
        .directory
        .as_ref()
        .map(|directory| directory.display().to_string())
        .unwrap_or_default()
}
