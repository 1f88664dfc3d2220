//! The images, each tagged with a digest of all that goes into it.
//!
//! ```text
//! debian ─┬─ base ── layers, such as an agent ── sandbox (user, shims, guard)
//!         └─ proxy
//! ```

mod build;
mod company;
mod outdated;
mod progress;
mod recipe;
mod sources;

pub use company::{build_arguments, build_network};
pub use outdated::outdated_images;
pub use recipe::{Image, Layer};
pub use sources::{ImageSources, OwnImage};
