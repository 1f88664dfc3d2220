//! The entry points of `scc-guard`, which judges the commands of a coding agent against a policy.
//!
//! `hook` answers an agent before a tool call, `shim` stands in for git and the network tools, and
//! `cli` has the subcommands. Each loads the policy through `entry` and asks `scc_rules` for the
//! verdict. `session` holds the helpers that run beside the agent, which judge nothing.

pub mod cli;
pub mod entry;
pub mod hook;
pub mod session;
pub mod shim;
