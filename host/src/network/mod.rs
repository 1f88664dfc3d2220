//! The hosts that sandboxes were denied, and the developer's way to allow one while they run.

mod denials;
mod grants;
mod live;

pub use denials::{Denial, denials, denied_in_session, with_port};
pub use grants::{Reach, allow, remove};
pub use live::{Updates, announce};
