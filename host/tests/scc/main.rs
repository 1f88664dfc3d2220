//! Tests that drive the real `scc` binary. One test program keeps linking short.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_macros,
    reason = "the gateways are for the product"
)]

mod agents;
mod audit;
mod checkpoint;
mod command_line;
mod config;
mod dev;
mod docs;
mod environment;
mod git_files;
mod hook_install;
mod long_sessions;
mod remote;
mod sandbox;
mod screens;
mod support;
mod upkeep;
mod worktree;
