//! The process that the kernel asks.

mod accept;
mod audit_sink;
mod calls;
mod decision_cache;
mod exec_judge;
mod host;
mod internal;
mod issuers;
mod kill_order;
mod memory_kills;
mod pool;
mod run;
mod serve;
mod setup;

pub use run::run;
pub use serve::serve;
