//! `scc` runs a coding agent unattended without losing the developer's work or letting the agent
//! reach what it should not.
//!
//! This crate has the command line (`commands`), the life of a session (`launch`) and one module
//! for each feature. Data flows one way: `scc_config` turns files into an `EffectiveConfig`,
//! `launch` turns that into a `LaunchPlan`, and `scc_sandbox` runs the plan while `scc_checkpoints`
//! protects the workspace. All of them build on `scc_base`.
//!
//! `docs/maintaining.md` has a glossary and a walk through one launch.

#![forbid(unsafe_code)]

pub mod agent;
pub mod audit;
pub mod bridge;
pub mod commands;
pub mod doctor;
pub mod environment;
mod git_hooks;
pub mod handoff;
pub mod hook_install;
pub mod init;
pub mod launch;
pub mod login;
pub mod marketplace;
pub mod network;
pub mod project;
pub mod remote;
pub mod reset;
pub mod session;
pub mod settings;
pub mod supervisor;
pub mod support_bundle;
mod templates;
pub mod worktree;
