//! Organisation, team, project, user and exceptions in; one `EffectiveConfig` out.
//!
//! `format` says what the files may hold, `fetch` and `load` gather them, and `resolve` merges them.
//! Nothing here prints, prompts or writes the audit log; `crate::settings` does that.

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
    BaseImage, Build, CarryIn, Checkpoints, DryRunFields, EffectiveConfig, Environment, Handoff, MarketplaceSource,
    Remotes, Resolved, SandboxLimits, Session, Team, TeamSource,
};
pub use findings::{Layer, Sourced};
pub use format::{
    DevAction, DevActionKind, McpServer, Organization, PluginId, Provider, ProviderChoice, RemoteAccess, Secret,
    Threshold, Transport,
};
pub use load::{LoadOptions, Loaded, choose_team, load, load_with, profile};
pub use warnings::{Warn, WithWarnings};
