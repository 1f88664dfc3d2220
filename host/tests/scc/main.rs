//! Tests that drive the real `scc` binary. One test program keeps linking short.

mod command_line;
mod dev;
mod remote;
mod support;
mod worktree;
