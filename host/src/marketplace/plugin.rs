//! One plugin's files, and the hooks and MCP servers that they bring.

use std::path::Path;

use scc_config::{EffectiveConfig, McpServer, PluginId, Sourced};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::tree::Tree;

const MANIFESTS: [&str; 2] = [".claude-plugin/plugin.json", ".codex-plugin/plugin.json"];
const SERVERS_FILE: &str = ".mcp.json";
const SERVERS_KEY: &str = "mcpServers";
const HOOKS_FILE: &str = "hooks/hooks.json";
const HOOKS_KEY: &str = "hooks";

const BUILT_IN_FILES: [(&str, &str); 2] = [
    (
        MANIFESTS[0],
        include_str!("../../../hooks/scc-safety-net/.claude-plugin/plugin.json"),
    ),
    (
        HOOKS_FILE,
        include_str!("../../../hooks/scc-safety-net/hooks/hooks.json"),
    ),
];

#[derive(Clone, Debug)]
pub(super) struct Plugin {
    /// With the marketplace's own name, which may differ from the one in the config.
    pub id: PluginId,
    /// Its entry in the marketplace's catalogue.
    pub entry: Map<String, Value>,
    pub tree: Tree,
}

#[derive(Debug, Default, Serialize)]
pub struct Contents {
    pub hooks: Vec<Hook>,
    pub mcp_servers: Vec<BundledServer>,
    /// What could not be read.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Hook {
    pub event: String,
    /// The command, or else the hook's type.
    pub runs: String,
}

#[derive(Debug, Serialize)]
pub struct BundledServer {
    #[serde(flatten)]
    pub server: McpServer,
    pub blocked_by: Option<String>,
}

impl Plugin {
    pub fn built_in() -> Self {
        let mut tree = Tree::default();
        BUILT_IN_FILES
            .into_iter()
            .for_each(|(path, content)| tree.put(path, content));
        Self {
            id: PluginId::built_in(),
            entry: Map::new(),
            tree,
        }
    }

    /// Removes the MCP servers. Agents would start them without regard to the block lists.
    pub fn strip_servers(&mut self) {
        self.entry.remove(SERVERS_KEY);
        self.tree.files.remove(Path::new(SERVERS_FILE));
        for path in MANIFESTS {
            match self.tree.json(path) {
                Some(Ok(Value::Object(mut manifest))) => {
                    manifest.remove(SERVERS_KEY);
                    self.tree.put(path, Value::Object(manifest).to_string());
                }
                // An agent's more lenient parser might find servers in it.
                _ => drop(self.tree.files.remove(Path::new(path))),
            }
        }
    }
}

impl Contents {
    pub(super) fn of(tree: &Tree, entry: &Map<String, Value>, config: &EffectiveConfig) -> Self {
        let mut contents = Self::default();
        let manifests: Vec<Value> = MANIFESTS
            .iter()
            .filter_map(|path| contents.read(tree, path))
            .collect();
        let declared = |key| {
            manifests
                .iter()
                .filter_map(move |manifest| manifest.get(key))
                .chain(entry.get(key))
        };

        for (name, definition) in
            contents.merged(tree, SERVERS_FILE, SERVERS_KEY, declared(SERVERS_KEY))
        {
            contents.add_server(name, definition, config);
        }
        for (event, groups) in contents.merged(tree, HOOKS_FILE, HOOKS_KEY, declared(HOOKS_KEY)) {
            let hooks = items(&groups).flat_map(|group| {
                group
                    .get(HOOKS_KEY)
                    .map_or(vec![group], |hooks| items(hooks).collect())
            });
            let runs = hooks.filter_map(|hook| hook.get("command").or(hook.get("type"))?.as_str());
            contents.hooks.extend(runs.map(|runs| Hook {
                event: event.clone(),
                runs: scc_protocol::event::redact(runs),
            }));
        }
        contents
    }

    /// The entries of the usual file and of each declaration, which is a map, a path or a list of
    /// those.
    fn merged<'a>(
        &mut self,
        tree: &Tree,
        usual: &str,
        key: &str,
        declared: impl Iterator<Item = &'a Value>,
    ) -> Vec<(String, Value)> {
        let mut maps: Vec<Value> = self.read(tree, usual).into_iter().collect();
        for declaration in declared.flat_map(items) {
            match declaration.as_str() {
                Some(path) if path.trim_start_matches("./") == usual => {}
                Some(path) if tree.get(path).is_none() => {
                    self.problems.push(format!("`{path}` is named but missing"))
                }
                Some(path) => maps.extend(self.read(tree, path)),
                None => maps.push(declaration.clone()),
            }
        }
        let entries = maps
            .iter()
            .filter_map(|map| map.get(key).unwrap_or(map).as_object())
            .flatten();
        entries
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    fn read(&mut self, tree: &Tree, path: &str) -> Option<Value> {
        let problem = match tree.json(path)? {
            Ok(value) if value.is_object() => return Some(value),
            Ok(_) => format!("{path}: expected a map"),
            Err(error) => error.to_string(),
        };
        self.problems.push(problem);
        None
    }

    fn add_server(&mut self, name: String, mut definition: Value, config: &EffectiveConfig) {
        if let Some(fields) = definition.as_object_mut() {
            fields.insert("name".into(), json!(name));
        }
        match serde_json::from_value::<McpServer>(definition) {
            Ok(server) => {
                let blocked_by = config
                    .bundled_server_block(&server)
                    .map(|Sourced { value, .. }| value);
                self.mcp_servers.push(BundledServer { server, blocked_by });
            }
            // The parser's message could quote a header.
            Err(_) => self.problems.push(format!(
                "the MCP server `{name}` has no valid `url` or `command`"
            )),
        }
    }
}

/// The elements of a list, or else the value itself.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
}
