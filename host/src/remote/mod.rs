//! Git remotes without credentials: the host does a sandbox's fetches and pushes.
//!
//! `tracker` knows which remotes are the developer's, `rules` what may be done to them, and
//! `service` answers the helper in the sandbox. Credentials are used only through `connection`,
//! never in the workspace's repository.

mod address;
mod ancestry;
mod config_file;
mod connection;
mod exposure;
mod fetch;
mod known;
mod own_setup;
mod push;
mod refresh;
mod review;
mod rules;
mod secrets;
mod service;
mod session;
mod settings;
mod tracker;

pub use refresh::fetch_branch;
pub use review::{Entry, Review};
pub use service::Service;
pub use session::{Session, sandbox_git_settings};
pub use tracker::differ_only_by_concealment;
