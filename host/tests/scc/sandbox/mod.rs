//! The sandbox and its network, on a real engine.

mod confinement;
mod faults;
pub mod fixtures;
mod images;
mod lifecycle;
mod network;
mod own_engine;
mod streams;
mod workspaces;
