//! What the tests share.

#![allow(dead_code, unused_imports, unused_macros)]

mod docker;
mod mock_model;
mod world;

pub(crate) use docker::require_engine;
pub use docker::{Server, Uplink, address_of, base_image, docker, eventually, has_engine};
pub use mock_model::{API_KEY, LoopbackServer, MockModel, ModelRequest};
pub use world::{Outcome, World};
