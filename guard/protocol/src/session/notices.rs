//! The host's notices, which the agent shows on its own screen.

/// Takes whether the user will see the answer, which is the lines that the agent has not been given
/// yet. Any call also shows the host that the agent runs `scc`'s hooks.
pub const SERVICE: &str = "notices";
