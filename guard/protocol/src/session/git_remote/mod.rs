//! Git transfers that the host makes for a sandbox.

pub mod wire;

pub const PROGRAM: &str = "git-remote-scc";

/// The value of `remote.<name>.vcs` that makes git run [`PROGRAM`].
pub const VCS: &str = "scc";
