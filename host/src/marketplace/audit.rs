//! What each plugin would run, held against the block lists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use scc_base::error::Result;
use scc_base::store::{self, Paths};
use scc_config::EffectiveConfig;
use scc_config::fetch::Refresh;
use scc_config::findings::Target;
use scc_config::format::{Document, PluginRef, Syntax};
use serde::{Deserialize, Serialize};
use serde_json::Map;

use super::gather::gather;
use super::plugin::Contents;
use super::tree::Tree;

#[derive(Debug, Serialize)]
pub struct AuditedPlugin {
    pub name: String,
    pub origin: PluginOrigin,
    pub blocked_by: Option<String>,
    /// Why its files could not be looked at.
    pub unavailable: Option<String>,
    #[serde(flatten)]
    pub contents: Contents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PluginOrigin {
    /// The config gives it to sandboxes, or would if it were not blocked.
    Sandbox,
    /// Installed in the host's own Claude Code. No sandbox gets it from there.
    Host,
}

impl AuditedPlugin {
    fn new(name: String, origin: PluginOrigin) -> Self {
        Self {
            name,
            origin,
            blocked_by: None,
            unavailable: None,
            contents: Contents::default(),
        }
    }

    pub fn hits_a_block(&self) -> bool {
        self.blocked_by.is_some()
            || self
                .contents
                .mcp_servers
                .iter()
                .any(|server| server.blocked_by.is_some())
    }
}

/// `claude_home` is the directory of the host's own Claude Code.
pub fn audit(
    paths: &Paths,
    config: &EffectiveConfig,
    offline: bool,
    claude_home: &Path,
) -> Result<Vec<AuditedPlugin>> {
    let gathered = gather(paths, config, Refresh::unless(offline))?;
    let in_sandbox = |name: String| AuditedPlugin::new(name, PluginOrigin::Sandbox);
    let enabled = gathered.plugins.iter().map(|plugin| AuditedPlugin {
        contents: Contents::of(&plugin.tree, &plugin.entry, config),
        ..in_sandbox(plugin.id.to_string())
    });
    let missing = (gathered.missing.iter()).map(|(name, error)| AuditedPlugin {
        unavailable: Some(error.to_string()),
        ..in_sandbox(name.clone())
    });
    let blocked = (config
        .findings
        .blocked
        .iter()
        .filter(|blocked| blocked.target_type == Target::Plugin))
    .map(|blocked| AuditedPlugin {
        blocked_by: Some(blocked.blocked_by.clone()),
        ..in_sandbox(blocked.item.clone())
    });
    Ok(enabled
        .chain(missing)
        .chain(blocked)
        .chain(installed_on_host(claude_home, config)?)
        .collect())
}

#[derive(Deserialize)]
struct Installed {
    #[serde(default)]
    plugins: BTreeMap<String, Installs>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an `installPath`, or a list of them")]
enum Installs {
    One(Install),
    Several(Vec<Install>),
}

#[derive(Deserialize)]
struct Install {
    #[serde(rename = "installPath")]
    path: PathBuf,
}

fn installed_on_host(claude_home: &Path, config: &EffectiveConfig) -> Result<Vec<AuditedPlugin>> {
    let registry = claude_home.join("plugins/installed_plugins.json");
    let Some(bytes) = store::read_if_present(&registry)? else {
        return Ok(Vec::new());
    };
    let installed: Installed =
        Document::decode(&registry.display().to_string(), &bytes, Syntax::Json)?.parse()?;

    let audited = installed.plugins.iter().flat_map(|(name, installs)| {
        let installs = match installs {
            Installs::One(install) => std::slice::from_ref(install),
            Installs::Several(installs) => installs,
        };
        installs
            .iter()
            .map(|install| audit_installed(name, &install.path, config))
    });
    Ok(audited.collect())
}

fn audit_installed(name: &str, directory: &Path, config: &EffectiveConfig) -> AuditedPlugin {
    let id = PluginRef::try_from(name.to_owned())
        .ok()
        .and_then(|written| written.normalise(std::iter::empty()));
    let blocked_by = id
        .and_then(|id| config.blocks.plugin(&id))
        .map(|block| block.value);
    let contents = match Tree::from_directory(directory) {
        Ok(tree) => Contents::of(&tree, &Map::new(), config),
        Err(error) => Contents {
            problems: vec![format!("cannot read `{}`: {error}", directory.display())],
            ..Contents::default()
        },
    };
    AuditedPlugin {
        blocked_by,
        contents,
        ..AuditedPlugin::new(name.into(), PluginOrigin::Host)
    }
}
