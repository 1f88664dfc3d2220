//! Fetches and pushes that the host does for a sandbox.

mod forged;
pub mod ledger;
pub mod server;
mod transfers;
