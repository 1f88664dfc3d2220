//! From a configuration and a workspace to a [`LaunchPlan`], and from the plan to running containers.

mod archive;
mod container;
mod egress;
mod engine;
mod files;
pub mod guard_binary;
mod image;
mod inventory;
mod janitor;
mod kept;
mod lease;
mod mount;
mod path_map;
mod plan;
mod removal;
mod specification;
mod startup;
mod sweep;
mod terminal;
mod trust_store;

pub(crate) use archive::Archive;
pub use container::{Container, Execution, Process};
pub use egress::{Denial, Upstream};
pub use engine::{Engine, block_on};
pub use image::{Image, ImageSources, Layer, OwnImage, build_arguments, build_network, outdated_images};
pub use inventory::{RunningSandbox, running};
pub use janitor::{Janitor, serve as serve_as_janitor};
pub use kept::kept_volumes;
pub use mount::{FILES_DIRECTORY, HOME, Mount, SandboxFile};
pub use path_map::PathMap;
pub use plan::{LaunchPlan, Limits, User};
pub use removal::{remove_image, remove_volume};
pub use startup::Sandbox;
pub use sweep::{Garbage, sweep};
pub use terminal::Streams;
pub use trust_store::{CERTIFICATES_FILE, share_host_certificates};
