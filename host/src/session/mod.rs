//! Conversations that can be resumed, and the choices that come before a launch.

mod abandoned;
mod branch;
mod history;
mod quick_resume;
mod smart_start;
mod workspace_picker;

pub use abandoned::{abandoned_workspaces, delete_agent_state};
pub use branch::settle_branch;
pub use history::{History, Launched, Session};
pub use smart_start::{Resume, Start, StartOptions, choose, choose_provider, usual_provider};
