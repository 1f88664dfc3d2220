//! The marketplaces as a sandbox gets them.

use std::path::{Path, PathBuf};

use scc_base::error::Result;
use scc_base::output;
use scc_base::store::Paths;
use scc_config::fetch::Refresh;
use scc_config::{EffectiveConfig, McpServer};
use serde_json::{Value, json};

use super::download::CATALOG;
use super::gather::gather;
use super::plugin::{Contents, Plugin};

/// A marketplace that holds its enabled plugins and no others, so none of those can be loaded.
#[derive(Clone, Debug, Default)]
pub struct Marketplace {
    /// The name that it gives itself, unless an agent reserves that name.
    pub name: String,
    pub plugins: Vec<String>,
    pub files: Vec<MarketplaceFile>,
    /// The MCP servers that its plugins bundle and policy allows, each with its plugin's directory.
    /// They are gone from the files.
    pub servers: Vec<(PathBuf, McpServer)>,
}

#[derive(Clone, Debug)]
pub struct MarketplaceFile {
    /// Relative to the marketplace.
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub executable: bool,
}

/// Fetches what the enabled plugins need. One that cannot be had is left out, with a warning.
pub fn prepare(paths: &Paths, config: &EffectiveConfig, offline: bool) -> Result<Vec<Marketplace>> {
    let mut gathered = gather(paths, config, Refresh::unless(offline))?;
    for (name, error) in &gathered.missing {
        output::warn(format!("`{name}` is left out: {error}"));
    }
    let prepared = gathered.marketplaces.iter().map(|name| {
        let mut marketplace = Marketplace {
            name: unreserved(name.as_str()),
            ..Marketplace::default()
        };
        let own = gathered
            .plugins
            .extract_if(.., |plugin| plugin.id.marketplace == *name);
        let entries: Vec<Value> = own.map(|plugin| marketplace.add(plugin, config)).collect();
        let catalog =
            json!({ "name": marketplace.name, "owner": { "name": "scc" }, "plugins": entries });
        marketplace.files.push(MarketplaceFile {
            path: CATALOG.into(),
            content: catalog.to_string().into(),
            executable: false,
        });
        marketplace
    });
    Ok(prepared.collect())
}

/// A name that agents accept. They refuse a local marketplace that has the name of one of their
/// provider's own.
fn unreserved(name: &str) -> String {
    const RESERVED: [&str; 6] = [
        "anthropic",
        "claude",
        "openai",
        "agent-skills",
        "knowledge-work",
        "life-sciences",
    ];
    let is_reserved = RESERVED
        .iter()
        .any(|start| name.to_lowercase().starts_with(start));
    if is_reserved {
        format!("scc-{name}")
    } else {
        name.to_owned()
    }
}

/// Fetches again now. Returns each plugin or marketplace that could not be had, and why.
pub fn refresh(paths: &Paths, config: &EffectiveConfig) -> Result<Vec<String>> {
    Ok(gather(paths, config, Refresh::Now)?
        .missing
        .iter()
        .map(|(name, error)| format!("`{name}`: {error}"))
        .collect())
}

impl Marketplace {
    /// Returns the plugin's entry for the catalogue.
    fn add(&mut self, mut plugin: Plugin, config: &EffectiveConfig) -> Value {
        let id = plugin.id.to_string();
        let name = plugin.id.name.to_string();
        let directory = Path::new("plugins").join(&name);
        let Contents {
            mcp_servers,
            problems,
            ..
        } = Contents::of(&plugin.tree, &plugin.entry, config);
        problems
            .iter()
            .for_each(|problem| output::warn(format!("plugin `{id}`: {problem}")));
        for path in &plugin.tree.irregular {
            output::warn(format!(
                "plugin `{id}`: `{}` is not a regular file, and is left out",
                path.display()
            ));
        }
        for bundled in mcp_servers {
            match bundled.blocked_by {
                Some(rule) => output::warn(format!(
                    "plugin `{id}`: its MCP server `{}` is blocked by `{rule}`",
                    bundled.server.name
                )),
                None => self.servers.push((directory.clone(), bundled.server)),
            }
        }

        plugin.strip_servers();
        self.files.extend(
            plugin
                .tree
                .files
                .into_iter()
                .map(|(path, file)| MarketplaceFile {
                    path: directory.join(path),
                    content: file.content,
                    executable: file.executable,
                }),
        );
        plugin.entry.insert("name".into(), json!(name));
        plugin
            .entry
            .insert("source".into(), json!(Path::new(".").join(directory)));
        self.plugins.push(name);
        plugin.entry.into()
    }
}
