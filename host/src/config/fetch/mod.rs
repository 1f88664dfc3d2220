//! Fetching and caching what lives elsewhere.

mod cache;
mod https;
mod org;
mod process;
mod repository;
mod source;
mod team;

pub use cache::{Cache, Fetchable, Meta, Refresh};
pub use https::{Download, read_limited};
pub use org::{Location, Origin};
pub use source::download;
pub use team::team_file;
