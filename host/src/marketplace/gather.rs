//! Finds each enabled plugin in its marketplace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::Paths;
use scc_base::workspace::is_within_reach;
use scc_config::fetch::{Refresh, in_parallel};
use scc_config::format::{Materialization, Name, OFFICIAL_MARKETPLACE, Source, nearest};
use scc_config::{EffectiveConfig, MarketplaceSource, PluginId};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::download::{self, CATALOG};
use super::plugin::Plugin;
use super::tree::{Tree, inside};

#[derive(Default)]
pub(super) struct Gathered {
    /// By their own names.
    pub marketplaces: BTreeSet<Name>,
    pub plugins: Vec<Plugin>,
    /// Each plugin or marketplace that could not be had, and why.
    pub missing: Vec<(String, Error)>,
}

#[derive(Deserialize)]
struct Catalog {
    name: Name,
    #[serde(default)]
    plugins: Vec<Map<String, Value>>,
    #[serde(default)]
    metadata: CatalogMetadata,
}

#[derive(Default, Deserialize)]
struct CatalogMetadata {
    #[serde(default, rename = "pluginRoot")]
    plugin_root: PathBuf,
}

pub(super) fn gather(
    paths: &Paths,
    config: &EffectiveConfig,
    refresh: Refresh,
) -> Result<Gathered> {
    let (built_in, fetched): (Vec<&PluginId>, Vec<&PluginId>) = config
        .plugins
        .iter()
        .map(|plugin| &plugin.value)
        .partition(|id| **id == PluginId::built_in());
    let always = config
        .marketplaces
        .iter()
        .filter(|(_, it)| it.always)
        .map(|(alias, _)| alias);
    let aliases: BTreeSet<&Name> = fetched
        .iter()
        .map(|id| &id.marketplace)
        .chain(always)
        .collect();
    let wanted = |alias: &Name| {
        fetched
            .iter()
            .copied()
            .filter(|id| id.marketplace == *alias)
            .collect::<Vec<_>>()
    };

    let aliases = Vec::from_iter(aliases);
    let visits = in_parallel(&aliases, |alias| {
        Visit {
            paths,
            config,
            refresh,
            alias,
        }
        .run(&wanted(alias))
    });

    let mut all = Gathered::default();
    for (alias, visit) in aliases.iter().zip(visits) {
        let found = visit.unwrap_or_else(|error| {
            let ids: Vec<String> = wanted(alias).iter().map(ToString::to_string).collect();
            let lost = if ids.is_empty() {
                vec![alias.to_string()]
            } else {
                ids
            };
            Gathered {
                missing: lost.into_iter().map(|name| (name, error.clone())).collect(),
                ..Gathered::default()
            }
        });
        if let Some(name) = found.marketplaces.intersection(&all.marketplaces).next() {
            return Err(Error::new(
                Kind::Config,
                format!("the marketplace `{alias}` and another both call themselves `{name}`"),
            )
            .hint(format!("change `name` in the `{CATALOG}` of one of them")));
        }
        all.marketplaces.extend(found.marketplaces);
        all.plugins.extend(found.plugins);
        all.missing.extend(found.missing);
    }
    if !built_in.is_empty()
        && all
            .plugins
            .iter()
            .all(|plugin| plugin.id != PluginId::built_in())
    {
        all.marketplaces.insert(PluginId::built_in().marketplace);
        all.plugins.push(Plugin::built_in());
    }
    Ok(all)
}

struct Visit<'a> {
    paths: &'a Paths,
    config: &'a EffectiveConfig,
    refresh: Refresh,
    /// The marketplace's name in the config.
    alias: &'a Name,
}

