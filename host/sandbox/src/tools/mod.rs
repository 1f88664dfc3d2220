//! Agents and toolchains. Each is installed once, into a volume that all sandboxes share read-only.

mod install;
mod stored;

use std::path::PathBuf;

use serde::{Serialize, Serializer};
use url::Url;

pub use stored::{StoredTool, stored_tools};

use scc_base::store::short_digest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    /// Such as `node`. It is part of the volume's name.
    pub name: String,
    /// What the user calls it, such as `node@22`.
    pub title: String,
    /// Where a sandbox finds it.
    pub directory: PathBuf,
    pub source: ToolSource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolSource {
    /// The directory `tree` of a Python wheel. If there are `hashes`, its SHA-256 must be one of
    /// them.
    Wheel {
        package: String,
        version: String,
        tree: String,
        hashes: &'static [&'static str],
    },
    /// What an image has at the tool's directory.
    Image(String),
    Conda(CondaPackages, Channel),
}

/// What `images/tools/conda.py` is asked to install.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CondaPackages {
    pub packages: Vec<String>,
    /// The start of the first package's version.
    pub version: Option<String>,
    /// Patterns for dependencies that another toolchain provides.
    pub left_out: Vec<String>,
    /// Whether the programs of dependencies go on `PATH` too.
    pub links_all_programs: bool,
}

/// Where conda packages come from. A mirror's address may hold a password.
#[derive(Clone, PartialEq, Eq)]
pub enum Channel {
    CondaForge,
    Mirror(Url),
}

impl Tool {
    /// The name is a digest of all that goes into the volume, so no project can change another's
    /// tool.
    pub fn volume(&self) -> String {
        let source = match &self.source {
            ToolSource::Wheel {
                package,
                version,
                tree,
                ..
            } => serde_json::json!([package, version, tree]),
            ToolSource::Image(reference) => serde_json::json!(reference),
            ToolSource::Conda(packages, channel) => {
                serde_json::json!([packages, channel.without_login()])
            }
        };
        let inputs = serde_json::json!([self.directory, source, install::scripts(&self.source)]);
        format!(
            "scc-tool-{}-{}",
            self.name,
            short_digest(inputs.to_string())
        )
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({ "name": self.title, "directory": self.directory, "volume": self.volume() })
            .serialize(serializer)
    }
}

impl Channel {
    pub fn without_login(&self) -> String {
        let Self::Mirror(url) = self else {
            return self.address();
        };
        format!(
            "{}{}",
            url.origin().ascii_serialization(),
            url.path().trim_end_matches('/')
        )
    }

    fn address(&self) -> String {
        match self {
            Self::CondaForge => "conda-forge".to_owned(),
            Self::Mirror(url) => url.to_string(),
        }
    }
}

impl std::fmt::Debug for Channel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.without_login())
    }
}
