//! Judges the shell commands and git invocations of a coding agent against a policy.

pub mod inert_git;
pub mod shell;
