//! What every part of the host needs. Each module is the host's one way to do its job.
//!
//! - [`error`]: fail with a cause, hints and an exit code.
//! - [`output`]: show notes, warnings, prompts and a command's answer.
//! - [`store`]: find, lock and write `scc`'s own state.
//! - [`workspace`] and [`checkout`]: find the directory that an agent works in, and its repository.
//! - [`folder`]: read and write a directory that an agent may be changing at the same moment.
//! - [`git`], [`git_config`] and [`program`]: run git and other programs without running anything
//!   that an agent has planted.
//!
//! This crate knows nothing of configuration, checkpoints or containers.

#![forbid(unsafe_code)]

pub mod checkout;
pub mod error;
pub mod folder;
pub mod git;
pub mod git_config;
pub mod output;
pub mod program;
pub mod store;
pub mod workspace;
