//! Turns the files of the organisation, the team, the project and the user into one
//! [`EffectiveConfig`].
//!
//! `format` says what the files may hold. `fetch` downloads and caches them, and `trust` records
//! which project files the developer has approved. [`load`] gathers them and calls `resolve`, which
//! merges the layers and reads and writes nothing. A lower layer can only tighten a setting, or add
//! what has been delegated to it. What it may not have is left out and listed in the `findings`.
//!
//! An agent can write a project's files, so they are untrusted input. This crate prints nothing: it
//! returns its warnings to the caller.

#![forbid(unsafe_code)]

pub mod approval;
pub mod authority;
mod blocks;
pub mod devcontainer;
mod effective;
pub mod exceptions;
pub mod expiry;
pub mod explain;
pub mod fetch;
pub mod findings;
pub mod format;
pub mod grant;
pub mod keys;
mod load;
pub mod overlooked;
pub mod resolve;
pub mod schema;
pub mod setup;
pub mod trust;
pub mod user;
pub mod validate;
mod warnings;
pub mod workspace_hosts;

pub use blocks::Blocks;
pub use effective::{
    BaseImage, Build, CarryIn, Checkpoints, DryRunFields, EffectiveConfig, Environment, Handoff,
    MarketplaceSource, Remotes, Resolved, SandboxLimits, Session, Team, TeamSource,
};
pub use findings::{Layer, Sourced};
pub use format::{
    DevAction, DevActionKind, McpServer, Organization, PluginId, Provider, ProviderChoice,
    RemoteAccess, Secret, Threshold, Transport,
};
pub use load::{LoadOptions, Loaded, choose_team, load, load_with, profile};
pub use warnings::{Warn, WithWarnings};
