//! Fetches and pushes that the host does for a sandbox.

mod forged;
pub mod server;
pub mod tracker;
mod transfers;
