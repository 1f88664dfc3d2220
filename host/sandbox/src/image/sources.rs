//! What the configuration puts in place of scc's own images.

use std::collections::BTreeMap;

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
    Built(ImageBuild),
}

#[derive(Clone, Debug)]
pub struct ImageBuild {
    pub dockerfile: String,
    /// The whole context, by path.
    pub files: BTreeMap<String, String>,
    pub arguments: BTreeMap<String, String>,
    /// Whether its `BASE` argument is scc's base image.
    pub takes_base: bool,
}
