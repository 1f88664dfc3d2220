//! The plugins and MCP servers that policy gives an agent, as it finds them in a sandbox.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use scc_config::{EffectiveConfig, Secret, Transport};
use scc_sandbox::{FILES_DIRECTORY, SandboxFile};

use crate::marketplace::Marketplace;

const MARKETPLACES: &str = "marketplaces";

pub struct Extensions<'a> {
    marketplaces: &'a [Marketplace],
    pub(super) servers: Vec<Server<'a>>,
}

pub(super) struct Server<'a> {
    pub name: String,
    pub transport: &'a Transport,
    /// The directory of the plugin that bundles this server.
    plugin_root: Option<PathBuf>,
}

impl<'a> Extensions<'a> {
    pub(super) fn new(config: &'a EffectiveConfig, marketplaces: &'a [Marketplace]) -> Self {
        let configured = config.mcp_servers.iter().map(|server| &server.value);
        let mut servers: Vec<Server> = configured
            .map(|server| Server {
                name: server.name.clone(),
                transport: &server.transport,
                plugin_root: None,
            })
            .collect();
        for marketplace in marketplaces {
            for (plugin, server) in &marketplace.servers {
                // A plugin's server never replaces another.
                let mut name = server.name.clone();
                while servers.iter().any(|other| other.name == name) {
                    name = format!("plugin_{name}");
                }
                let plugin_root = Some(directory_of(marketplace).join(plugin));
                servers.push(Server {
                    name,
                    transport: &server.transport,
                    plugin_root,
                });
            }
        }
        Self {
            marketplaces,
            servers,
        }
    }

    /// Each marketplace's name and directory.
    pub(super) fn marketplaces(&self) -> impl Iterator<Item = (&str, String)> {
        self.marketplaces.iter().map(|marketplace| {
            (
                &*marketplace.name,
                directory_of(marketplace).display().to_string(),
            )
        })
    }

    /// Each plugin, as `name@marketplace`.
    pub(super) fn plugins(&self) -> impl Iterator<Item = String> {
        self.marketplaces.iter().flat_map(|marketplace| {
            marketplace
                .plugins
                .iter()
                .map(|plugin| format!("{plugin}@{}", marketplace.name))
        })
    }

    pub(super) fn files(&self) -> impl Iterator<Item = SandboxFile> {
        self.marketplaces.iter().flat_map(|marketplace| {
            marketplace.files.iter().map(|file| SandboxFile {
                path: Path::new(MARKETPLACES)
                    .join(&marketplace.name)
                    .join(&file.path),
                content: file.content.clone(),
                executable: file.executable,
            })
        })
    }
}

fn directory_of(marketplace: &Marketplace) -> PathBuf {
    Path::new(FILES_DIRECTORY)
        .join(MARKETPLACES)
        .join(&marketplace.name)
}

impl Server<'_> {
    pub fn is_bundled(&self) -> bool {
        self.plugin_root.is_some()
    }

    pub fn with_plugin_root(&self, written: &str) -> String {
        match &self.plugin_root {
            Some(root) => written.replace("${CLAUDE_PLUGIN_ROOT}", &root.to_string_lossy()),
            None => written.to_owned(),
        }
    }

    /// Headers or variables, with their secrets.
    pub fn texts<K: Display>(&self, table: &IndexMap<K, Secret>) -> BTreeMap<String, String> {
        table
            .iter()
            .map(|(name, value)| (name.to_string(), self.with_plugin_root(value.expose())))
            .collect()
    }
}
