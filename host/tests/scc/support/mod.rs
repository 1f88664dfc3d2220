//! What the tests share.

#![allow(dead_code, unused_imports, unused_macros)]

mod docker;
mod world;

pub(crate) use docker::require_engine;
pub use docker::{Server, Uplink, address_of, base_image, docker, eventually, has_engine};
pub use world::{Outcome, World};
