//! The images, each tagged with a digest of all that goes into it.
//!
//! ```text
//! debian ─┬─ base ── a project's own image and packages ── sandbox (user, shims, guard)
//!         └─ proxy
//! ```

mod build;
mod company;
mod outdated;
mod recipe;
mod sources;

pub use company::{HINT as COMPANY_HINT, build_network, download_settings};
pub use outdated::outdated_images;
pub use recipe::Image;
pub use sources::{ImageBuild, ImageSources, OwnImage};
