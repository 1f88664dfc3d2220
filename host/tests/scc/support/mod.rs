//! What the tests share.

mod world;

pub use world::{Outcome, World};
