//! Tests that drive the real `scc` binary. One test program keeps linking short.

mod command_line;
mod dev;
mod remote;
mod sandbox;
mod support;
mod worktree;
