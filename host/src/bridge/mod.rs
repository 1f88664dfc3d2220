//! The dev bridge: named actions with a fixed argv, which the host runs for a project.

mod actions;
mod agent;
mod directory;
mod process;
mod report;
mod tail;
mod watchdog;

pub use actions::{Bridge, DEFAULT_OUTPUT_LIMIT};
pub use agent::AgentBridge;
