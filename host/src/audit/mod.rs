//! The audit trail, and the host's end of the channel that feeds it.

mod allow_once;
mod flood;
mod log;
mod memory_kills;
mod overview;
mod reader;
mod summary;
mod supervisor;
mod trail;

pub use allow_once::{Releases, find_refusal};
pub use log::{AuditLog, Entry};
pub use memory_kills::describe_memory_kills;
pub use overview::Overview;
pub use reader::{Filter, Reader};
pub use scc_protocol::event::{Event, Severity};
pub use summary::{HOST_DENIED, Summary};
pub use supervisor::{Services, Supervisor};
pub use trail::Trail;
