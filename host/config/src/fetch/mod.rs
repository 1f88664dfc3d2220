//! Fetching and caching what lives elsewhere.

mod cache;
mod https;
mod org;
mod repository;
mod source;
mod team;

pub use cache::{Cache, Fetchable, Meta, Refresh};
pub use https::{Download, client as https_client, may_need_token, read_limited};
pub use org::{Location, Origin, read_file};
pub use source::{download, in_parallel};
pub use team::{team_file, team_files};
