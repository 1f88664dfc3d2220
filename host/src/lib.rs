//! Runs a coding agent unattended without losing the developer's work or letting the agent reach
//! what it should not.
//!
//! Data flows one way: files -> `EffectiveConfig` -> `LaunchPlan` -> engine.

#![forbid(unsafe_code)]

pub mod agent;
pub mod audit;
pub mod bridge;
pub mod checkout;
pub mod checkpoint;
pub mod commands;
pub mod config;
pub mod doctor;
pub mod environment;
pub mod error;
mod folder;
pub mod git;
pub mod git_config;
mod git_hooks;
pub mod handoff;
pub mod hook_install;
pub mod init;
pub mod launch;
pub mod login;
pub mod marketplace;
pub mod network;
pub mod output;
mod program;
pub mod project;
pub mod quarantine;
pub mod remote;
pub mod reset;
pub mod sandbox;
pub mod session;
pub mod settings;
pub mod store;
pub mod supervisor;
pub mod support_bundle;
mod templates;
pub mod workspace;
pub mod worktree;
