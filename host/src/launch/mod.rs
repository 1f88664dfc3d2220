//! Runs one session, from its plan to its summary.

mod agent;
mod checkpoints;
mod first_install;
mod host_side;
mod interrupts;
mod login_feed;
mod monitors;
mod no_container;
mod notices;
mod prepare;
mod sandboxed;
mod session;
mod shell;
mod silent_hooks;
mod supervised;
mod timeout;
mod utility_sandbox;

pub use agent::AgentTask;
pub use first_install::{Attempt, FirstInstall, fetch_toolchains};
pub use interrupts::{Interrupt, Interrupts};
pub use no_container::{NoContainerLaunch, NoContainerPlan, require_no_container_possible};
pub use prepare::{Launch, Mode, Request, Task};
pub use session::Outcome;
pub use shell::join;
pub use utility_sandbox::{ensure_access, latest_version, log_in, probe, try_version};
