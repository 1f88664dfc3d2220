//! Keeps `scc`'s notices readable while an agent has the terminal.

use scc_guard::event::redact;
use scc_guard::session::notices::SERVICE;

use crate::audit::Services;
use crate::output::{self, Hold};

pub(super) struct Notices {
    agent_has_screen: bool,
}

impl Notices {
    /// Lets the agent's hook fetch the notices, so that the agent draws them itself.
    pub fn serve(agent_has_screen: bool, services: &mut Services) -> Self {
        services.add(SERVICE, move |()| {
            let unread = if agent_has_screen { output::take_unread() } else { Vec::new() };
            Ok(unread.iter().map(|line| redact(line)).collect::<Vec<_>>())
        });
        Self { agent_has_screen }
    }

    /// Keep the result until the terminal is `scc`'s again.
    pub fn hold(&self) -> Option<Hold> {
        self.agent_has_screen.then(Hold::covering_warnings)
    }
}
