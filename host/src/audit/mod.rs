//! The audit log: writing it, reading it and summing up a session.

mod flood;
mod log;
mod overview;
mod reader;
mod summary;
mod trail;

pub use log::{AuditLog, Entry};
pub use overview::Overview;
pub use reader::{Filter, Reader};
pub use scc_protocol::event::{Event, Severity};
pub use summary::{HOST_DENIED, Summary};
pub use trail::Trail;
