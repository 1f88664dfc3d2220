//! Notices an agent that works without `scc`'s hooks, as when its provider replaces the managed
//! settings.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use scc_base::output;
use scc_config::Provider;

use crate::audit::{Event, Severity, Trail};

/// Claude Code calls a hook as each conversation starts, and its subcommands end sooner than this.
/// Codex calls none until it gets a prompt.
const MAX_CLAUDE_SILENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub(super) struct HookWatch {
    was_called: Arc<AtomicBool>,
}

impl HookWatch {
    pub fn note_call(&self) {
        self.was_called.store(true, Ordering::Relaxed);
    }

    /// Call it once the agent has ended. A run such as `--version` needs no hook, so there must be
    /// a sign of work.
    pub fn report(
        &self,
        provider: Provider,
        ran_for: Duration,
        changed_workspace: bool,
        trail: &Trail,
    ) {
        let ran_long = provider == Provider::Claude && ran_for > MAX_CLAUDE_SILENCE;
        if self.was_called.load(Ordering::Relaxed) || !(changed_workspace || ran_long) {
            return;
        }
        let fix = match provider {
            Provider::Claude => {
                "your admin must add `\"managedSourcesBehavior\": \"merge\"` to them"
            }
            Provider::Codex => "your admin must leave `hooks` and `features.hooks` out of them",
        };
        trail.record(Event::new(
            "hook.silent",
            Severity::Warning,
            "the agent never called scc's hooks",
        ));
        output::warn(format!(
            "scc's hooks never ran, so any work had the exec gate but no early refusals, hand-off or record to resume; \
             if your account gets managed settings from its provider, {fix}"
        ));
    }
}
