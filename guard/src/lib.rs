//! Judges the shell commands and git invocations of a coding agent against a policy.

pub mod generated;
pub mod inert_git;
pub mod policy;
pub mod rules;
pub mod shell;
pub mod verdict;
