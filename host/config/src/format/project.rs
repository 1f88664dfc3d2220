//! A project's `.scc.yaml`.

use scc_base::error::Result;

use super::parse::{Document, Syntax, or_default};
use super::plugin::PluginRef;
use super::settings::with_settings;

pub const PROJECT_FILE: &str = ".scc.yaml";

with_settings! {
    /// A project's `.scc.yaml`. What it tightens applies at once; what widens access needs `scc trust`.
    #[serde(default, expecting = "project settings, such as `network_policy`")]
    #[schemars(deny_unknown_fields)]
    pub struct ProjectFile {
        /// Plugins from the marketplaces that the organisation or team has defined.
        #[serde(deserialize_with = "or_default")]
        pub additional_plugins: Vec<PluginRef>,
    }
}

impl ProjectFile {
    /// The file, and a warning for each key that means nothing.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<(Self, Vec<String>)> {
        let document = Document::decode(name, bytes, Syntax::Yaml)?;
        let (file, warnings): (Self, _) = document.parse_leniently()?;
        if file.environment.dockerfile.is_none() && !file.environment.build_files.is_empty() {
            return Err(document.error_at(
                &["environment", "build_files"],
                "name the `dockerfile` that copies them",
            ));
        }
        Ok((file, warnings))
    }
}
