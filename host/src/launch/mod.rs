//! Runs one session, from its plan to its summary.

mod agent;
mod bare;
mod errand;
mod first_install;
mod host_side;
mod interrupts;
mod login_feed;
mod notices;
mod prepare;
mod protection;
mod sandboxed;
mod session;
mod shell;
mod silent_hooks;
mod supervised;
mod surroundings;
mod timeout;

pub use agent::AgentTask;
pub use bare::{BareLaunch, BarePlan, require_bare_possible};
pub use errand::{ensure_access, latest_version, log_in, probe, try_version};
pub use first_install::{Attempt, FirstInstall, fetch_toolchains};
pub use interrupts::{Interrupt, Interrupts};
pub use prepare::{Launch, Mode, Request, Task};
pub use session::Outcome;
pub use shell::join;
