//! What the configuration puts in place of scc's own images.

use std::collections::BTreeMap;

use crate::config::Build;

#[derive(Clone, Debug, Default)]
pub struct ImageSources {
    /// References by digest, under `base`, `proxy` or a provider's id.
    pub prebuilt: BTreeMap<&'static str, String>,
    /// Replaces the base image.
    pub own: Option<OwnImage>,
    pub packages: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum OwnImage {
    Named(String),
    Built(Build),
}
