//! What the tests share.

mod agent_world;
mod docker;
mod mock_model;
mod no_container_world;
mod screen;
mod world;

pub use agent_world::AgentWorld;
pub(crate) use agent_world::for_both_agents;
pub use docker::{
    Server, Uplink, base_image, docker, eventually, has_engine, remove_tools, say_skipped,
};
pub(crate) use docker::{require_engine, require_root};
pub use mock_model::{API_KEY, LoopbackServer, MockModel, ModelRequest};
pub use no_container_world::NoContainerWorld;
pub use screen::Screen;
pub use world::{Outcome, World};
