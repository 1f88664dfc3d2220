//! The process that the kernel asks.

mod case;
mod host;
mod internal;
mod issuers;
mod keeper;
mod kill_order;
mod ledger;
mod memory_kills;
mod newcomer;
mod pool;
mod recent;
mod run;
mod serve;
mod setup;

pub use run::run;
pub use serve::serve;
