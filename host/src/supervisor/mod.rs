//! The host's dealings with the guard's supervisor: the channel, the services that it calls, and
//! what it reports.

mod allow_once;
mod channel;
mod memory_kills;

pub use allow_once::{Releases, find_refusal};
pub use channel::{Services, Supervisor};
pub use memory_kills::describe_memory_kills;
