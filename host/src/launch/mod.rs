//! Runs one session, from its plan to its summary.

mod interrupts;
mod prepare;
mod session;
mod shell;
mod timeout;

pub use interrupts::{Interrupt, Interrupts};
pub use prepare::{Launch, Request, Task};
pub use session::Outcome;
pub use shell::join;
