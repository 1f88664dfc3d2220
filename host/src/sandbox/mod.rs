//! From a configuration and a workspace to a `LaunchPlan`, and from the plan to running containers.

mod mount;

pub use mount::{FILES_DIRECTORY, HOME, Mount, SandboxFile};
