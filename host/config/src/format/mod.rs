//! What the config files may hold. Each value is checked once, as it is parsed.

mod assignment;
mod dev;
mod environment;
mod exception;
mod map;
mod mcp;
mod misplaced;
mod org;
mod parse;
mod pattern;
mod plugin;
mod project;
mod provider;
mod safety_net;
mod secret;
mod settings;
mod setup;
mod source;
mod team;
mod toolchain;
mod user;
mod wording;

pub use assignment::{Assignment, PathAddition, ValuePart};
pub use dev::{DevAction, DevActionKind};
pub use environment::{
    EnvironmentLimits, EnvironmentSettings, ImageReference, PackageName, PinnedImage,
    PublishedPort, VariableName, WorkspacePath,
};
pub use exception::{Exception, ExceptionsFile, Scope, Targets};
pub use mcp::{Endpoint, McpServer, Transport};
pub use org::{
    Defaults, Delegation, Marketplaces, OrgFile, Organization, Profile, Security, TeamDelegation,
    TeamTrust,
};
pub use parse::{Document, MAX_FILE_BYTES, Syntax, decode};
pub use pattern::Pattern;
pub use plugin::{Name, OFFICIAL_MARKETPLACE, PluginId, PluginRef};
pub use project::{PROJECT_FILE, ProjectFile};
pub use provider::{Provider, ProviderChoice};
pub use secret::{REDACTED, Secret, shown_arguments, shown_url};
pub use settings::{HandoffSettings, Hours, RemoteAccess, Settings, Threshold, Version};
pub use setup::{SetupCommand, SetupCommands};
pub use source::{Headers, HttpsUrl, Materialization, Source};
pub use team::TeamFile;
pub use toolchain::{Mirror, Toolchain, Toolchains};
pub use user::{Auth, MachineFile, OrgSource, UserFile};
pub use wording::{nearest, reworded};
