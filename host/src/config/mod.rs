//! Organisation, team, project, user and exceptions in; one `EffectiveConfig` out.
//!
//! `format` says what the files may hold, `fetch` and `load` gather them, and `resolve` merges them.

pub mod authority;
mod blocks;
mod effective;
pub mod exceptions;
pub mod fetch;
pub mod findings;
pub mod format;
mod load;
pub mod resolve;
pub mod trust;
pub mod user;

pub use blocks::Blocks;
pub use effective::{
    CarryIn, Checkpoints, DryRunFields, EffectiveConfig, MarketplaceSource, Remotes, Session, Team, TeamSource,
};
pub use findings::{Layer, Sourced};
pub use format::{
    DevAction, DevActionKind, McpServer, Organization, PluginId, Provider, ProviderChoice, RemoteAccess, Secret,
    Transport,
};
pub use load::{LoadOptions, choose_team, load, load_with, profile};