impl Visit<'_> {
    fn run(&self, wanted: &[&PluginId]) -> Result<Gathered> {
        let definition = self.definition()?;
        let tree = download::marketplace(self.paths, &definition.source, self.refresh)?;
        let catalog = Catalog::deserialize(tree.json(CATALOG).transpose()?.unwrap_or_default())
            .describe_as(Kind::Config, || {
                format!("`{CATALOG}` of `{}` is not valid", self.alias)
            })?;

        let mut found = Gathered {
            marketplaces: [catalog.name.clone()].into(),
            ..Gathered::default()
        };
        for id in wanted {
            match self.plugin(&definition, &catalog, &tree, &id.name) {
                Ok(plugin) => found.plugins.push(plugin),
                Err(error) if materialization(&definition) == Materialization::SelfContained => {
                    return Err(error);
                }
                Err(error) => found.missing.push((id.to_string(), error)),
            }
        }
        Ok(found)
    }

    fn definition(&self) -> Result<MarketplaceSource> {
        match self.config.marketplaces.get(self.alias) {
            Some(definition) => Ok(definition.clone()),
            None if self.alias.as_str() == OFFICIAL_MARKETPLACE => {
                let source = source(
                    json!({ "source": "github", "owner": "anthropics", "repo": OFFICIAL_MARKETPLACE }),
                )?;
                Ok(MarketplaceSource {
                    source,
                    always: false,
                    trust: None,
                })
            }
            None => Err(failure(format!(
                "no marketplace `{}` is defined",
                self.alias
            ))),
        }
    }

    fn plugin(
        &self,
        definition: &MarketplaceSource,
        catalog: &Catalog,
        tree: &Tree,
        name: &Name,
    ) -> Result<Plugin> {
        let id = PluginId {
            name: name.clone(),
            marketplace: catalog.name.clone(),
        };
        // The marketplace's own name gives the plugin a second id, and blocks hold for both.
        if let Some(block) = self.config.blocks.plugin(&id) {
            return Err(failure(format!(
                "as `{id}` it is blocked by `{}`",
                block.value
            )));
        } else if id == PluginId::built_in() {
            return Ok(Plugin::built_in());
        }
        let entry = catalog
            .plugins
            .iter()
            .find(|entry| entry_name(entry) == Some(name.as_str()))
            .ok_or_else(|| {
                let meant = nearest(name.as_str(), catalog.plugins.iter().filter_map(entry_name));
                let suggestion = meant
                    .map(|meant| format!("; did you mean `{meant}`?"))
                    .unwrap_or_default();
                failure(format!(
                    "`{}` has no plugin `{name}`{suggestion}",
                    self.alias
                ))
            })?;
        let tree = match entry.get("source").unwrap_or(&Value::Null) {
            Value::String(path) => {
                let base = if path.starts_with("./") {
                    Path::new("")
                } else {
                    &catalog.metadata.plugin_root
                };
                let directory = inside(&base.join(path))
                    .ok_or_else(|| failure(format!("`{path}` leaves the marketplace")))?;
                tree.below(&directory)
            }
            elsewhere => self.fetch_elsewhere(definition, elsewhere)?,
        };
        if tree.files.is_empty() {
            return Err(failure(format!(
                "`{}` holds no files for `{name}`",
                self.alias
            )));
        }
        Ok(Plugin {
            id,
            entry: entry.clone(),
            tree,
        })
    }

    /// A plugin that lives in a repository of its own.
    fn fetch_elsewhere(&self, definition: &MarketplaceSource, place: &Value) -> Result<Tree> {
        let field = |key| place.get(key).and_then(Value::as_str);
        let url = match (field("source"), field("repo").or(field("url"))) {
            (Some("github" | "url" | "git" | "git-subdir"), Some(url)) if url.contains(':') => {
                url.to_owned()
            }
            (Some("github" | "git-subdir"), Some(repository)) => {
                format!("https://github.com/{repository}.git")
            }
            _ => {
                return Err(failure(
                    "its `source` is neither a path nor a git repository".into(),
                ));
            }
        };
        let branch = field("sha").or(field("ref"));
        let path = field("path").unwrap_or_default();
        let source =
            source(json!({ "source": "git", "url": url, "branch": branch, "path": path }))?;
        if materialization(definition) == Materialization::MetadataOnly {
            return Err(failure(
                "it lives in another repository, and `materialization_mode` is `metadata_only`"
                    .into(),
            ));
        } else if let Source::Directory { path } = &definition.source
            && is_within_reach(self.paths, Some(&self.config.workspace), path)
        {
            // The host would clone any repository that an agent names, with the developer's
            // credentials.
            return Err(failure(
                "it lives in another repository, and an agent can rewrite this marketplace".into(),
            )
            .hint("move the marketplace out of the workspace, or fetch it from git"));
        } else if definition
            .trust
            .as_ref()
            .is_some_and(|trust| !trust.permits(&source))
        {
            return Err(failure(format!(
                "`{}` matches none of the team's `marketplace_source_patterns`",
                source.shown()
            )));
        }
        download::plugin(self.paths, &source, self.refresh)
    }
}

fn materialization(definition: &MarketplaceSource) -> Materialization {
    match definition.source {
        Source::Url {
            materialization_mode,
            ..
        } => materialization_mode,
        _ => Materialization::BestEffort,
    }
}

fn entry_name(entry: &Map<String, Value>) -> Option<&str> {
    entry.get("name")?.as_str()
}

fn source(definition: Value) -> Result<Source> {
    serde_json::from_value(definition)
        .describe_as(Kind::Config, || "its `source` is not valid".into())
}

fn failure(message: String) -> Error {
    Error::new(Kind::Config, message)
}
