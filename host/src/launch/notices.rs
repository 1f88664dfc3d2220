//! Keeps `scc`'s notices readable while an agent has the terminal.

use scc_base::output;
use scc_protocol::event::redact;
use scc_protocol::session::handoff;
use scc_protocol::session::notices::SERVICE;
use scc_sandbox::Streams;

use super::silent_hooks::HookWatch;
use crate::supervisor::Services;

/// Whether an agent will draw on the terminal. One that is known to answer a single prompt only
/// prints.
pub(super) fn takes_screen(streams: Streams, handoff: Option<&handoff::Plan>) -> bool {
    streams == Streams::Terminal && !handoff.is_some_and(|plan| plan.headless)
}

/// Lets the agent's hook fetch the notices, so that the agent draws them itself.
pub(super) fn serve(agent_has_screen: bool, hooks: HookWatch, services: &mut Services) {
    services.add(SERVICE, move |is_seen: bool| {
        hooks.note_call();
        let unread = if agent_has_screen && is_seen {
            output::take_unread()
        } else {
            Vec::new()
        };
        Ok(unread.iter().map(|line| redact(line)).collect::<Vec<_>>())
    });
}
