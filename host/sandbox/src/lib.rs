//! Runs a [`LaunchPlan`] in containers. This is the only crate that talks to the container engine.
//!
//! `plan` describes a launch as data, and `specification` turns it into the engine's requests:
//! every privilege that a container has or lacks is there. `image` and `tools` build and install
//! what the plan needs. [`Sandbox`] starts the container, and `egress` its network and proxy.
//! `terminal` connects a command in it to the user's streams.
//!
//! Every container, network and volume of a session has a `lease`. The `janitor` removes those
//! whose lease is over, even if `scc` was killed.
//!
//! The build script compiles the static `scc-guard`, which [`guard_binary`] embeds.

#![forbid(unsafe_code)]

mod archive;
mod container;
mod egress;
mod engine;
mod files;
mod fitted;
mod full_screen;
mod garbage;
pub mod guard_binary;
mod image;
mod inventory;
mod janitor;
mod kept;
mod lease;
mod mount;
mod path_map;
mod plan;
mod progress;
mod raw_mode;
mod removal;
mod search_path;
mod specification;
mod startup;
mod terminal;
mod terminal_identity;
mod tools;
mod trust_store;

pub use archive::Archive;
pub use container::{Container, Execution, Process};
pub use egress::{Denial, Upstream};
pub use engine::{Engine, block_on};
pub use fitted::FittedPlan;
pub use garbage::{Garbage, collect_garbage};
pub use image::{
    Image, ImageBuild, ImageSources, OwnImage, build_network, download_settings, outdated_images,
};
pub use inventory::{RunningSandbox, running};
pub use janitor::{Janitor, serve as serve_as_janitor};
pub use kept::kept_volumes;
pub use mount::{FILES_DIRECTORY, HOME, Mount, SandboxFile};
pub use path_map::PathMap;
pub use plan::{LaunchPlan, Limits, PassedValue, PlanDraft, PublishedPort, User, policy_file};
pub use removal::{remove_image, remove_volume};
pub use search_path::SearchPath;
pub use startup::Sandbox;
pub use terminal::Streams;
pub use tools::{Channel, CondaPackages, StoredTool, Tool, ToolSource, stored_tools};
pub use trust_store::{CERTIFICATES_FILE, share_host_certificates};
