//! The sandbox and its network, on a real engine.

mod confinement;
mod faults;
pub mod fixtures;
mod git_hooks;
mod images;
mod lifecycle;
mod memory;
mod network;
mod own_engine;
mod streams;
mod workspaces;
