//! Plugins: fetched on the host, checked against policy, and handed to the sandbox as plain files.

mod audit;
mod download;
mod gather;
mod plugin;
mod prepare;
mod tree;

pub use audit::{AuditedPlugin, PluginOrigin, audit};
pub use prepare::{Marketplace, MarketplaceFile, prepare, refresh};
